// Remote takes the benchmark's samples that need several processes. "spindle run"
// starts each of them, with the arguments of any other sample:
//
//	CONTENDER PROCESSES WARM-UP-JOB TIMED-JOB
//
// For both contenders the first process embeds the NATS server and reaches it
// in memory, and the second reaches it by TCP on loopback.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
)

func main() {
	log.SetFlags(0)
	contenders := map[string]func(warmUp, job work.Job) error{"spindle-cluster": onCluster, "nats": onNATS}
	if len(os.Args) != 5 || contenders[os.Args[1]] == nil {
		log.Fatal("usage: remote spindle-cluster|nats PROCESSES WARM-UP-JOB TIMED-JOB")
	}
	var warmUp, job work.Job
	err := errors.Join(json.Unmarshal([]byte(os.Args[3]), &warmUp), json.Unmarshal([]byte(os.Args[4]), &job))
	if err == nil {
		err = contenders[os.Args[1]](warmUp, job)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// printSample runs in the first process.
func printSample(runs map[work.Kind]work.Run, warmUp, job work.Job) (err error) {
	run := runs[job.Kind]
	if run == nil {
		return fmt.Errorf("this contender does not run %q", job.Kind)
	}
	if _, err := run(warmUp, work.Untimed()); err != nil {
		return fmt.Errorf("warm-up: %w", err)
	}
	var sample struct {
		Run struct {
			Wall time.Duration `json:"wall_ns"`
		} `json:"run"`
		Answer work.Answer `json:"answer"`
	}
	sample.Answer, err = run(job, &work.Meter{Time: func(part func() error) error {
		runtime.GC()
		start := time.Now()
		defer func() { sample.Run.Wall = time.Since(start) }()
		return part()
	}})
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(sample)
}

// calling counts the calls that return their argument's successor.
func calling(call func(int64) (int64, error)) work.Run {
	return work.Timing(func(job work.Job) (answer work.Answer, err error) {
		for i := range int64(job.Tasks) {
			next, err := call(i)
			if err != nil {
				return answer, err
			}
			if next == i+1 {
				answer.Tasks++
			}
		}
		return answer, nil
	})
}

// applying has flood send the numbers from 1 to n, and return the sum that arrived.
func applying(flood func(n int64) (int64, error)) work.Run {
	return work.Timing(func(job work.Job) (work.Answer, error) {
		n := int64(job.Tasks)
		sum, err := flood(n)
		if sum != n*(n+1)/2 {
			return work.Answer{Checksum: uint64(sum)}, err
		}
		return work.Answer{Tasks: n}, err
	})
}
