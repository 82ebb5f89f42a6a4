package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A LostError is the failure of work that depended on a locality which was killed,
// frozen or cut off. The work may have run in part, or in full. Find it with [errors.As].
type LostError struct {
	Rank   int    // the number of that locality
	Reason string // what happened, in words
}

// Error names the locality and the reason.
func (e *LostError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the transport's own error, of a type that is not public.
func (e *LostError) Unwrap() error { return (*mesh.LostError)(e) }

// sentinels are the errors that errors.Is still finds on another locality. Their
// texts tell them apart.
var sentinels = struct {
	sync.RWMutex
	list []error
}{list: []error{
	context.Canceled, context.DeadlineExceeded, errors.ErrUnsupported,
	io.EOF, io.ErrUnexpectedEOF, io.ErrShortWrite, io.ErrClosedPipe,
	fs.ErrInvalid, fs.ErrPermission, fs.ErrExist, fs.ErrNotExist, fs.ErrClosed, os.ErrDeadlineExceeded,
	sched.ErrClosed, sched.ErrFull, mesh.ErrTooLarge,
}}

// DeclareError returns err, and lets [errors.Is] find it in an error that comes from
// another locality. Every locality must declare it, as a package-level variable does.
// It panics if another declared error has the same text.
//
// An error always crosses with its text, any [sched.PanicError] or [LostError] in it,
// and the common sentinels of packages context, io, io/fs and sched. Other types are
// lost, and a panic's value becomes its text.
func DeclareError(err error) error {
	sentinels.Lock()
	defer sentinels.Unlock()
	switch known := sentinelOf(err.Error()); {
	case known == nil:
		sentinels.list = append(sentinels.list, err)
	case !errors.Is(err, known):
		panic(fmt.Errorf("cluster: two declared errors have the text %q", err.Error()))
	}
	return err
}

// sentinelOf needs the sentinels locked.
func sentinelOf(text string) error {
	for _, sentinel := range sentinels.list {
		if sentinel.Error() == text {
			return sentinel
		}
	}
	return nil
}

// A locatedError is one whose text says where it arose.
type locatedError struct {
	text   string
	causes []error
}

func (e *locatedError) Error() string   { return e.text }
func (e *locatedError) Unwrap() []error { return e.causes }

// located names the locality, and the action if that is known. It does so only once,
// so that a long chain of calls does not make a long text.
func located(err error, action string, here int) error {
	if _, already := errors.AsType[*locatedError](err); already {
		return err
	}
	text := fmt.Sprintf("on locality %d: %v", here, err)
	if action != "" {
		text = fmt.Sprintf("action %q %s", action, text)
	}
	return &locatedError{text, []error{err}}
}

func isPanic(err error) bool {
	_, is := errors.AsType[*sched.PanicError](err)
	return is
}

// A wireError is what is left of an error in a message.
type wireError struct {
	Text      string
	Sentinels []string
	Panic     *wirePanic
	Lost      *mesh.LostError
}

type wirePanic struct {
	Value *string // nil after a Goexit
	Stack []byte
}

const maxErrorText = 1 << 20

var errorCodec = sync.OnceValue(mustCodec[wireError])

func clipped(text string) string {
	if len(text) > maxErrorText {
		return strings.ToValidUTF8(text[:maxErrorText], "") + "…"
	}
	return text
}

// appendError adds nothing for nil.
func appendError(message []byte, err error) []byte {
	if err == nil {
		return message
	}
	w := wireError{Text: clipped(err.Error())}
	sentinels.RLock()
	for _, sentinel := range sentinels.list {
		if errors.Is(err, sentinel) {
			w.Sentinels = append(w.Sentinels, sentinel.Error())
		}
	}
	sentinels.RUnlock()
	if p, ok := errors.AsType[*sched.PanicError](err); ok {
		if w.Panic = (&wirePanic{Stack: p.Stack}); p.Value != nil {
			w.Panic.Value = new(clipped(fmt.Sprint(p.Value)))
		}
	}
	w.Lost, _ = errors.AsType[*mesh.LostError](err)
	message, _ = errorCodec().Append(nil, message, w) // no value of this type can fail
	return message
}

func parseError(body []byte) error {
	if len(body) == 0 {
		return nil
	}
	w, err := errorCodec().Decode(nil, body)
	if err != nil {
		return fmt.Errorf("another locality's error is unreadable: %w", err)
	}
	e := &locatedError{text: w.Text}
	sentinels.RLock()
	defer sentinels.RUnlock()
	for _, text := range w.Sentinels {
		if sentinel := sentinelOf(text); sentinel != nil {
			e.causes = append(e.causes, sentinel)
		}
	}
	if w.Panic != nil {
		p := &sched.PanicError{Stack: w.Panic.Stack}
		if w.Panic.Value != nil {
			p.Value = *w.Panic.Value
		}
		e.causes = append(e.causes, p)
	}
	if w.Lost != nil {
		e.causes = append(e.causes, w.Lost)
	}
	return e
}
