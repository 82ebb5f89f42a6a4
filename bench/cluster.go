package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
)

const (
	clusterName = "spindle-cluster"
	natsName    = "nats"

	// processesMark stands in a command for the number of workers, which are then processes.
	processesMark = "{processes}"
)

func init() {
	contenders = append(contenders,
		&contender{
			name: clusterName, role: own, remote: true, note: "a worker here is a process with one worker",
			kinds: []work.Kind{work.RemoteCall, work.RemoteApply, work.RemoteMap, work.RemoteBulk},
		},
		&contender{
			name: natsName, remote: true, kinds: []work.Kind{work.RemoteCall, work.RemoteApply},
			notes: byKind{work.RemoteCall: "Request", work.RemoteApply: "Publish"},
		})
}

type clusterSizes struct{ remoteCalls, remoteApplies, remoteTasks, remoteBytes int }

func (s *clusterSizes) defineCluster(fs *flag.FlagSet) {
	count := between(1, mostTasks)
	define(fs, &s.remoteCalls, "remote-calls", "10000", "cluster: `number` of round trips", count)
	define(fs, &s.remoteApplies, "remote-applies", "1000000", "cluster: `number` of small messages", count)
	define(fs, &s.remoteTasks, "remote-tasks", "1000", "cluster: `number` of 1ms tasks", count)
	define(fs, &s.remoteBytes, "remote-bytes", "268435456", "cluster: `bytes` in the large argument", between(1, 1<<30))
}

func clusterCases(s *sizes) []benchCase {
	cases := []benchCase{
		countedCase("cluster/call", "calls from one process to another, one at a time", work.RemoteCall, s.remoteCalls),
		countedCase("cluster/apply", "small messages from one process to another, until the last is dealt with", work.RemoteApply, s.remoteApplies),
		countedCase("cluster/argument", "one large argument; a task here is a byte", work.RemoteBulk, s.remoteBytes),
		countedCase("cluster/map", "a distributed map of 1ms tasks", work.RemoteMap, s.remoteTasks),
	}
	for i := range cases {
		c := &cases[i]
		c.only, c.workers = []string{clusterName, natsName}, func([]int) []int { return []int{2} }
		switch c.Job.Kind {
		case work.RemoteMap:
			c.Job.FreeSteps = work.StepsFor(time.Millisecond)
			c.WarmUp.FreeSteps, c.workers = c.Job.FreeSteps, func([]int) []int { return []int{1, 2} }
			fallthrough
		case work.RemoteBulk:
			c.only = c.only[:1]
		default:
		}
	}
	return cases
}

// remoteCommand builds the command spindle and the program in remote/, from the sources around the
// working directory. Linked into this program, the NATS server would add to every row's memory.
var remoteCommand = sync.OnceValues(func() ([]string, error) {
	cache, cacheErr := cacheDir()
	here, err := os.Getwd()
	if err = errors.Join(err, cacheErr); err != nil {
		return nil, err
	}
	checkout := sha256.Sum256([]byte(here))
	var paths []string
	for _, source := range []string{"../cmd/spindle", "remote"} {
		path := filepath.Join(cache, fmt.Sprintf("%s-%x.exe", filepath.Base(source), checkout[:8]))
		build := exec.Command("go", "build", "-C", source, "-buildvcs=false", "-tags", strings.Join(buildTags(), ","), "-o", path)
		if out, err := build.CombinedOutput(); err != nil {
			firstLine, _, _ := strings.Cut(string(out), "\n")
			return nil, fmt.Errorf("no build of %s from this directory: %w: %.200q", source, err, firstLine)
		}
		paths = append(paths, path)
	}
	return []string{paths[0], "run", "-n", processesMark, "--", paths[1]}, nil
})

func (r *row) megabytesPerSecond() float64 { return 1e3 / r.nanosecondsPerTask() }

// rightShare is the share of runs with the right answer. The first that has none is a row's last.
func (r *row) rightShare() float64 {
	switch {
	case r == nil || r.Status == missing || r.satOut():
		return math.NaN()
	case r.Status == healthy:
		return 1
	default:
		return float64(len(r.Samples)) / float64(len(r.Samples)+1)
	}
}
