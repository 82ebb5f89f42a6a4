package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
)

// Every measurement is a process of its own. It takes the arguments
//
//	CONTENDER WORKERS WARM-UP-JOB TIMED-JOB
//
// with the jobs in JSON, and prints one sample in JSON. For a Go contender the
// process is this program again, with childCommand in front.
const childCommand = "measure-child"

// A sample is one measurement.
type sample struct {
	Run       stretch     `json:"run"`
	Silence   stretch     `json:"silence"`
	PeakBytes int64       `json:"peak_bytes"`            // 0 where the system does not tell
	Allocs    *uint64     `json:"allocations,omitempty"` // on the Go heap; nil for a native peer
	Answer    work.Answer `json:"answer"`
	work.Readings
}

// A stretch is a span of time and the CPU time that the whole process used in it.
type stretch struct {
	Wall time.Duration `json:"wall_ns"`
	CPU  time.Duration `json:"cpu_ns"`
}

func (s stretch) percentOfCore() float64 { return 100 * float64(s.CPU) / float64(s.Wall) }

func serveChild(args []string, out io.Writer) error {
	if len(args) != 4 {
		return errors.New("usage: " + childCommand + " CONTENDER WORKERS WARM-UP-JOB TIMED-JOB")
	}
	var warmUp, job work.Job
	workers, err := strconv.Atoi(args[1])
	if err = errors.Join(err, json.Unmarshal([]byte(args[2]), &warmUp), json.Unmarshal([]byte(args[3]), &job)); err != nil {
		return err
	}
	c := findContender(args[0])
	if c == nil || c.starters[job.Kind] == nil {
		return fmt.Errorf("no Go contender %q runs %q", args[0], job.Kind)
	}
	runner, err := c.starters[job.Kind](workers)
	if err != nil {
		return err
	}
	if os.Getenv(neighbourVariable) != "" {
		return keepBusy(runner, warmUp, job, out)
	}
	s, err := takeSample(runner, warmUp, job)
	if err == nil && runner.Close != nil {
		err = runner.Close()
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(s)
}

func takeSample(runner work.Runner, warmUp, job work.Job) (sample, error) {
	_, err := runner.Run(warmUp, work.Untimed())
	if err != nil {
		return sample{}, fmt.Errorf("warm-up: %w", err)
	}
	defer runtime.KeepAlive(work.LiveHeap(job.LiveBytes))
	var s sample
	meter := &work.Meter{Time: func(part func() error) (err error) {
		runtime.GC() // earlier garbage is not the timed part's to collect
		before := allocations()
		s.Run = timed(func() { err = part() })
		s.Silence = timed(func() { time.Sleep(job.Silence) })
		s.Allocs = new(allocations() - before)
		return err
	}}
	s.Answer, err = runner.Run(job, meter)
	s.Readings, s.PeakBytes = meter.Readings, peakBytes()
	return s, err
}

func timed(f func()) stretch {
	cpu, start := processCPU(), time.Now()
	f()
	return stretch{time.Since(start), processCPU() - cpu}
}

func allocations() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}
