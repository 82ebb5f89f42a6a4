package cluster

import (
	"context"
	"encoding/binary"

	"github.com/spindle/spindle/sched/cluster/internal/collective"
)

// Each Everywhere has its own group of collectives. So two at once cannot mix up their
// values, and one that has failed halfway leaves no locality a step behind the others.

const groupIDSize = 8

func appendGroup(ctx context.Context, message []byte) []byte {
	return binary.LittleEndian.AppendUint64(message, uint64(collective.From(ctx).ID()))
}

// enterGroup returns the context of the group whose ID follows a call's argument, and the
// argument alone. leave must be told how the call has ended.
func enterGroup(ctx context.Context, body []byte) (_ context.Context, arg []byte, leave func(error), _ error) {
	end := len(body) - groupIDSize
	if end < 0 {
		return nil, nil, nil, collective.ErrMalformed
	}
	group := collective.Layer.From(ctx).Group(collective.GroupID(binary.LittleEndian.Uint64(body[end:])))
	return collective.With(ctx, group), body[:end], func(err error) {
		if err != nil {
			group.Abandon() // the error cancels the other calls
		} else {
			group.Finish(ctx)
		}
	}, nil
}
