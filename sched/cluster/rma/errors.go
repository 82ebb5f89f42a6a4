package rma

import (
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// The mistakes of a caller. A call that returns one has done nothing.
var (
	// ErrNoEpoch is for an epoch that has been unlocked, or does not cover the target.
	ErrNoEpoch = cluster.DeclareError(errors.New("outside an epoch"))
	// ErrRange is for a locality or an element that the window does not have.
	ErrRange = cluster.DeclareError(errors.New("outside the window"))
	// ErrFreed is for a window after [Window.Free].
	ErrFreed = cluster.DeclareError(errors.New("the window has been freed"))
)

// A refusal is a target's error, as the origin sees it.
type refusal struct {
	text  string
	cause error
}

func (r *refusal) Error() string { return r.text }
func (r *refusal) Unwrap() error { return r.cause }

// The causes of a refusal that cross over.
const (
	causeOther = iota
	causeFreed
	causeLost
)

func encodeRefusal(err error) []byte {
	body := wire.AppendBlock(nil, err.Error())
	if lost, ok := errors.AsType[*mesh.LostError](err); ok {
		return append(wire.AppendInt(append(body, causeLost), lost.Rank), lost.Reason...)
	}
	if errors.Is(err, ErrFreed) {
		return append(body, causeFreed)
	}
	return append(body, causeOther)
}

func readRefusal(from int, in *wire.Reader) error {
	r := &refusal{text: fmt.Sprintf("locality %d refused: %s", from, in.Block())}
	switch in.Byte() {
	case causeFreed:
		r.cause = ErrFreed
	case causeLost:
		r.cause = &mesh.LostError{Rank: in.Int(), Reason: string(in.Rest())}
	}
	return r
}
