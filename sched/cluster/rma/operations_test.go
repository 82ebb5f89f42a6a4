package rma

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

func arithmetic[T Number]() map[Op]func(a, b T) T {
	return map[Op]func(a, b T) T{
		Sum: func(a, b T) T { return a + b }, Product: func(a, b T) T { return a * b },
		Min: func(a, b T) T { return min(a, b) }, Max: func(a, b T) T { return max(a, b) },
		Replace: func(_, b T) T { return b }, NoOp: func(a, _ T) T { return a },
	}
}

func withBits[T ~int8 | ~uint16 | ~int32 | ~int | ~uint64]() map[Op]func(a, b T) T {
	ops := arithmetic[T]()
	ops[And], ops[Or], ops[Xor] = func(a, b T) T { return a & b }, func(a, b T) T { return a | b }, func(a, b T) T { return a ^ b }
	return ops
}

func TestRandomOperationsActAsOnSlices(t *testing.T) {
	type celsius float32
	job := jobtest.NewSPMD(t, 4)
	compareWithSlices(t, job, withBits[int8](), func(r *rand.Rand) int8 { return int8(r.Uint64()) })
	compareWithSlices(t, job, withBits[uint16](), func(r *rand.Rand) uint16 { return uint16(r.Uint64()) })
	compareWithSlices(t, job, withBits[int32](), func(r *rand.Rand) int32 { return int32(r.Uint64()) })
	compareWithSlices(t, job, withBits[int](), func(r *rand.Rand) int { return int(r.Uint64()) })
	compareWithSlices(t, job, withBits[uint64](), (*rand.Rand).Uint64)
	compareWithSlices(t, job, arithmetic[celsius](), func(r *rand.Rand) celsius { return celsius(r.NormFloat64()) })
	compareWithSlices(t, job, arithmetic[float64](), (*rand.Rand).NormFloat64)
}

func compareWithSlices[T Number](t *testing.T, job jobtest.SPMD, ops map[Op]func(a, b T) T, value func(*rand.Rand) T) {
	lengths, random := []int{9, 0, 5, 5}, rand.New(rand.NewPCG(1, 2))
	r, model := rigOn[T](t, job, lengths...), make([][]T, len(lengths))
	for rank, length := range lengths {
		model[rank] = make([]T, length)
		require.Equal(t, length, r.windows[1].Len(rank))
	}
	e, err := r.windows[2].LockAll(job[2], Exclusive)
	require.NoError(t, err)
	var got, want [][]T
	for range 1000 {
		target := random.IntN(len(lengths))
		offset := random.IntN(lengths[target] + 1)
		part := model[target][offset:][:random.IntN(lengths[target]-offset+1)]
		op, values, old := Op(1+random.IntN(int(NoOp))), make([]T, len(part)), make([]T, 1)
		for i := range values {
			values[i] = value(random)
		}
		switch choice := random.IntN(11) / 2; {
		case choice == 0:
			require.NoError(t, e.Put(target, offset, values...))
			copy(part, values)
			clear(values)
		case choice == 1:
			require.NoError(t, e.Get(target, offset, values))
			got, want = append(got, values), append(want, slices.Clone(part))
		case ops[op] == nil:
			require.ErrorContains(t, e.Accumulate(target, offset, op, values...), "integers")
		case choice == 2 || len(part) == 0:
			require.NoError(t, e.Accumulate(target, offset, op, values...))
			for i := range part {
				part[i] = ops[op](part[i], values[i])
			}
		case choice == 3:
			require.NoError(t, e.FetchAndOp(target, offset, op, values[0], &old[0]))
			got, want = append(got, old), append(want, []T{part[0]})
			part[0] = ops[op](part[0], values[0])
		case choice == 4:
			expected := part[random.IntN(min(2, len(part)))]
			require.NoError(t, e.CompareAndSwap(target, offset, expected, values[0], &old[0]))
			got, want = append(got, old), append(want, []T{part[0]})
			if part[0] == expected && math.Signbit(float64(part[0])) == math.Signbit(float64(expected)) {
				part[0] = values[0]
			}
		default:
			require.NoError(t, e.Flush(job[2], target))
			require.Equal(t, model[target], r.peek(target))
		}
	}
	require.NoError(t, e.Unlock(job[2]))
	require.Equal(t, want, got)
	job.Do(t, func(ctx context.Context, rank int) error { return r.windows[rank].Free(ctx) })
	require.Equal(t, model, r.memory)
}

func TestCompareAndSwapComparesBits(t *testing.T) {
	r := newRig[float64](t, 2)
	e, old := r.lock(0, 0, Exclusive), 0.0
	require.NoError(t, errors.Join(
		e.Put(0, 0, math.NaN(), 0), e.CompareAndSwap(0, 0, math.NaN(), 1, &old),
		e.CompareAndSwap(0, 1, math.Copysign(0, -1), 1, &old), e.Unlock(r.SPMD[0])))
	require.Equal(t, []float64{1, 0}, r.memory[0])
}

