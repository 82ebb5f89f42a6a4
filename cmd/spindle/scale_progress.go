package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/spindle/spindle/internal/text"
)

// progress shows the trials: on a terminal in one line that it rewrites, and
// elsewhere in a line for each. It draws only between runs, so that it takes no
// CPU from them.
type progress struct {
	to      io.Writer
	columns int // of the terminal, or 0
	drawn   int // the length of the line that is to be rewritten

	trials []trial
	done   int
	began  time.Time
	took   map[int]time.Duration // the latest, by workers
}

func newProgress(to io.Writer, quiet, shared bool) *progress {
	p := &progress{to: to, took: map[int]time.Duration{}}
	if quiet {
		p.to = io.Discard
	} else if file, ok := to.(*os.File); ok && !shared && os.Getenv("TERM") != "dumb" {
		p.columns, _, _ = term.GetSize(int(file.Fd())) // it fails for what is no terminal
	}
	return p
}

func (p *progress) begin(t trial) {
	p.began = time.Now()
	if p.columns <= 0 {
		return
	}
	const width = 20
	filled := width * p.done / len(p.trials)
	line := fmt.Sprintf("[%-*s] %d/%d  %v", width, strings.Repeat("=", filled), p.done+1, len(p.trials), t)
	if left := p.left(); left >= time.Second {
		line += fmt.Sprintf("; about %v left", left.Round(time.Second))
	}
	p.status(line)
}

// status shows what is going on, on a terminal only.
func (p *progress) status(line string) {
	if p.erase(); p.columns > 0 {
		p.drawn, _ = io.WriteString(p.to, line[:min(len(line), p.columns-1)])
	}
}

// left returns 0 until each number of workers has had a run.
func (p *progress) left() (left time.Duration) {
	for _, t := range p.trials[p.done:] {
		took, known := p.took[t.workers]
		if !known {
			return 0
		}
		left += took
	}
	return left
}

func (p *progress) end(t trial, wall float64) {
	p.done++
	p.took[t.workers] = time.Since(p.began)
	if p.columns <= 0 {
		say(p.to, "[%d/%d] %v: %s", p.done, len(p.trials), t, text.Duration(wall))
	}
}

func (p *progress) note(text string) {
	p.erase()
	say(p.to, "%s", text)
}

func (p *progress) finish() {
	if p.erase(); p.columns <= 0 && p.done > 0 {
		fmt.Fprintln(p.to)
	}
}

// erase uses no escape codes, which an older Windows console would print.
func (p *progress) erase() {
	if p.drawn > 0 {
		fmt.Fprintf(p.to, "\r%*s\r", min(p.drawn+len("^C"), p.columns-1), "")
		p.drawn = 0
	}
}
