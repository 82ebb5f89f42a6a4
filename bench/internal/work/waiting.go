package work

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Tripping returns a run that calls trip the job's Tasks times. Each trip runs
// one task, which adds one to the count, and waits for it. With a Gap, each
// follows a rest and is timed alone, and the median is the Trip reading.
func Tripping(trip func(count *int64) error) Run {
	return func(job Job, m *Meter) (Answer, error) {
		var answer Answer
		err := m.Time(func() (err error) {
			if job.Gap > 0 {
				m.Trip, err = restedTrips(&job, func() error { return trip(&answer.Tasks) })
				return err
			}
			for i := 0; i < job.Tasks && err == nil; i++ {
				err = trip(&answer.Tasks)
			}
			return err
		})
		return answer, err
	}
}

func restedTrips(job *Job, trip func() error) (median time.Duration, err error) {
	times := make([]time.Duration, job.Tasks)
	for i := range times {
		job.Rest()
		start := time.Now()
		if err := trip(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// Meeting returns a run that calls fork the job's Tasks times, each after a
// rest. Fork runs half twice. A half computes until the other has started, or
// for the job's Patience, and the Met reading counts the forks whose halves overlapped.
func Meeting(fork func(half func()) error) Run {
	return func(job Job, m *Meter) (Answer, error) {
		var answer Answer
		err := m.Time(func() error {
			for range job.Tasks {
				job.Rest()
				var started, met atomic.Int64
				if err := fork(func() {
					started.Add(1)
					for start := time.Now(); started.Load() < 2; {
						if time.Since(start) > job.Patience {
							return
						}
					}
					met.Add(1)
				}); err != nil {
					return err
				}
				answer.Tasks += started.Load()
				if met.Load() == 2 {
					m.Met++
				}
			}
			return nil
		})
		return answer, err
	}
}

// A Crowd is the tasks of a [Suspended] job.
type Crowd struct {
	Size    int
	arrived sync.WaitGroup
	left    atomic.Int64
}

// Arrive is what a task calls just before it waits.
func (c *Crowd) Arrive() { c.arrived.Done() }

// Leave is what a task calls once it has been released.
func (c *Crowd) Leave() { c.left.Add(1) }

// Suspending returns a run in which the job's Tasks all wait at once. Gather
// starts them; release lets them go, and returns when they have ended. The
// readings are the growth of memory while they wait, and what is left of it afterwards.
func Suspending(gather func(*Crowd) (release func() error)) Run {
	return func(job Job, m *Meter) (Answer, error) {
		crowd := &Crowd{Size: job.Tasks}
		crowd.arrived.Add(crowd.Size)
		before := bytesInUse()
		err := m.Time(func() error {
			release := gather(crowd)
			crowd.arrived.Wait()
			m.WaitingBytes = bytesInUse() - before
			return release()
		})
		m.KeptBytes = bytesInUse() - before
		return Answer{Tasks: crowd.left.Load()}, err
	}
}

// bytesInUse returns the size of the heap and the stacks, without garbage.
func bytesInUse() int64 {
	runtime.GC()
	runtime.GC() // a sync.Pool lets go only at the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapInuse + stats.StackInuse)
}