func TestOperationsWaitForTheFlushAndShareAMessage(t *testing.T) {
	r := newRig[int](t, 0, 1)
	e := r.lock(0, 1, NoCheck)
	for range 1000 {
		require.NoError(t, e.Accumulate(1, 0, Sum, 1))
	}
	require.Equal(t, []int{0}, r.peek(1))
	require.NoError(t, e.Unlock(r.SPMD[0]))
	require.Equal(t, []int{1000}, r.peek(1))
	testenv.Await(t, "the count", func() bool { return r.Mesh(0).Traffic().Sent.Channels[mesh.Windows].Parcels > 0 })
	require.EqualValues(t, 1, r.Mesh(0).Traffic().Sent.Channels[mesh.Windows].Parcels)
}

func TestALongOperationArrivesWholeAndASlowTargetHoldsItBack(t *testing.T) {
	const length = 3*batchesInFlight*batchBytes/8 + 5
	r := newRig[uint64](t, 0, length+1)
	out, in := make([]uint64, length), make([]uint64, length)
	for i := range out {
		out[i] = uint64(i) * 0x9e3779b97f4a7c15
	}
	e, done := r.lock(0, 1, Exclusive), make(chan error)
	jobtest.Freeze(r.Mesh(1))
	go func() { done <- errors.Join(e.Put(1, 1, out...), e.Get(1, 1, in), e.Unlock(r.SPMD[0])) }()
	inFlight := func() int {
		e.linksMu.Lock()
		defer e.linksMu.Unlock()
		return len(e.link(1).inFlight)
	}
	testenv.Await(t, "batches", func() bool { return inFlight() > 0 })
	require.Equal(t, batchesInFlight, inFlight())
	jobtest.Thaw(r.Mesh(1))
	require.NoError(t, <-done)
	require.True(t, slices.Equal(out, in) && slices.Equal(out, r.peek(1)[1:]))
}

func TestManyGoroutinesShareAnEpoch(t *testing.T) {
	r := newRig[int](t, 1, 1, 1, 1, 1)
	epochs := r.lockTogether()
	tickets := make([]int, 5*4*50)
	r.Do(t, func(ctx context.Context, rank int) error {
		var group sync.WaitGroup
		for mine := range slices.Chunk(tickets[200*rank:][:200], 50) {
			group.Go(func() {
				for i := range mine {
					assert.NoError(t, epochs[rank].FetchAndOp(0, 0, Sum, 1, &mine[i]))
					assert.NoError(t, epochs[rank].Accumulate(1+i%4, 0, Sum, 1))
					if i%10 == 0 {
						assert.NoError(t, epochs[rank].FlushAll(ctx))
					}
				}
			})
		}
		err := errors.Join(epochs[rank].CollectiveFlushAll(ctx), epochs[rank].CollectiveFlushAll(ctx))
		group.Wait()
		return err
	})
	r.unlockTogether(epochs)
	slices.Sort(tickets)
	for i, ticket := range tickets {
		require.Equal(t, i, ticket)
	}
	require.Equal(t, [][]int{{1000}, {260}, {260}, {240}, {240}}, r.memory)
}

