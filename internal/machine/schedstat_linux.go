package machine

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

var errNoSchedstat = errors.New("the kernel keeps no scheduler statistics for threads")

// A schedstat follows how the kernel has scheduled one thread. The file stays
// open, because opening it costs several times as much as reading it.
type schedstat struct {
	fd             int // -1 when closed
	initial, shown Turns
}

// open is called on the thread itself.
func (s *schedstat) open() {
	const name = "/proc/thread-self/schedstat"
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		s.fd, s.shown.Missing = -1, fmt.Errorf("open %s: %w", name, err)
		return
	}
	s.fd = fd
	s.update()
	// A thread that runs has had a turn, so 0 means that nobody counts.
	if s.initial, s.shown = s.shown, (Turns{}); s.initial.Count == 0 {
		s.close()
		s.shown.Missing = errNoSchedstat
	}
}

func (s *schedstat) close() {
	if s.fd >= 0 {
		_ = unix.Close(s.fd)
		s.fd = -1
	}
}

// update reads the line "running-time queued-time turns".
func (s *schedstat) update() {
	if s.fd < 0 {
		return
	}
	var line [80]byte
	n, err := unix.Pread(s.fd, line[:], 0)
	if err != nil {
		s.shown.Missing = fmt.Errorf("read the thread's schedstat: %w", err)
		return
	}
	_, rest, _ := bytes.Cut(bytes.TrimSpace(line[:n]), []byte(" "))
	queued, turns, _ := bytes.Cut(rest, []byte(" "))
	delay, delayErr := strconv.ParseInt(string(queued), 10, 64)
	count, countErr := strconv.ParseInt(string(turns), 10, 64)
	if delayErr != nil || countErr != nil {
		s.shown.Missing = errNoSchedstat
		return
	}
	s.shown = Turns{Count: count - s.initial.Count, Delay: delay - s.initial.Delay}
}
