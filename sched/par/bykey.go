package par

import (
	"context"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/spindle/spindle/sched"
)

// Totals holds a value for each key, and never changes. It is not a Go map, since only one
// goroutine could fill that; maps.Collect(t.All()) makes one. The zero value is empty.
type Totals[K comparable, V any] struct {
	seed   maphash.Seed
	shards *shardedTable[K, V]
}

// Get returns the value of a key, and whether there is one.
func (t Totals[K, V]) Get(key K) (value V, found bool) {
	if t.shards == nil {
		return value, false
	}
	hash := hashOf(t.seed, key)
	if shard := &t.shards[hash>>shardShift]; shard.used > 0 {
		e := shard.find(hash, key)
		return e.value, e.hash != 0
	}
	return value, false
}

// Len returns the number of keys.
func (t Totals[K, V]) Len() (n int) {
	for i := 0; t.shards != nil && i < shardCount; i++ {
		n += t.shards[i].used
	}
	return n
}

// All yields each key with its value, in no particular order.
func (t Totals[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for i := 0; t.shards != nil && i < shardCount; i++ {
			for _, e := range t.shards[i].entries {
				if e.hash != 0 && !yield(e.key, e.value) {
					return
				}
			}
		}
	}
}

// CountByKey returns how many of the items have each key.
func CountByKey[T any, K comparable](ctx context.Context, items []T, key func(T) K, opts ...Option) (Totals[K, int], error) {
	if err := check(ctx, "CountByKey", 0, key == nil); err != nil {
		return Totals[K, int]{}, err
	}
	g := newGrouping[K](func(a, b int) int { return a + b })
	return g.merge(ctx, Range(ctx, len(items), func(lo, hi int) {
		g.tables.With(func(own *shardedTable[K, int]) {
			count(own, g.seed, items[lo:hi], key)
		})
	}, opts...))
}

// count hashes several keys before it looks any up, so that the cache misses of a large table overlap.
func count[T any, K comparable](own *shardedTable[K, int], seed maphash.Seed, items []T, key func(T) K) {
	var batch [32]entry[K, int]
	for chunk := range slices.Chunk(items, len(batch)) {
		pending := batch[:len(chunk)]
		for i, item := range chunk {
			k := key(item)
			pending[i].hash, pending[i].key = hashOf(seed, k), k
		}
		missed := 0
		for i := range pending {
			p := &pending[i]
			if e := own[p.hash>>shardShift].home(p.hash); e != nil && e.hash == p.hash && e.key == p.key {
				e.value++
			} else {
				pending[missed] = *p
				missed++
			}
		}
		for _, p := range pending[:missed] {
			e, _ := own[p.hash>>shardShift].insert(p.hash, p.key)
			e.value++
		}
	}
}

// ReduceByKey calls f on each item, and combines the values that the calls emit for each key.
// Keys are compared as a map's are. Each worker fills a table of its own, and the tables
// are merged in parallel, so memory may reach an entry for each key and worker.
//
// f may emit any number of pairs, but only until it returns, and not from two goroutines at once.
// combine must be associative and commutative; a sum of floats may differ between runs in its last
// bits. Each value is passed to it once, so it may change and return an operand.
//
// The first error stops the work as in [TryFor], and there is no partial result.
func ReduceByKey[T any, K comparable, V any](ctx context.Context, items []T, f func(item T, emit func(K, V)) error, combine func(a, b V) V, opts ...Option) (Totals[K, V], error) {
	if err := check(ctx, "ReduceByKey", 0, f == nil || combine == nil); err != nil {
		return Totals[K, V]{}, err
	}
	g := newGrouping[K](combine)
	return g.merge(ctx, TryRange(ctx, len(items), func(ctx context.Context, lo, hi int) error {
		return g.collect(func(emit func(K, V)) error {
			for _, item := range items[lo:hi] {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				if err := f(item, emit); err != nil {
					return err
				}
			}
			return nil
		})
	}, opts...))
}

// ReduceByKeySeq is [ReduceByKey] over a sequence, which it reads as [ForEachSeq] does.
func ReduceByKeySeq[T any, K comparable, V any](ctx context.Context, items iter.Seq[T], f func(item T, emit func(K, V)) error, combine func(a, b V) V, opts ...Option) (Totals[K, V], error) {
	if _, err := checkSeq(ctx, "ReduceByKeySeq", items, f == nil || combine == nil, opts); err != nil {
		return Totals[K, V]{}, err
	}
	g := newGrouping[K](combine)
	return g.merge(ctx, TryForEachSeq(ctx, items, func(_ context.Context, item T) error {
		return g.collect(func(emit func(K, V)) error { return f(item, emit) })
	}, opts...))
}

type grouping[K comparable, V any] struct {
	seed    maphash.Seed
	combine func(a, b V) V
	tables  sched.Local[shardedTable[K, V]]
}

func newGrouping[K comparable, V any](combine func(a, b V) V) *grouping[K, V] {
	return &grouping[K, V]{seed: maphash.MakeSeed(), combine: combine}
}

func (g *grouping[K, V]) collect(f func(emit func(K, V)) error) (err error) {
	g.tables.With(func(own *shardedTable[K, V]) {
		err = f(func(key K, value V) {
			hash := hashOf(g.seed, key)
			own[hash>>shardShift].add(hash, key, value, g.combine)
		})
	})
	return err
}

// merge joins the workers' tables shard by shard, unless filling them has failed.
func (g *grouping[K, V]) merge(ctx context.Context, failure error) (Totals[K, V], error) {
	if failure != nil {
		return Totals[K, V]{}, failure
	}
	merged := new(shardedTable[K, V])
	err := For(ctx, shardCount, func(i int) {
		for own := range g.tables.All() {
			merged[i].absorb(&own[i], g.combine)
		}
	})
	if err != nil {
		return Totals[K, V]{}, err
	}
	return Totals[K, V]{g.seed, merged}, nil
}
