package main

import (
	"context"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"sync"

	"github.com/spindle/spindle/sched/par"
)

const shards = 64

func compareGrouping(ctx context.Context, workers int) {
	const items = 2_400_000
	for _, keys := range []int{100, 2_000_000} {
		numbers := make([]uint64, items)
		for i := range numbers {
			numbers[i] = uint64(i%keys) * 7919
		}
		rand.New(rand.NewPCG(1, 2)).Shuffle(items, func(i, j int) { numbers[i], numbers[j] = numbers[j], numbers[i] })
		compareCounts(ctx, fmt.Sprint("count, ", keys, " ints"), workers, numbers, keys)
		if keys == 100 {
			names, words := map[uint64]string{}, make([]string, items)
			for i, n := range numbers {
				if names[n] == "" {
					names[n] = fmt.Sprint("word", n)
				}
				words[i] = names[n]
			}
			compareCounts(ctx, "count, 100 strings", workers, words, keys)
		}
	}
}

func compareCounts[K comparable](ctx context.Context, title string, workers int, items []K, keys int) {
	first, want := items[0], 0
	for _, item := range items {
		if item == first {
			want++
		}
	}
	checked := func(count func([]K, int) [shards]map[K]int) func() {
		return func() {
			distinct, got := 0, 0
			for _, shard := range count(items, workers) {
				distinct, got = distinct+len(shard), got+shard[first]
			}
			expect("keys and one count", [2]int{distinct, got}, [2]int{keys, want})
		}
	}
	runs := *rounds
	if keys > 1e6 { // these take far longer
		runs = (runs + 1) / 2
	}
	compare(title, workers, runs, 0.9, func() {
		counts, err := par.CountByKey(ctx, items, func(key K) K { return key })
		must(err)
		got, _ := counts.Get(first)
		expect("keys and one count", [2]int{counts.Len(), got}, [2]int{keys, want})
	}, contender{"shards with mutexes", checked(lockedShards[K])}, contender{"shards per goroutine", checked(privateShards[K])})
}

func inParallel(workers int, f func(worker int)) {
	var wg sync.WaitGroup
	for worker := range workers {
		wg.Go(func() { f(worker) })
	}
	wg.Wait()
}

func newShards[K comparable]() (counts [shards]map[K]int) {
	for i := range counts {
		counts[i] = map[K]int{}
	}
	return counts
}

func lockedShards[K comparable](items []K, workers int) [shards]map[K]int {
	var locks [shards]struct {
		sync.Mutex
		_ [56]byte
	}
	seed, counts := maphash.MakeSeed(), newShards[K]()
	inParallel(workers, func(worker int) {
		for _, key := range items[worker*len(items)/workers : (worker+1)*len(items)/workers] {
			i := maphash.Comparable(seed, key) % shards
			locks[i].Lock()
			counts[i][key]++
			locks[i].Unlock()
		}
	})
	return counts
}

// privateShards takes no lock, and merges in parallel.
func privateShards[K comparable](items []K, workers int) [shards]map[K]int {
	seed, counts := maphash.MakeSeed(), make([][shards]map[K]int, workers)
	inParallel(workers, func(worker int) {
		own := newShards[K]()
		for _, key := range items[worker*len(items)/workers : (worker+1)*len(items)/workers] {
			own[maphash.Comparable(seed, key)%shards][key]++
		}
		counts[worker] = own
	})
	inParallel(workers, func(worker int) {
		for i := worker; i < shards; i += workers {
			for other := 1; other < workers; other++ {
				for key, n := range counts[other][i] {
					counts[0][i][key] += n
				}
			}
		}
	})
	return counts[0]
}
