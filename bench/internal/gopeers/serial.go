package gopeers

import (
	"slices"

	"github.com/spindle/spindle/bench/internal/work"
)

// Serial returns the workloads with a plain call in place of each task.
func Serial() work.Starters {
	return work.Starters{
		work.Tree:        serialStarter(func(s *serial) { s.tree(s.job.Depth) }),
		work.Flat:        serialStarter((*serial).loop),
		work.Outside:     serialStarter((*serial).loop),
		work.Chain:       serialStarter((*serial).loop),
		work.Locks:       serialStarter(func(s *serial) { s.locks(s.job.Depth) }),
		work.UTS:         serialStarter((*serial).uts),
		work.Grain:       serialStarter(func(s *serial) { s.grain(s.job.Depth) }),
		work.Alloc:       serialStarter(func(s *serial) { s.alloc(s.job.Depth) }),
		work.Queens:      serialStarter(func(s *serial) { s.answer.Checksum, _ = work.NewBoard(s.job.Size).Solve() }),
		work.Fib:         serialStarter(func(s *serial) { s.answer.Checksum = work.SerialFib(s.job.Size) }),
		work.Skynet:      serialStarter(func(s *serial) { s.answer.Checksum = serialSkynet(0, work.SkynetLeaves(s.job.Depth)) }),
		work.Loop:        work.Looping(serialLoop).Start,
		work.SmallLoop:   work.Looping(serialLoop).Start,
		work.Matmul:      work.Multiplying(func(p work.Product) error { serialMatmul(p); return nil }).Start,
		work.Sort:        work.Sorting(serialSort).Start,
		work.SortPattern: work.Sorting(serialSort).Start,
	}
}

type serial struct {
	job    work.Job
	answer work.Answer
}

func serialStarter(body func(*serial)) work.Starter {
	return work.Timing(func(job work.Job) (work.Answer, error) {
		s := serial{job: job}
		body(&s)
		return s.answer, nil
	}).Start
}

func (s *serial) tree(below int) {
	s.answer.Tasks++
	for range s.job.Children(below) {
		s.tree(below - 1)
	}
}

func (s *serial) loop() {
	for range s.job.Tasks {
		s.emptyTask()
		s.job.Rest()
	}
}

//go:noinline
func (s *serial) emptyTask() { s.answer.Tasks++ }

func (s *serial) locks(below int) {
	s.answer.Tasks++
	s.answer.Checksum += work.Spin(s.job.SpinFree(below), s.job.HeldSteps)
	for range s.job.Children(below) {
		s.locks(below - 1)
	}
}

func (s *serial) uts() { s.answer = work.NewSearch(s.job).Serial() }

func (s *serial) grain(below int) {
	s.answer.Tasks++
	s.job.SpinFree(below)
	for range s.job.Children(below) {
		s.grain(below - 1)
	}
}

func (s *serial) alloc(below int) {
	s.answer.Tasks++
	s.answer.Checksum += work.Churn(below)
	for range s.job.Children(below) {
		s.alloc(below - 1)
	}
}

func serialSkynet(first, leaves uint64) uint64 {
	if leaves == 1 {
		return first
	}
	var sum uint64
	each := leaves / work.SkynetFanout
	for i := range uint64(work.SkynetFanout) {
		sum += serialSkynet(first+i*each, each)
	}
	return sum
}

func serialLoop(items *work.Items) error {
	items.Range(0, items.Len())
	return nil
}

func serialMatmul(p work.Product) {
	if first, second, order := p.Step(); order != work.Done {
		serialMatmul(first)
		serialMatmul(second)
	}
}

func serialSort(numbers []int64) error {
	slices.Sort(numbers)
	return nil
}