func TestMisuseIsRefusedAndChangesNothing(t *testing.T) {
	r := newRig[int](t, 2, 2, 0)
	ctx, w, old := r.SPMD[0], r.windows[0], 0
	require.ErrorIs(t, errorOf(w.Lock(ctx, 3, Shared)), ErrRange)
	require.ErrorIs(t, errorOf(w.Lock(ctx, -1, Shared)), ErrRange)
	require.ErrorContains(t, errorOf(w.LockAll(ctx, 0)), "mode 0")
	require.Zero(t, w.Len(3))

	e := r.lock(0, 1, Shared)
	require.EqualError(t, e.Put(1, 1, 7, 7),
		`rma: window "`+t.Name()+`": Put: outside the window: 2 elements from offset 1, where there are 2 on locality 1`)
	for _, err := range []error{
		e.Put(1, -1, 7), e.Put(1, math.MaxInt, 7), e.Put(3, 0, 7), e.Get(1, 0, make([]int, 3)), e.Put(1, 3),
		e.FetchAndOp(1, 2, Sum, 7, &old), e.CompareAndSwap(1, 2, 0, 7, &old), e.Flush(ctx, -1),
	} {
		require.ErrorIs(t, err, ErrRange)
	}
	require.ErrorIs(t, e.Put(0, 0, 7), ErrNoEpoch)
	require.ErrorIs(t, e.Flush(ctx, 2), ErrNoEpoch)
	require.ErrorContains(t, e.Accumulate(1, 0, swapIfEqual, 7), "not one of")
	require.ErrorContains(t, e.FetchAndOp(1, 0, 0, 7, &old), "not one of")
	require.ErrorContains(t, e.FetchAndOp(1, 0, Sum, 7, nil), "old is nil")

	for _, err := range r.Try(func(ctx context.Context, rank int) error { return r.windows[rank].Free(ctx) }) {
		require.ErrorContains(t, err, "open epochs: 1")
	}
	require.NoError(t, e.Unlock(ctx))
	for _, err := range []error{e.Unlock(ctx), e.Put(1, 0, 7), e.Flush(ctx, 1), e.FlushAll(ctx)} {
		require.ErrorIs(t, err, ErrNoEpoch)
	}

	epochs := r.lockTogether()
	require.ErrorContains(t, epochs[0].Unlock(ctx), "CollectiveUnlockAll")
	r.Do(t, func(ctx context.Context, rank int) error {
		assert.ErrorContains(t, errorOf(r.windows[rank].CollectiveLockAll(ctx)), "still open")
		err := epochs[rank].CollectiveUnlockAll(ctx)
		assert.ErrorContains(t, epochs[rank].CollectiveUnlockAll(ctx), "has been unlocked")
		return errors.Join(err, r.windows[rank].Free(ctx))
	})
	for _, err := range []error{
		w.Free(ctx), errorOf(w.Lock(ctx, 1, NoCheck)), errorOf(w.LockAll(ctx, Shared)), errorOf(w.CollectiveLockAll(ctx)),
		e.Put(1, 0, 7), e.CollectiveFlushAll(ctx), e.CollectiveUnlockAll(ctx),
	} {
		require.ErrorIs(t, err, ErrFreed)
	}
	require.Equal(t, [][]int{{0, 0}, {0, 0}, {}}, r.memory)
	require.Empty(t, w.host.parts)
	require.Empty(t, w.host.pending)
}

func TestWindowsOfDifferentNamesOrTypesDoNotMatch(t *testing.T) {
	jobtest.NewSPMD(t, 3).Do(t, func(ctx context.Context, rank int) error {
		assert.ErrorIs(t, errorOf(NewWindow(ctx, []string{"a", "a", "b"}[rank], []int{})), cluster.ErrMismatch)
		if rank == 1 {
			assert.ErrorContains(t, errorOf(NewWindow(ctx, "a", []int8{})), "of int")
		} else {
			assert.ErrorContains(t, errorOf(NewWindow(ctx, "a", []uint8{})), "of int8")
		}
		return nil
	})
}

func TestAMalformedBatchIsRefusedWhole(t *testing.T) {
	r := newRig[float32](t, 0, batchBytes)
	w := r.windows[0]
	good := w.format.append(step{op: Replace, count: 1}.appendTo(nil), 7)
	get := step{op: NoOp, fetch: true, count: batchBytes / 4}.appendTo(nil)
	for name, bad := range map[string][]byte{
		"no values":      step{op: Sum, count: 1}.appendTo(nil),
		"no operation":   step{}.appendTo(nil),
		"bits of floats": w.format.append(step{op: Xor, count: 1}.appendTo(nil), 7),
		"beyond the end": step{op: NoOp, offset: 1, count: math.MaxInt}.appendTo(nil),
		"empty swap":     w.format.append(step{op: swapIfEqual}.appendTo(nil), 0, 7),
		"huge reply":     slices.Repeat(get, 3),
		"cut short":      {byte(NoOp), 0},
	} {
		request := w.host.ask(&request{to: 1}, runBatch, slices.Concat(w.body(0, 0), good, bad))
		request.done.Await()
		require.ErrorContains(t, request.err, "locality 1 refused", name)
		require.Zero(t, r.peek(1)[0], name)
	}
}

func TestRandomBytesLeaveAWindowWorking(t *testing.T) {
	job, random := jobtest.NewSPMD(t, 2), rand.New(rand.NewPCG(3, 4))
	hit, spared := rigOn[int32](t, job, 4, 4), rigOn[int32](t, job, 1, 1)
	for range 5000 {
		message := wire.AppendInt([]byte{byte(random.IntN(8)), 0}, int(hit.windows[0].id))
		for range random.IntN(16) {
			message = append(message, byte(random.IntN(1<<(1+random.IntN(8)))))
		}
		require.NoError(t, job.Mesh(0).Post(1, mesh.Windows, message[:random.IntN(len(message)+1)]))
	}
	e := spared.lock(0, 1, Exclusive)
	require.NoError(t, errors.Join(e.Accumulate(1, 0, Sum, 7), e.Unlock(job[0])))
	require.Equal(t, []int32{7}, spared.peek(1))
}
