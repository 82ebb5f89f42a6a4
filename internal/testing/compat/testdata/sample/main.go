// Sample is the program behind the files in ../saved. It has a little of all that a log can hold.
package main

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

var (
	hashed = counters.Must(counters.NewCount("hashed", "bytes", "Bytes hashed."))
	phase  = counters.Must(counters.NewTimer("phase", "How long a phase takes."))
)

func main() {
	sched.Main(func(t *sched.Task) error {
		if err := work(sched.WithClass(t.Context(), "front end"), lock.NewMutex("index")); err != nil {
			return err
		}
		io, err := sched.Default().Pool("io")
		if err != nil {
			return err
		}
		if err := work(sched.WithRuntime(context.Background(), io), lock.NewMutex("disk")); err != nil {
			return err
		}
		if err := sched.Default().PrintCounters("half way"); err != nil {
			return err
		}
		return work(sched.WithClass(t.Context(), "batch"), lock.NewMutex(`queue, "east" *é`)) // it appears late
	}, sched.Classes(sched.Class{Name: "batch"}, sched.Class{Name: "front end"}), sched.Pool("io"))
}

func work(ctx context.Context, mu *lock.Mutex) error {
	defer phase.RecordSince(time.Now())
	return sched.Run(sched.WithName(ctx, "hash"), func(t *sched.Task) error {
		block := make([]byte, 1<<16)
		for range 500 {
			t.Apply(func(*sched.Task) {
				sha256.Sum256(block)
				mu.Lock()
				defer mu.Unlock()
				sha256.Sum256(block)
				hashed.Add(int64(2 * len(block)))
			})
		}
		return nil
	})
}
