package cluster

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/sched"
)

// shareCPUs divides the default number of workers among the localities that have the
// same CPUs of one host. It asks them, for no launcher says whether it has given each
// its own, and mpirun gives several the same package. --bind=auto then keeps them apart.
func shareCPUs(ctx context.Context, coordinator *coordinator, s *config.Settings) error {
	if coordinator.mesh.Size() == 1 {
		return nil
	}
	if runtime.NumCPU() == 1 && s.Bind == "" {
		s.Bind = string(sched.BindNone) // the mask pins it already, and a locked thread costs each message two more switches
	}
	place, err := coordinator.exchange(ctx, note{Affinity: ownAffinity()}, countSharers)
	if err != nil || place.Sharers < 2 || s.Threads != 0 || os.Getenv("GOMAXPROCS") != "" {
		return err
	}
	cpus := runtime.GOMAXPROCS(0)
	if s.Threads = shareOf(cpus, place.Sharers, place.Index); cpus < place.Sharers && s.Bind == "" {
		s.Bind = string(sched.BindNone) // pinned, two could be busy on one CPU while another idles
	}
	return nil
}

func ownAffinity() string {
	// Whatever cannot be read is the same for all on the host.
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	cpus, _ := machine.Allowed()
	return fmt.Sprintf("%s %s %v", host, boot, cpus)
}

func countSharers(notes []note) func(rank int) note {
	sharers, index := map[string]int{}, make([]int, len(notes))
	for rank, n := range notes {
		index[rank] = sharers[n.Affinity]
		sharers[n.Affinity]++
	}
	return func(rank int) note { return note{Sharers: sharers[notes[rank].Affinity], Index: index[rank]} }
}

// shareOf gives what is left over to the last, since locality 0 may have the server to run.
func shareOf(cpus, sharers, index int) int { return max((cpus+index)/sharers, 1) }

// raiseProcs keeps Ps for the goroutines that carry messages. Without them, those would run
// only when Go preempts a busy worker, every 10 to 20 ms. It is for Main alone, which owns the process.
func raiseProcs(workers int) (restore func()) {
	if os.Getenv("GOMAXPROCS") != "" {
		return func() {}
	}
	// One may read while another writes, but on one CPU a second only costs switches of thread.
	// Other pools may hold the Ps that these workers leave.
	spare := min(2, runtime.NumCPU())
	before := runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), workers) + spare)
	return func() { runtime.GOMAXPROCS(before) }
}
