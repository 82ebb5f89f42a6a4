package explore

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// A random program has three threads and five words. Word i is relaxed, and
// written by thread i alone; the last two are atomic.
const threads, words, length = 3, 5, 3

type instruction struct {
	action int
	word   int
	value  int64
}

const (
	load = iota
	store
	casFromZero
)

type listing [threads][length]instruction

// An outcome is what each instruction read, and the memory at the end.
type outcome struct {
	read   [threads][length]int64
	memory [words]int64
}

func randomListing(seed uint64) (l listing) {
	random := rand.New(rand.NewPCG(seed, 0))
	for t := range threads {
		for i := range length {
			in := instruction{random.IntN(3), random.IntN(words), int64(1 + t*length + i)}
			if in.action != load && in.word < threads {
				in.action, in.word = store, t
			}
			l[t][i] = in
		}
	}
	return l
}

func (l *listing) explore(s *search) map[outcome]bool {
	outcomes := map[outcome]bool{}
	s.complete(func() {
		var o outcome
		var atomics [words]Integer[int64]
		memory := [words]flag{new(RelaxedInt64), new(RelaxedInt64), new(RelaxedInt64), &atomics[3], &atomics[4]}
		for t := range threads {
			Go("thread", func() {
				for i, in := range l[t] {
					switch {
					case in.action == load:
						o.read[t][i] = memory[in.word].Load()
					case in.action == store:
						memory[in.word].Store(in.value)
					case atomics[in.word].CompareAndSwap(0, in.value):
						o.read[t][i] = 1
					}
				}
			})
		}
		Join()
		for i, w := range memory {
			o.memory[i] = w.Load()
		}
		outcomes[o] = true
	})
	return outcomes
}

// A machine is the textbook model of amd64: a store buffer for each thread,
// whose oldest entry may reach memory at any moment.
type machine struct {
	outcome
	next     [threads]int
	buffer   [threads][length]int64
	buffered [threads]int
}

func (l *listing) simulate(m machine, seen map[machine]bool, outcomes map[outcome]bool) {
	if seen[m] {
		return
	}
	seen[m] = true
	if m.next == [threads]int{length, length, length} && m.buffered == [threads]int{} {
		outcomes[m.outcome] = true
	}
	for t := range threads {
		if after := m; m.buffered[t] > 0 {
			after.memory[t] = m.buffer[t][0]
			after.buffer[t] = [length]int64{m.buffer[t][1], m.buffer[t][2]}
			after.buffered[t]--
			l.simulate(after, seen, outcomes)
		}
		if after := m; m.next[t] < length && after.execute(t, l[t][m.next[t]]) {
			after.next[t]++
			l.simulate(after, seen, outcomes)
		}
	}
}

func (m *machine) execute(t int, in instruction) (possible bool) {
	read := &m.read[t][m.next[t]]
	switch {
	case in.action == load && in.word == t && m.buffered[t] > 0:
		*read = m.buffer[t][m.buffered[t]-1]
	case in.action == load:
		*read = m.memory[in.word]
	case in.word == t:
		m.buffer[t][m.buffered[t]] = in.value
		m.buffered[t]++
	case m.buffered[t] > 0:
		return false
	case in.action == store:
		m.memory[in.word] = in.value
	case m.memory[in.word] == 0:
		m.memory[in.word], *read = in.value, 1
	}
	return true
}

func TestOutcomesAreThoseOfAStoreBufferMachine(t *testing.T) {
	for seed := range uint64(100) {
		l, want := randomListing(seed), map[outcome]bool{}
		l.simulate(machine{}, map[machine]bool{}, want)
		require.Equal(t, want, l.explore(&search{bound: Unbounded, visited: map[hash]int32{}}), "seed %d", seed)
	}
}

func TestPruningLosesNoOutcomeWithinABound(t *testing.T) {
	for seed := range uint64(100) {
		l, bound := randomListing(seed), int(seed%3)
		require.Equal(t, l.explore(&search{bound: bound}), l.explore(&search{bound: bound, visited: map[hash]int32{}}), "seed %d", seed)
	}
}
