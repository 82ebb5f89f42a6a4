package collective

import (
	"context"
	"errors"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// SmallBlock is the most bytes in any block of an all-to-all that is relayed. Relaying
// saves messages, and moves a byte up to log N times. The figure is a guess.
const SmallBlock = 1024

// ErrMalformed is for a value from another locality that cannot be read.
var ErrMalformed = errors.New("malformed message")

// Numbers makes a [Call]'s Combine for values that are one number.
func Numbers(combine func(a, b int) int) func(left, right []byte) ([]byte, error) {
	return func(left, right []byte) ([]byte, error) {
		a, b := wire.Read(left), wire.Read(right)
		n := combine(a.Int(), b.Int())
		if !a.OK() || !b.OK() {
			return nil, ErrMalformed
		}
		return wire.AppendInt(nil, n), nil
	}
}

// AllToAll sends block i to locality i, and gives accept the blocks from each. One
// round before agrees on the method, and one after on the outcome. With an error
// instead of blocks, or from accept, it fails everywhere.
func (g *Group) AllToAll(ctx context.Context, what string, blocks [][]byte, err error, accept func([][]byte) error) error {
	largest := 0
	for _, block := range blocks {
		largest = max(largest, len(block))
	}
	agreed, err := g.Run(ctx, Call{
		What: what, Value: wire.AppendInt(nil, largest), Err: err,
		Combine: Numbers(func(a, b int) int { return max(a, b) }),
	})
	if err != nil {
		return err
	}
	method := (*round).relay
	if wire.Read(agreed).Int() > SmallBlock {
		method = (*round).sendEach
	}
	_, err = g.Run(ctx, Call{What: what, exchange: func(r *round) error {
		received, err := method(r, ctx, blocks)
		if received == nil {
			return err
		}
		return accept(received)
	}})
	return err
}

func (r *round) sendSideways(ctx context.Context, to int, body []byte) error {
	return r.group.engine.mesh.Send(ctx, to, mesh.Collectives, r.message(sideways, body))
}

// receiveSideways reports false if the round has failed.
func (r *round) receiveSideways(from int) (body []byte, ok bool) {
	ok = r.await(func() (come bool) { body, come = r.sideways[from]; return come })
	return body, ok
}

// relay is Bruck's algorithm: a block goes its distance in one hop for each bit of it.
func (r *round) relay(ctx context.Context, blocks [][]byte) ([][]byte, error) {
	rank, size := r.group.engine.rank, r.group.engine.size
	byDistance := append(append([][]byte(nil), blocks[rank:]...), blocks[:rank]...)
	for hop := 1; hop < size; hop *= 2 {
		var body []byte
		for distance, block := range byDistance {
			if distance&hop != 0 {
				body = wire.AppendBlock(body, block)
			}
		}
		if err := r.sendSideways(ctx, (rank+hop)%size, body); err != nil {
			return nil, err
		}
		body, ok := r.receiveSideways((rank - hop + size) % size)
		if !ok {
			return nil, nil
		}
		in := wire.Read(body)
		for distance := range byDistance {
			if distance&hop != 0 {
				byDistance[distance] = in.Block()
			}
		}
		if !in.OK() || in.More() {
			return nil, ErrMalformed
		}
	}
	received := make([][]byte, size)
	for distance, block := range byDistance {
		received[(rank-distance+size)%size] = block
	}
	return received, nil
}

// sendEach starts with the next rank, so that not all send to one at a time.
func (r *round) sendEach(ctx context.Context, blocks [][]byte) ([][]byte, error) {
	rank, size := r.group.engine.rank, r.group.engine.size
	for distance := 1; distance < size; distance++ {
		to := (rank + distance) % size
		if err := r.sendSideways(ctx, to, blocks[to]); err != nil {
			return nil, err
		}
	}
	received := make([][]byte, size)
	received[rank] = blocks[rank]
	for distance := 1; distance < size; distance++ {
		from := (rank - distance + size) % size
		var ok bool
		if received[from], ok = r.receiveSideways(from); !ok {
			return nil, nil
		}
	}
	return received, nil
}
