// Package timeline keeps what each worker did, in bounded memory, and writes it
// as trace events for Perfetto. docs/debugging.md is its manual.
package timeline

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/measure/clock"
)

// The bounds, in slices of at most 152 bytes. docs/debugging.md states them.
const (
	perWorker  = 1 << 15
	allWorkers = 11 << 15
)

// A Timeline is the tracks of one runtime. A nil one records nothing.
type Timeline struct {
	path    string
	renamed bool // an earlier runtime has the path that was asked for
	origin  int64
	workers []*Track
}

var uses struct {
	sync.Mutex
	byPath map[string]int
}

// Open checks that path can be written, and leaves what is there until Save. It
// returns nil if path is empty.
func Open(path string, locality, workers int) (*Timeline, error) {
	if path == "" {
		return nil, nil
	}
	clock.Calibrate()
	t := newTimeline(workers)
	if err := t.claim(path, locality); err != nil {
		return nil, fmt.Errorf("cannot write the timeline: %w", err)
	}
	return t, nil
}

func newTimeline(workers int) *Timeline {
	t := &Timeline{origin: clock.Now()}
	for range workers {
		t.workers = append(t.workers, newTrack(min(perWorker, allWorkers/workers)))
	}
	return t
}

// claim gives each runtime of the process a file of its own, since the environment reaches them all.
func (t *Timeline) claim(path string, locality int) error {
	path, err := filepath.Abs(path) // the program may change its directory
	if err != nil {
		return err
	}
	if extension := filepath.Ext(path); locality > 0 { // the flags reach every locality too
		path = fmt.Sprintf("%s.locality-%d%s", strings.TrimSuffix(path, extension), locality, extension)
	}
	uses.Lock()
	defer uses.Unlock()
	t.path = path
	if earlier := uses.byPath[path]; earlier > 0 {
		t.path, t.renamed = numbered(path, earlier+1), true
	}
	if err := checkWritable(t.path); err != nil {
		return err
	}
	if uses.byPath == nil {
		uses.byPath = map[string]int{}
	}
	uses.byPath[path]++
	return nil
}

func checkWritable(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a FIFO could hold up the exit for ever
		return fmt.Errorf("%q is no regular file", path)
	}
	if holdsOtherData(path) {
		return fmt.Errorf("%q exists and is no timeline, so it is left alone; give another name, or remove it", path)
	}
	isNew := !exists(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil || !isNew {
		return err
	}
	return os.Remove(path)
}

// holdsOtherData reports whether writing a timeline to path would destroy anything but an older one.
func holdsOtherData(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return err == nil
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(opening))))
	return err != nil || !strings.HasPrefix(opening, string(start))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// numbered returns NAME.n.EXT.
func numbered(path string, n int) string {
	extension := filepath.Ext(path)
	return fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, extension), n, extension)
}

// Worker returns a worker's track.
func (t *Timeline) Worker(index int) *Track {
	if t == nil {
		return nil
	}
	return t.workers[index]
}

// Save writes the file, and returns lines for the user on what it lacks.
func (t *Timeline) Save() (notes []string, err error) {
	path := t.path
	if holdsOtherData(path) { // the program, or the counters, have taken the name since Open
		for n := 2; path == t.path || exists(path); n++ {
			path = numbered(t.path, n)
		}
	}
	file, err := os.Create(path)
	if err == nil {
		notes, err = t.write(file)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the timeline: %w", err)
	}
	if path != t.path {
		notes = append(notes, fmt.Sprintf("%q now holds something else, so the timeline is %q", t.path, path))
	} else if t.renamed {
		notes = append(notes, fmt.Sprintf("an earlier runtime has the file, so this one's is %q", t.path))
	}
	return notes, nil
}
