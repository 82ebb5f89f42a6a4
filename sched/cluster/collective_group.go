package cluster

import (
	"context"
	"encoding/binary"

	"github.com/spindle/spindle/internal/collective"
)

// Each Everywhere has its own group of collectives. So two at once cannot mix up their
// values, and one that has failed halfway leaves no locality a step behind the others.

const groupIDSize = 8

func appendGroup(ctx context.Context, message []byte) []byte {
	return binary.LittleEndian.AppendUint64(message, uint64(collective.From(ctx).ID()))
}

// inGroup runs a call in the group whose ID follows its argument.
func inGroup(ctx context.Context, arg []byte, run func(context.Context, []byte) ([]byte, error)) ([]byte, error) {
	end := len(arg) - groupIDSize
	if end < 0 {
		return nil, collective.ErrMalformed
	}
	group := collective.Layer.From(ctx).Group(collective.GroupID(binary.LittleEndian.Uint64(arg[end:])))
	reply, err := run(collective.With(ctx, group), arg[:end])
	if err != nil {
		group.Abandon() // the error cancels the other calls
	} else {
		group.Finish(ctx)
	}
	return reply, err
}
