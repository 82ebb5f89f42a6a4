package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/spindle/spindle/internal/snapshot"
)

const (
	// retry is how often a wait for a destination looks whether it is still wanted.
	retry = 10 * time.Millisecond
	// maxTables bounds the search for a file that suits a CSV header.
	maxTables = 10_000
)

var errAbandoned = errors.New("gave up waiting")

// A place is what all the printers to one file or stream share.
type place struct {
	sync.Mutex        // held from the first byte of a snapshot to its last
	header     string // the latest CSV header, unless the place is a regular file
}

var places sync.Map // from a resolved path, Stdout or Stderr to its *place

func placeOf(key string) *place {
	p, _ := places.LoadOrStore(key, new(place))
	return p.(*place)
}

// A destination is a file or a stream, with the one snapshot on its way there.
type destination struct {
	path      string   // "" for a standard stream
	file      *os.File // nil while a FIFO has no reader
	regular   bool
	place     *place
	abandoned *atomic.Bool

	header  string // of the CSV formats
	pending []byte
	begun   bool // pending has its prefix and may be written in part, so place is locked
	joined  bool // the file's earlier content has been looked at
}

func openDestination(name string, locally bool, abandoned *atomic.Bool) (*destination, error) {
	d := &destination{abandoned: abandoned}
	switch name {
	case "", Stdout, "-", "/dev/stdout":
		d.file, d.place = os.Stdout, placeOf(Stdout)
		return d, nil
	case Stderr, "/dev/stderr":
		d.file, d.place = os.Stderr, placeOf(Stderr)
		return d, nil
	}
	if locally {
		name += "." + strconv.Itoa(snapshot.Locality())
	}
	path, err := filepath.Abs(name) // the program may change its directory
	if err != nil {
		return nil, err
	}
	d.path = path
	if isNoLog(path) {
		return nil, fmt.Errorf("%q is no log that lines could be added to, so it is left alone; give another name", path)
	}
	if err := d.open(); err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	d.place = placeOf(path)
	return d, nil
}

// isNoLog reports whether a file is binary, UTF-16, or one JSON document over several lines,
// as a timeline or a saved report is. Any other text may be a log with the user's own lines.
func isNoLog(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil { // it may be for writing only
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	first, _, whole := strings.Cut(string(start), "\n")
	return bytes.IndexByte(start, 0) >= 0 || whole && (first == "{" || strings.HasPrefix(first, `{"displayTimeUnit"`))
}

// open leaves file nil, and returns nil, for a FIFO that has no reader yet.
func (d *destination) open() error {
	file, err := os.OpenFile(d.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|nonblocking, 0o666)
	if err != nil {
		if info, statErr := os.Stat(d.path); statErr == nil && info.Mode()&os.ModeNamedPipe != 0 && lacksReader(err) {
			return nil
		}
		return err
	}
	info, err := file.Stat()
	d.file, d.regular = file, err == nil && info.Mode().IsRegular()
	return nil
}

func (d *destination) isTerminal() (is bool) {
	if raw, err := d.file.SyscallConn(); err == nil { // Fd would make the file blocking
		_ = raw.Control(func(fd uintptr) { is = term.IsTerminal(int(fd)) }) // a closed file is no terminal
	}
	return is
}

func (d *destination) name() string {
	switch {
	case d.path != "":
		return fmt.Sprintf("%q", d.path)
	case d.file == os.Stderr:
		return "standard error"
	}
	return "standard output"
}

// queue takes a snapshot's text. Nothing is pending.
func (d *destination) queue(header string, text []byte) {
	d.header, d.pending = header, append(d.pending[:0], text...)
}

// flush writes what is pending. After an error, a later call goes on where this
// one stopped.
func (d *destination) flush(took func()) error {
	if len(d.pending) == 0 {
		return nil
	}
	for d.file == nil {
		if d.abandoned.Load() {
			return errAbandoned
		}
		if err := d.open(); err != nil {
			return err
		}
		if d.file == nil {
			time.Sleep(retry)
		}
	}
	text := d.pending
	if !d.begun {
		prefix, err := d.lock()
		if err != nil {
			d.place.Unlock()
			return err
		}
		if prefix != "" {
			text = slices.Concat([]byte(prefix), text)
		}
	}
	n, err := write(d.file, text, d.regular, took, d.abandoned)
	if n > 0 {
		d.joined, d.place.header = true, d.header
		d.pending = append(d.pending[:0], text[n:]...)
		d.begun = len(d.pending) > 0
	}
	if !d.begun {
		d.place.Unlock()
	}
	return err
}

// lock takes the place, and returns what must come before the pending text.
func (d *destination) lock() (prefix string, err error) {
	d.place.Lock()
	switch {
	case d.abandoned.Load():
		return "", errAbandoned
	case !d.regular && d.place.header == d.header:
		return "", nil
	case !d.regular:
		return d.header, nil
	case d.joined:
		return "", nil
	}
	return d.join()
}

// join finds a file that the pending text can be appended to. A CSV file holds one
// table, so rows with other columns go to the first of NAME.2.EXT, NAME.3.EXT and
// so on that is empty or has those columns.
func (d *destination) join() (prefix string, err error) {
	asked, extension := d.path, filepath.Ext(d.path)
	for n := 2; n < maxTables; n++ {
		if prefix, fits := continuation(d.path, d.header); fits {
			if d.path != asked {
				Tell(fmt.Sprintf("spindle: %q has other columns, so the counters go to %q", asked, d.path))
			}
			return prefix, nil
		}
		previous, previousPath := d.file, d.path
		d.path = fmt.Sprintf("%s.%d%s", strings.TrimSuffix(asked, extension), n, extension)
		if err := d.open(); err != nil {
			d.path = previousPath
			return "", err
		}
		_ = previous.Close() // nothing was written
	}
	return "", fmt.Errorf("it and the %d files beside it have other columns", maxTables)
}

// continuation returns what to write between a file's content and more rows, and
// whether rows under that header fit there. With no header, all do.
func continuation(path, header string) (prefix string, fits bool) {
	file, err := os.Open(path)
	if err != nil { // it may be for writing only
		return header, true
	}
	defer file.Close()
	const bom = "\ufeff"
	size, _ := file.Seek(0, io.SeekEnd)
	start := make([]byte, min(size, int64(len(bom)+len(header)+len("\r"))))
	last := []byte{'\n'}
	_, _ = file.ReadAt(start, 0)
	_, _ = file.ReadAt(last, size-1)
	start = bytes.TrimPrefix(start, []byte(bom))
	if len(start) == 0 {
		return header, true
	}
	if last[0] != '\n' { // a run was cut short, or an editor has been here
		prefix = "\n"
	}
	line, _, _ := strings.Cut(string(start), "\n")
	return prefix, header == "" || strings.TrimSuffix(line, "\r")+"\n" == header
}

func (d *destination) close() error {
	if d.begun {
		d.place.Unlock()
	}
	if d.path == "" || d.file == nil {
		return nil
	}
	return d.file.Close()
}
