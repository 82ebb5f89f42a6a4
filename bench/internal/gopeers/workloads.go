package gopeers

import (
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	_ "unsafe" // for go:linkname

	"github.com/spindle/spindle/bench/internal/work"
)

// Starters returns the workloads as written for the library.
func (l Library) Starters() work.Starters {
	starters := work.Starters{
		work.Tree:     starter(l, fromDepth, tree),
		work.Flat:     starter(l, func(r *run[bool]) { r.spawn(true) }, flat),
		work.Outside:  starter(l, produce, flat),
		work.Chain:    starter(l, func(r *run[int]) { r.spawn(r.job.Tasks) }, chain),
		work.Locks:    starter(l, fromDepth, locks),
		work.UTS:      starter(l, func(r *run[work.Node]) { r.spawn(r.search.Root()) }, uts),
		work.Grain:    starter(l, fromDepth, grain),
		work.Alloc:    starter(l, fromDepth, alloc),
		work.Queens:   starter(l, func(r *run[work.Board]) { r.spawn(work.NewBoard(r.job.Size)) }, queens),
		work.Sleepers: starter(l, spawnSleepers, sleeper),
	}
	maps.Copy(starters, l.joiningStarters())
	return starters
}

// A run is what the tasks of one job share. They take arguments of type A.
type run[A any] struct {
	group[A]
	job    work.Job
	search *work.Search
	tally  *work.Tally

	_        [128]byte // keeps the lock away from what every task reads
	mu       sync.Mutex
	checksum uint64        // under mu
	sum      atomic.Uint64 // the checksum of tasks that take no lock
}

func starter[A any](library Library, begin func(*run[A]), task func(*run[A], A)) work.Starter {
	return func(workers int) (work.Runner, error) {
		r := &run[A]{tally: work.NewTally(runtime.GOMAXPROCS(0))}
		var err error
		r.group, err = newGroup(library, workers, func(a A) { task(r, a) })
		return work.Runner{Close: r.close, Run: work.Timing(func(job work.Job) (work.Answer, error) {
			r.job, r.search, r.checksum = job, work.NewSearch(job), 0
			begin(r)
			err := r.wait()
			answer := r.tally.Drain()
			answer.Checksum = r.checksum + r.sum.Swap(0)
			return answer, err
		})}, err
	}
}

func fromDepth(r *run[int]) { r.spawn(r.job.Depth) }

func tree(r *run[int], below int) {
	countTask(r.tally)
	for range r.job.Children(below) {
		r.spawn(below - 1)
	}
}

func flat(r *run[bool], producer bool) {
	if producer {
		produce(r)
	} else {
		countTask(r.tally)
	}
}

func produce(r *run[bool]) {
	for range r.job.Tasks {
		r.spawn(false)
		r.job.Rest()
	}
}

func chain(r *run[int], left int) {
	countTask(r.tally)
	if left > 1 {
		r.spawn(left - 1)
	}
}

func locks(r *run[int], below int) {
	tree(r, below)
	x := r.job.SpinFree(below)
	r.mu.Lock()
	r.checksum += work.Spin(x, r.job.HeldSteps)
	r.mu.Unlock()
}

func uts(r *run[work.Node], node work.Node) {
	children := r.search.Children(&node)
	r.tally.Node(procPin(), node.Depth(), children)
	procUnpin()
	for i := range children {
		r.spawn(node.Child(i))
	}
}

func grain(r *run[int], below int) {
	tree(r, below)
	r.job.SpinFree(below)
}

func alloc(r *run[int], below int) {
	tree(r, below)
	r.sum.Add(work.Churn(below))
}

func queens(r *run[work.Board], board work.Board) {
	if board.Full() {
		r.sum.Add(1)
	}
	for free := board.Free(); free != 0; free &= free - 1 {
		r.spawn(board.Place(free))
	}
}

func spawnSleepers(r *run[time.Duration]) {
	for range r.job.Tasks {
		r.spawn(r.job.Gap)
	}
}

func sleeper(r *run[time.Duration], d time.Duration) {
	time.Sleep(d)
	countTask(r.tally)
}

// countTask counts by processor, the nearest thing that a goroutine has to a thread-local.
func countTask(tally *work.Tally) {
	tally.Task(procPin())
	procUnpin()
}

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()
