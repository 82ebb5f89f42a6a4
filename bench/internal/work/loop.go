package work

// Items is the body of a loop over the job's Size items, which is run Tasks
// times. An item spins FreeSteps or, if the job is Rising, from none at the
// first index to twice that at the last.
type Items struct {
	out         []uint32
	base, slope uint64 // of the steps of an item, in units of 2⁻³²
}

// Looping returns a run of a parallel loop.
func Looping(loop func(*Items) error) Run {
	return func(job Job, m *Meter) (Answer, error) {
		items := newItems(&job)
		err := m.Time(func() error {
			for range job.Tasks {
				if err := loop(items); err != nil {
					return err
				}
			}
			return nil
		})
		return items.answer(), err
	}
}

func newItems(job *Job) *Items {
	items := &Items{out: make([]uint32, job.Size), base: uint64(job.FreeSteps) << 32}
	if job.Rising {
		items.base, items.slope = 0, 2*items.base/uint64(job.Size)
	}
	for i := range items.out {
		items.out[i] = uint32(i) // takes the page faults off the clock
	}
	return items
}

// Len returns the number of items.
func (it *Items) Len() int { return len(it.out) }

// Item does item i. It adds to the output, so that doing it twice shows.
func (it *Items) Item(i int) {
	steps := (it.base + uint64(i)*it.slope) >> 32
	it.out[i] += uint32(spin(uint64(i)+1, int(steps))>>32) | 1
}

// Range does the items from lo up to hi. It is not inlined, so that every Go
// contender runs the very same instructions.
//
//go:noinline
func (it *Items) Range(lo, hi int) {
	for i := lo; i < hi; i++ {
		it.Item(i)
	}
}

func (it *Items) answer() Answer {
	var sum uint64
	for i, x := range it.out {
		sum += uint64(x) * (2*uint64(i) + 1)
	}
	return Answer{Checksum: sum}
}

func (j *Job) wantOfLoop() Answer {
	items := newItems(j)
	for range j.Tasks {
		items.Range(0, j.Size)
	}
	return items.answer()
}
