package main

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/spindle/spindle/bench/internal/work"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
)

const other = 1

type none = struct{}

// Calls from locality 0, one after another, order the uses of these.
var (
	sum   atomic.Int64
	kept  []byte
	steps int // set on every locality before it joins
)

var (
	successor = cluster.NewAction("successor", func(_ *sched.Task, i int64) (int64, error) { return i + 1, nil })

	add     = cluster.NewAction("add", func(_ *sched.Task, i int64) (none, error) { sum.Add(i); return none{}, nil })
	takeSum = cluster.NewAction("take-sum", func(*sched.Task, none) (int64, error) { return sum.Swap(0), nil })
	// A call to flood ends when all that it applied has.
	flood = cluster.NewAction("flood", func(t *sched.Task, n int64) (none, error) {
		for i := range n {
			add.Apply(t, other, i+1)
		}
		return none{}, nil
	})

	spin = cluster.NewAction("spin", func(_ *sched.Task, i int) (uint64, error) { return work.Spin(uint64(i)+1, steps), nil })

	keep       = cluster.NewAction("keep", func(_ *sched.Task, b []byte) (none, error) { kept = b; return none{}, nil })
	countRight = cluster.NewAction("count-right", func(*sched.Task, none) (right int64, _ error) {
		for i, b := range noise(len(kept)) {
			if kept[i] == b {
				right++
			}
		}
		kept = nil
		return right, nil
	})
)

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // it never fails
	return b
}

func onCluster(warmUp, job work.Job) error {
	steps = job.FreeSteps
	cluster.Main(func(t *sched.Task) error {
		ctx := t.Context()
		return printSample(map[work.Kind]work.Run{
			work.RemoteCall: calling(func(i int64) (int64, error) { return successor.Call(ctx, other, i) }),
			work.RemoteApply: applying(func(n int64) (int64, error) {
				if _, err := flood.Call(ctx, 0, n); err != nil {
					return 0, err
				}
				return takeSum.Call(ctx, other, none{})
			}),
			work.RemoteMap: func(job work.Job, m *work.Meter) (answer work.Answer, err error) {
				var results []uint64
				err = m.Time(func() (err error) {
					results, err = cluster.MapRange(ctx, job.Tasks, spin)
					return err
				})
				for i, result := range results {
					if result == work.Spin(uint64(i)+1, steps) {
						answer.Tasks++
					}
				}
				return answer, err
			},
			work.RemoteBulk: func(job work.Job, m *work.Meter) (answer work.Answer, err error) {
				argument := noise(job.Tasks)
				err = m.Time(func() error {
					_, err := keep.Call(ctx, other, argument)
					return err
				})
				if err == nil {
					answer.Tasks, err = countRight.Call(ctx, other, none{})
				}
				return answer, err
			},
		}, warmUp, job)
	})
	return nil
}
