package lock

// A ring is a first-in, first-out buffer of fixed size.
type ring[T any] struct {
	slots         []T
	first, length int
}

func (r *ring[T]) full() bool { return r.length == len(r.slots) }

func (r *ring[T]) push(value T) {
	r.slots[r.after(r.length)] = value
	r.length++
}

func (r *ring[T]) pop() (value T) {
	value, r.slots[r.first] = r.slots[r.first], value // the slot must keep nothing alive
	r.first = r.after(1)
	r.length--
	return value
}

// after returns the index that is n slots on from the first.
func (r *ring[T]) after(n int) int {
	if toEnd := len(r.slots) - r.first; n >= toEnd {
		return n - toEnd
	}
	return r.first + n
}
