package report

import (
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/counters/logs"
)

// stuck counts the lines that standard error has failed to take in time, and still
// has not taken.
var stuck atomic.Int32

// Tell writes a line to standard error, which may be the very pipe that has closed
// or stalled. So Tell raises no SIGPIPE, and waits only so long. While an earlier
// line is stuck, it drops this one.
func Tell(line string) { tell(os.Stderr, line+"\n") }

// TellBeside writes text as [Tell] does, but to standard output if the plan has a
// program reading the counters from standard error.
func (p Plan) TellBeside(text string) {
	forPeople := p.Format == "" || p.Format == logs.Normal || p.Format == logs.Table
	if p.Wanted() && !forPeople && (p.Destination == Stderr || p.Destination == "/dev/stderr") {
		tell(os.Stdout, text)
		return
	}
	tell(os.Stderr, text)
}

func tell(stream *os.File, text string) {
	if stuck.Load() > 0 {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = write(stream, []byte(text), false, func() {}, new(atomic.Bool)) // there is nobody else to tell
	}()
	select {
	case <-done:
	case <-time.After(stallTimeout):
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
