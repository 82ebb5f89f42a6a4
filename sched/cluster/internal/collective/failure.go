package collective

import (
	"context"
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

var (
	// ErrMismatch is the cause when localities make different calls.
	ErrMismatch = errors.New("the localities' calls do not match")
	// ErrRetry is how one locality sends all back from a [Call] that is Tentative.
	ErrRetry = errors.New("a tentative call was withdrawn")
)

// causes are the errors that errors.Is still finds on the other localities.
var causes = []error{ErrRetry, ErrMismatch, context.Canceled, context.DeadlineExceeded, mesh.ErrTooLarge}

const maxReason = 1024 // bytes of an error's text that cross over

// A failure is an error of one locality, as all of them see it.
type failure struct {
	rank   int
	cause  int // an index into causes, or beyond it
	reason string
	lost   *mesh.LostError // if that is the cause; the news may come this way first
}

func failureOf(rank int, err error) *failure {
	f := &failure{rank: rank, reason: err.Error()}
	f.reason = f.reason[:min(len(f.reason), maxReason)]
	f.lost, _ = errors.AsType[*mesh.LostError](err)
	for f.cause < len(causes) && !errors.Is(err, causes[f.cause]) {
		f.cause++
	}
	return f
}

func (f *failure) Error() string { return fmt.Sprintf("on locality %d: %s", f.rank, f.reason) }

func (f *failure) Unwrap() error {
	if f.lost != nil {
		return f.lost
	}
	if f.cause < len(causes) {
		return causes[f.cause]
	}
	return nil
}

func (f *failure) encode() []byte {
	body := wire.AppendBlock(wire.AppendInt(wire.AppendInt(nil, f.rank), f.cause), f.reason)
	if f.lost != nil {
		body = append(wire.AppendInt(body, f.lost.Rank), f.lost.Reason...)
	}
	return body
}

func readFailure(r *wire.Reader) *failure {
	f := &failure{rank: r.Int(), cause: r.Int(), reason: string(r.Block())}
	if r.More() {
		f.lost = &mesh.LostError{Rank: r.Int(), Reason: string(r.Rest())}
	}
	return f
}
