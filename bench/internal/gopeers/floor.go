package gopeers

import "github.com/spindle/spindle/bench/internal/work"

// Floors returns workloads that allocate what an API of closures forces on its
// callers, and then make plain calls. No scheduler in Go can cost less.
func Floors() work.Starters {
	return work.Starters{
		work.Tree: serialStarter(func(s *serial) { s.closureTree(s.job.Depth) }),
		work.Skynet: work.Computing(func(job work.Job) (uint64, error) {
			return cellSkynet(0, work.SkynetLeaves(job.Depth))
		}).Start,
	}
}

// These stay nil. The compiler cannot know that, so whatever they might be given
// goes on the heap, as it must if a queue is to hold it.
var (
	keptTask func()
	keptBody func() (uint64, error)
)

//go:noinline
func apply(task func()) {
	if keptTask != nil {
		keptTask = task
	}
	task()
}

func (s *serial) closureTree(below int) {
	s.answer.Tasks++
	for range s.job.Children(below) {
		apply(func() { s.closureTree(below - 1) })
	}
}

// A cell is the least that a future can be.
type cell struct {
	value uint64
	err   error
}

//go:noinline
func async(body func() (uint64, error)) *cell {
	if keptBody != nil {
		keptBody = body
	}
	value, err := body()
	return &cell{value, err}
}

func cellSkynet(first, leaves uint64) (uint64, error) {
	if leaves == 1 {
		return first, nil
	}
	var children [work.SkynetFanout]*cell
	each := leaves / work.SkynetFanout
	for i := range uint64(work.SkynetFanout) {
		children[i] = async(func() (uint64, error) { return cellSkynet(first+i*each, each) })
	}
	var sum uint64
	for _, child := range children {
		if child.err != nil {
			return 0, child.err
		}
		sum += child.value
	}
	return sum, nil
}
