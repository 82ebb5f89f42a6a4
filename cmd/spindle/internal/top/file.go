package top

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spindle/spindle/counters/logs"
)

const (
	firstWindow = 64 << 10
	maxWindow   = 32 << 20
	// privateLimit is the size above which a private log is emptied.
	privateLimit = 4 << 20
)

// ErrNothingYet means that a log has text, but no counters so far.
var ErrNothingYet = logs.ErrNoCounters

// A Log is a [Source] that follows a file. It reads the end anew each time, so the
// file may be of any size, and may be cut or replaced.
type Log struct {
	Path    string
	Private bool // it may be emptied

	seen   os.FileInfo
	latest logs.Reading
}

// Poll is part of [Source].
func (l *Log) Poll(context.Context) (*Interval, error) {
	info, err := os.Stat(l.Path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%q is no regular file", l.Path)
	case info.Size() == 0, l.seen != nil && info.Size() == l.seen.Size() && info.ModTime().Equal(l.seen.ModTime()):
		return nil, nil
	}
	run, err := l.lastRun(info.Size())
	if l.Private && info.Size() > privateLimit {
		err = errors.Join(err, os.Truncate(l.Path, 0)) // counts add up, so a lost sample only lengthens an interval
	}
	if err != nil {
		return nil, err
	}
	if _, resets := run.Final(); resets == logs.ResetsAddedUp && run.Format != logs.JSON { // only JSON marks them
		for i := range run.Readings[len(run.Readings)-1].Figures {
			run.Readings[len(run.Readings)-1].Figures[i].Reset = true
		}
	}
	var before logs.Reading
	after := run.Readings[len(run.Readings)-1]
	repeated := l.seen != nil && after.Time() > 0 && after.Time() == l.latest.Time() && len(after.Figures) == len(l.latest.Figures)
	if len(run.Readings) > 1 {
		before = run.Readings[len(run.Readings)-2]
	} else if l.Private && follows(l.latest, after) {
		before = l.latest
	}
	if l.seen, l.latest = info, after; repeated { // other text has been added
		return nil, nil
	}
	return between(before, after), nil
}

// Whole returns the interval from the start of a run whose counters are never reset
// to its latest sample, or nil if there is none.
func (l *Log) Whole() *Interval {
	_, _ = l.Poll(context.Background()) // if the end is damaged, the sample before will do
	if len(l.latest.Figures) == 0 {
		return nil
	}
	return between(logs.Reading{}, l.latest)
}

// follows reports whether two readings may be of one run.
func follows(before, after logs.Reading) bool {
	return len(before.Figures) > 0 && before.Time() < after.Time() && before.Figures[0].Name == after.Figures[0].Name
}

// lastRun reads enough of the end for two whole readings, if the last run has them.
func (l *Log) lastRun(size int64) (logs.Run, error) {
	file, err := os.Open(l.Path)
	if err != nil {
		return logs.Run{}, err
	}
	defer file.Close()
	for window := int64(firstWindow); ; window *= 2 {
		from := max(size-window, 0)
		text, err := io.ReadAll(io.NewSectionReader(file, from, size-from))
		if err != nil {
			return logs.Run{}, err
		}
		if end := bytes.LastIndexByte(text, '\n'); end >= 0 && bytes.IndexByte(text, 0) < 0 { // UTF-16 has zeros, and cannot be cut so
			text = text[:end+1]
		}
		if from > 0 {
			_, text, _ = bytes.Cut(text, []byte{'\n'})
			text = append(csvHeader(file), text...)
		}
		log, err := logs.Read(bytes.NewReader(text))
		last := from == 0 || window == maxWindow
		if err == nil {
			if run := log.Runs[len(log.Runs)-1]; last || len(log.Runs) > 1 || len(run.Readings) > 2 {
				return run, nil
			}
		} else if last {
			return logs.Run{}, err
		}
	}
}

// csvHeader returns the file's first line, if that names columns.
func csvHeader(file *os.File) []byte {
	line, err := bufio.NewReader(io.NewSectionReader(file, 0, maxWindow)).ReadBytes('\n')
	if err != nil || !bytes.HasPrefix(bytes.TrimLeft(line, "\ufeff\""), []byte("/")) || bytes.Contains(line, []byte("[s]")) {
		return nil
	}
	return line
}
