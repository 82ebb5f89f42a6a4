package cluster

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/sched/cluster/internal/codec"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
)

// ErrMismatch is the cause when localities call different collectives, or give
// one different roots or types.
var ErrMismatch = DeclareError(collective.ErrMismatch)

// Barrier returns once every locality has called it.
//
// Like every collective, it is called by one task on each locality, and all
// call their collectives in the same order. A task that waits is suspended. A
// mismatch, a value that cannot be encoded or a done context on one locality is
// an error on all, after which they can go on to the next collective. Once a
// locality is lost, every collective fails. A result that cannot be decoded is an
// error only where it is decoded. What one carries must stay under 1 GiB when
// encoded; for [AllToAll], each value must.
func Barrier(ctx context.Context) error {
	return collectiveError(collective.From(ctx).Agree(ctx, "Barrier", nil))
}

// Broadcast returns a copy of root's value on every locality. The values of the
// others are ignored. It is a collective; see [Barrier].
func Broadcast[T any](ctx context.Context, root int, value T) (T, error) {
	c := newCollective[T](ctx, "Broadcast")
	c.setRoot("from", root)
	if Here(ctx) == root {
		c.Value = c.encode(value)
	}
	return c.decoded(c.run(ctx))
}

// Reduce combines the values of all localities, and returns the result on root and
// the zero value elsewhere. It is a collective; see [Barrier].
//
// op must be associative, but need not commute: a stands for lower ranks than b.
// The grouping depends only on the number of localities, so a sum of floats has
// the same bits in every run. op is given copies, which it may change.
func Reduce[T any](ctx context.Context, root int, value T, op func(a, b T) T) (result T, err error) {
	c := newCollective[T](ctx, "Reduce")
	c.setRoot("to", root)
	c.setReduction(value, op)
	c.Share = collective.OnlyTo(root)
	encoded, err := c.run(ctx)
	if Here(ctx) != root {
		return result, err
	}
	return c.decoded(encoded, err)
}

// AllReduce is [Reduce] with the same result, bit for bit, on every locality.
func AllReduce[T any](ctx context.Context, value T, op func(a, b T) T) (T, error) {
	c := newCollective[T](ctx, "AllReduce")
	c.setReduction(value, op)
	return c.decoded(c.run(ctx))
}

// Gather returns every locality's value in rank order on root, and nil elsewhere.
// It is a collective; see [Barrier].
func Gather[T any](ctx context.Context, root int, value T) ([]T, error) {
	c := newCollective[T](ctx, "Gather")
	c.setRoot("to", root)
	c.Value = wire.AppendBlock(nil, c.encode(value))
	c.Share = collective.OnlyTo(root)
	encoded, err := c.run(ctx)
	if err != nil || Here(ctx) != root {
		return nil, err
	}
	in, blocks := wire.Read(encoded), make([][]byte, Size(ctx))
	for rank := range blocks {
		blocks[rank] = in.Block()
	}
	if !in.OK() || in.More() {
		return nil, fmt.Errorf("cluster: %s: %w", c.What, collective.ErrMalformed)
	}
	values, err := c.decodeEach(blocks)
	if err != nil {
		return nil, fmt.Errorf("cluster: %s: %w", c.What, err)
	}
	return values, nil
}

// AllToAll sends values[i] to locality i, and returns what each locality sent to
// this one, in rank order. It is a collective; see [Barrier].
func AllToAll[T any](ctx context.Context, values []T) (received []T, err error) {
	c := newCollective[T](ctx, "AllToAll")
	if size := Size(ctx); len(values) != size {
		c.Err = fmt.Errorf("%d values for %d localities; give one for each", len(values), size)
	}
	blocks := make([][]byte, len(values))
	for rank, value := range values {
		blocks[rank] = c.encode(value)
	}
	err = collective.From(ctx).AllToAll(ctx, c.What, blocks, c.Err, func(blocks [][]byte) (err error) {
		received, err = c.decodeEach(blocks)
		return err
	})
	if err != nil {
		return nil, collectiveError(err)
	}
	return received, nil
}

// A typedCollective keeps its first error in Err, since a locality that cannot
// take part must still tell the others.
type typedCollective[T any] struct {
	collective.Call
	locality *locality.Locality
	codec    *codec.Codec[T]
}

func newCollective[T any](ctx context.Context, name string) *typedCollective[T] {
	c := &typedCollective[T]{locality: locality.From(ctx)}
	c.What = name + " of " + reflect.TypeFor[T]().String()
	c.codec, c.Err = codec.For[T]()
	return c
}

func (c *typedCollective[T]) setRoot(direction string, root int) {
	c.What = fmt.Sprintf("%s %s locality %d", c.What, direction, root)
	if size := c.locality.Mesh.Size(); root < 0 || root >= size {
		c.Err = fmt.Errorf("no such locality; the job has 0 to %d", size-1)
	}
}

func (c *typedCollective[T]) setReduction(value T, op func(a, b T) T) {
	if op == nil {
		c.Err = errors.New("the operation is nil")
	}
	c.Value = c.encode(value)
	c.Combine = func(left, right []byte) ([]byte, error) {
		a, err := c.codec.Decode(&c.locality.Meter, left)
		if err != nil {
			return nil, err
		}
		b, err := c.codec.Decode(&c.locality.Meter, right)
		if err != nil {
			return nil, err
		}
		return c.codec.Append(&c.locality.Meter, left[:0], op(a, b))
	}
}

func (c *typedCollective[T]) encode(value T) (encoded []byte) {
	if c.Err == nil {
		encoded, c.Err = c.codec.Append(&c.locality.Meter, nil, value)
	}
	return encoded
}

func (c *typedCollective[T]) run(ctx context.Context) ([]byte, error) {
	encoded, err := collective.From(ctx).Run(ctx, c.Call)
	return encoded, collectiveError(err)
}

func (c *typedCollective[T]) decoded(encoded []byte, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	if value, err = c.codec.Decode(&c.locality.Meter, encoded); err != nil {
		return value, fmt.Errorf("cluster: %s: %w", c.What, err)
	}
	return value, nil
}

func (c *typedCollective[T]) decodeEach(blocks [][]byte) (values []T, err error) {
	values = make([]T, len(blocks))
	for rank, block := range blocks {
		if values[rank], err = c.codec.Decode(&c.locality.Meter, block); err != nil {
			return nil, fmt.Errorf("the value of locality %d: %w", rank, err)
		}
	}
	return values, nil
}

func collectiveError(err error) error {
	if err != nil {
		return fmt.Errorf("cluster: %w", err)
	}
	return nil
}
