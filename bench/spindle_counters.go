package main

import (
	"errors"
	"fmt"

	"github.com/spindle/spindle/bench/internal/work"
	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

// withTraffic adds the readings of steals and wake-ups, off the clock, if the job asks for them.
func withTraffic(rt *sched.Runtime, run work.Run) work.Run {
	return func(job work.Job, m *work.Meter) (work.Answer, error) {
		if !job.Traffic {
			return run(job, m)
		}
		before := rt.Snapshot()
		answer, err := run(job, m)
		during := rt.Snapshot().Since(before)
		steals, stealsErr := during.Value("/threads/count/stolen-to-pending")
		wakeUps, wakeUpsErr := during.Value("/threads/count/wake-ups")
		m.Steals, m.WakeUps = int64(steals), int64(wakeUps)
		return answer, errors.Join(err, stealsErr, wakeUpsErr)
	}
}

// incrementing starts up to so many tasks, one a worker, that each add to one counter the job's Tasks times.
func incrementing(limit int) work.Starter {
	return func(workers int) (work.Runner, error) {
		count, err := counters.NewCount("increments", "", "What the benchmark's tasks have added.")
		if err != nil {
			return work.Runner{}, err
		}
		tasks := min(workers, limit)
		return onRuntime(func(rt *sched.Runtime) work.Run {
			return func(job work.Job, m *work.Meter) (work.Answer, error) {
				before := counters.Read()
				err := m.Time(func() error { return incrementInTasks(rt, count, tasks, job.Tasks) })
				added, readErr := counters.Read().Since(before).Value("/user/increments")
				if int64(added)%int64(tasks) != 0 {
					err = errors.Join(err, fmt.Errorf("%d equal tasks added %.0f", tasks, added))
				}
				return work.Answer{Tasks: int64(added) / int64(tasks)}, errors.Join(err, readErr)
			}
		})(workers)
	}
}

func incrementInTasks(rt *sched.Runtime, count *counters.Count, tasks, times int) error {
	return runRoot(rt, func(t *sched.Task) {
		for range tasks {
			t.Apply(func(*sched.Task) {
				for range times {
					count.Inc()
				}
			})
		}
	})
}

func snapshots(rt *sched.Runtime) work.Run {
	var locks []*lock.Mutex
	return func(job work.Job, m *work.Meter) (work.Answer, error) {
		for len(locks) < job.Size {
			locks = append(locks, lock.NewMutex(fmt.Sprint("lock-", len(locks))))
		}
		if err := runRoot(rt, func(t *sched.Task) {
			for _, mu := range locks {
				sched.Apply(t, contend, mu)
			}
		}); err != nil {
			return work.Answer{}, err
		}
		var last *counters.Snapshot
		answer, err := work.Tripping(func(count *int64) error {
			last = counters.Read()
			*count++
			return nil
		})(job, m)
		return answer, errors.Join(err, checkLocksRead(last, len(locks)))
	}
}

// contend has another task ask for the mutex while this one holds it, so that its books have a wait in them.
func contend(t *sched.Task, mu *lock.Mutex) {
	var asking lock.Event
	mu.Lock()
	defer mu.Unlock()
	t.Apply(func(*sched.Task) {
		asking.Set()
		mu.Lock()
		defer mu.Unlock()
	})
	t.Fail(asking.Wait(t.Context()))
}

func checkLocksRead(s *counters.Snapshot, want int) error {
	samples, err := s.Select("/locks{locality#0/total/total}/count/acquired@lock-*")
	used := 0
	for _, sample := range samples {
		if sample.Value > 0 {
			used++
		}
	}
	if err == nil && used != want {
		return fmt.Errorf("the snapshot has %d used locks, not %d", used, want)
	}
	return err
}
