package gopeers

import (
	"errors"
	"slices"
	"sync"

	"github.com/spindle/spindle/bench/internal/work"
)

// SerialCopies returns workloads in which each worker does the whole serial
// job by itself. No scheduler can gain more from the machine's cores than that.
func SerialCopies() work.Starters {
	serial, starters := Serial(), work.Starters{}
	for _, kind := range []work.Kind{work.UTS, work.Loop, work.Matmul, work.Sort} {
		starters[kind] = func(workers int) (work.Runner, error) {
			one, err := serial[kind](1)
			return work.Runner{Run: copies(one.Run, workers)}, err
		}
	}
	return starters
}

// copies times the runs from when all have made their input until all are ready to check their output.
func copies(run work.Run, count int) work.Run {
	return func(job work.Job, m *work.Meter) (work.Answer, error) {
		answers, errs := make([]work.Answer, count), make([]error, count)
		start, stopped := make(chan struct{}), make(chan struct{})
		var preparing, computing, running sync.WaitGroup
		inStep := func(part func() error) error {
			preparing.Done()
			<-start
			err := part()
			computing.Done()
			<-stopped
			return err
		}
		preparing.Add(count)
		computing.Add(count)
		for i := range count {
			running.Go(func() { answers[i], errs[i] = run(job, &work.Meter{Time: inStep}) })
		}
		preparing.Wait()
		err := m.Time(func() error {
			close(start)
			computing.Wait()
			return nil
		})
		close(stopped)
		running.Wait()
		if len(slices.Compact(answers)) > 1 {
			return work.Answer{}, errors.New("the copies disagree")
		}
		return answers[0], errors.Join(append(errs, err)...)
	}
}
