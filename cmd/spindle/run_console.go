package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/spindle/spindle/internal/text"
)

// longestLine is how much of an unfinished line is held back.
const longestLine = 16 << 20

// A console merges the output of several processes, a whole line at a time.
type console struct {
	stdout, stderr *outlet
	remarks        chan string // so that the job is looked after while nobody reads its output
	copying        sync.WaitGroup

	// mu covers both outlets, which are often one pipe.
	mu     sync.Mutex
	failed error
}

type outlet struct {
	io.Writer
	midLine *source // whose line is unfinished
}

type source struct {
	to  *outlet
	tag string
}

func newConsole(stdout, stderr io.Writer) *console {
	c := &console{stdout: &outlet{Writer: stdout}, stderr: &outlet{Writer: stderr}, remarks: make(chan string, 2*maxLocalities+8)}
	c.copying.Go(func() {
		for line := range c.remarks {
			c.write(&source{to: c.stderr}, []byte(line))
		}
	})
	return c
}

func (c *console) remark(format string, args ...any) {
	c.remarks <- "spindle: " + text.Printable(fmt.Sprintf(format, args...)) + "\n"
}

// attach returns the files for a process to write. The caller closes its copies.
func (c *console) attach(tag string) (stdout, stderr *os.File, err error) {
	if stdout, err = c.pipe(&source{c.stdout, tag}); err != nil {
		return nil, nil, err
	}
	if stderr, err = c.pipe(&source{c.stderr, tag}); err != nil {
		stdout.Close()
	}
	return stdout, stderr, err
}

func (c *console) pipe(s *source) (*os.File, error) {
	r, w, err := os.Pipe()
	if err == nil {
		c.copying.Go(func() {
			defer r.Close() // after a failed write, this passes the broken pipe on
			c.copy(s, r)
		})
	}
	return w, err
}

func (c *console) copy(s *source, r io.Reader) {
	var held []byte
	for chunk := make([]byte, 32<<10); ; {
		n, err := r.Read(chunk)
		held = append(held, chunk[:n]...)
		ready := 0
		if last := bytes.LastIndexByte(chunk[:n], '\n'); err == nil && last >= 0 {
			ready = len(held) - n + last + 1
		} else if err != nil || len(held) > longestLine {
			ready = len(held)
		}
		if ready > 0 {
			if !c.write(s, held[:ready]) {
				return
			}
			held = append(held[:0], held[ready:]...)
		}
		if err != nil {
			return
		}
	}
}

// write ends another's unfinished line first. So the output of a lone writer stays as it is.
func (c *console) write(s *source, text []byte) (ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var out []byte
	if s.to.midLine != nil && s.to.midLine != s {
		out = append(out, '\n')
	}
	for line := range bytes.Lines(text) {
		if s.to.midLine != s {
			out = append(out, s.tag...)
		}
		out = append(out, line...)
		if s.to.midLine = s; line[len(line)-1] == '\n' {
			s.to.midLine = nil
		}
	}
	_, err := s.to.Write(out)
	if !errors.Is(err, syscall.EPIPE) { // as after "| head"
		c.failed = cmp.Or(c.failed, err)
	}
	return err == nil
}

// close waits until all output is written.
func (c *console) close() error {
	close(c.remarks)
	c.copying.Wait()
	if c.stderr.midLine != nil {
		fmt.Fprintln(c.stderr)
	}
	if c.failed != nil {
		return fmt.Errorf("cannot pass the program's output on: %w", withoutPath(c.failed))
	}
	return nil
}
