package par

import "hash/maphash"

const (
	shardCount = 1 << (64 - shardShift)
	shardShift = 56 // the top bits of a hash choose the shard, and the bottom ones the slot
)

type shardedTable[K comparable, V any] [shardCount]hashTable[K, V]

// A hashTable uses linear probing. Unlike a Go map it takes the hash from its caller and keeps it,
// so a key is hashed once for its shard, its slot, every growth and the merge.
type hashTable[K comparable, V any] struct {
	entries []entry[K, V] // a power of two of them
	used    int
}

type entry[K comparable, V any] struct {
	hash  uint64 // 0 in a free entry
	key   K
	value V
}

// hashOf never returns 0.
func hashOf[K comparable](seed maphash.Seed, key K) uint64 {
	return maphash.Comparable(seed, key) | 1<<(shardShift-1)
}

// home returns the first entry that a search would look at, or nil if there are none.
func (t *hashTable[K, V]) home(hash uint64) *entry[K, V] {
	if i := hash & uint64(len(t.entries)-1); i < uint64(len(t.entries)) {
		return &t.entries[i]
	}
	return nil
}

// find returns the key's entry, or the free one where it belongs.
func (t *hashTable[K, V]) find(hash uint64, key K) *entry[K, V] {
	for i := hash; ; i++ {
		if e := &t.entries[i&uint64(len(t.entries)-1)]; e.hash == hash && e.key == key || e.hash == 0 {
			return e
		}
	}
}

func (t *hashTable[K, V]) insert(hash uint64, key K) (e *entry[K, V], isNew bool) {
	if 8*t.used >= 5*len(t.entries) {
		t.grow()
	}
	if e = t.find(hash, key); e.hash != 0 {
		return e, false
	}
	e.hash, e.key = hash, key
	t.used++
	return e, true
}

func (t *hashTable[K, V]) add(hash uint64, key K, value V, combine func(a, b V) V) {
	if e, isNew := t.insert(hash, key); isNew {
		e.value = value
	} else {
		e.value = combine(e.value, value)
	}
}

func (t *hashTable[K, V]) grow() {
	old := t.entries
	t.entries = make([]entry[K, V], max(2*len(old), 8))
	for i := range old {
		if e := &old[i]; e.hash != 0 {
			*t.find(e.hash, e.key) = *e
		}
	}
}

// absorb moves the entries of other into t.
func (t *hashTable[K, V]) absorb(other *hashTable[K, V], combine func(a, b V) V) {
	if other.used > t.used {
		*t, *other = *other, *t
	}
	// In the order of their slots, the entries would overfill the start of t before it grows, which
	// takes quadratic time. An odd stride visits each once, scattered.
	const stride = 0x9E3779B1
	for i := range uint64(len(other.entries)) {
		if e := &other.entries[i*stride&uint64(len(other.entries)-1)]; e.hash != 0 {
			t.add(e.hash, e.key, e.value, combine)
		}
	}
	*other = hashTable[K, V]{}
}
