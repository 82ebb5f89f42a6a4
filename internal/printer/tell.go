package printer

import (
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// stuck counts the lines that standard error has failed to take in time, and still
// has not taken.
var stuck atomic.Int32

// Tell writes a line to standard error, which may be the very pipe that has closed
// or stalled. So Tell raises no SIGPIPE, and waits only so long. While an earlier
// line is stuck, it drops this one.
func Tell(line string) {
	if stuck.Load() > 0 {
		return
	}
	stderr, done := os.Stderr, make(chan struct{})
	go func() {
		defer close(done)
		_, _ = write(stderr, []byte(line+"\n"), false, func() {}, new(atomic.Bool)) // there is nobody else to tell
	}()
	select {
	case <-done:
	case <-time.After(patience):
		stuck.Add(1)
		go func() {
			<-done
			stuck.Add(-1)
		}()
	}
}

// tellEach tells each line of a warning, if there is one.
func tellEach(warning error) {
	if warning != nil {
		Tell("spindle: " + strings.ReplaceAll(warning.Error(), "\n", "\nspindle: "))
	}
}
