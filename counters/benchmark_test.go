package counters_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/sched"
)

// busyRuntime returns a runtime, and a function that runs a task of some
// microseconds on each of its workers.
func busyRuntime(b *testing.B, workers int) (*sched.Runtime, func()) {
	rt, err := sched.New(sched.Workers(workers))
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, rt.Close()) })
	return rt, func() {
		var all sync.WaitGroup
		all.Add(workers)
		require.NoError(b, rt.Run(context.Background(), func(t *sched.Task) error {
			for range workers {
				t.Apply(func(*sched.Task) {
					all.Done()
					all.Wait()
				})
			}
			return nil
		}))
	}
}

// BenchmarkReadEverything is what printing every counter costs two workers.
// It comes first, because the rows of the next benchmark's locks stay.
func BenchmarkReadEverything(b *testing.B) {
	for _, reset := range []bool{false, true} {
		b.Run(fmt.Sprint("reset=", reset), func(b *testing.B) {
			rt, work := busyRuntime(b, 2)
			reader, err := counters.NewReader(rt.Snapshot, counters.Request{Pattern: "/*", Reset: reset})
			require.NoError(b, err)
			defer reader.Close()
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				work()
				b.StartTimer()
				if _, err := reader.Read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkLargeSnapshot has 256 workers and 1,000 locks. Every worker has waited
// for every lock, and every lock has had a wait since the last snapshot.
func BenchmarkLargeSnapshot(b *testing.B) {
	const workers = 256
	rt, work := busyRuntime(b, workers)
	work()
	random := rand.New(rand.NewPCG(1, 2))
	wait := func(m *measure.Meter, worker int) {
		m.BeginWait(reading.WorkerID{Index: worker}, 0).End(1 << random.IntN(24))
	}
	owner := new([64]byte)
	meters := make([]*measure.Meter, 1000)
	for i := range meters {
		meters[i] = measure.Attach(measure.Locks.Row(fmt.Sprint("lock-", i)), owner)
		for worker := range workers {
			wait(meters[i], worker)
		}
	}
	report, err := counters.NewReader(rt.Snapshot, counters.Request{Report: true})
	require.NoError(b, err)
	defer report.Close()
	for _, tc := range []struct {
		name string
		take func()
	}{
		{"alone", func() { rt.Snapshot() }},
		{"report", func() { _, _ = report.Read() }},
	} {
		b.Run(tc.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				for _, m := range meters {
					wait(m, random.IntN(workers))
				}
				b.StartTimer()
				tc.take()
			}
		})
	}
	runtime.KeepAlive(owner)
}
