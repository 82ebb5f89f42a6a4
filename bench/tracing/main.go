// Tracing measures what spindle scale costs a program, and what reading a large trace costs.
//
//	go -C bench run ./tracing -spindle PATH ./explained/open/primes ./explained/open/audit
//	go -C bench run ./tracing -spindle PATH -megabytes 1000
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/trace"
	"strings"
	"time"

	"github.com/spindle/spindle/bench/internal/trial"
	"github.com/spindle/spindle/counters/explain"
)

var (
	spindle   = flag.String("spindle", "spindle", "the built `command`")
	rounds    = flag.Int("rounds", 5, "runs of each form")
	megabytes = flag.Int64("megabytes", 0, "record a trace of this size, and explain it")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "tracing")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, pkg := range flag.Args() {
		if err := compare(pkg, filepath.Join(dir, "plain.exe")); err != nil {
			return fmt.Errorf("%s: %w", pkg, err)
		}
	}
	if *megabytes > 0 {
		return readLarge(filepath.Join(dir, "trace.out"))
	}
	return nil
}

func compare(pkg, binary string) error {
	cpus := runtime.GOMAXPROCS(0)
	if _, err := trial.Output(0, time.Hour, "go", "build", "-o", binary, pkg); err != nil {
		return err
	}
	var plain, timed, traced []float64
	for range *rounds {
		start := time.Now()
		if _, err := trial.Output(cpus, time.Hour, binary); err != nil {
			return err
		}
		plain = append(plain, time.Since(start).Seconds())
		out, err := trial.Output(0, time.Hour, *spindle, "scale", "-q", "--json", "--no-span", "-r=1", fmt.Sprint("-w=", cpus), "go", "run", pkg)
		var saved struct {
			Inputs []struct{ Process explain.Process }
		}
		if err != nil || json.Unmarshal(out, &saved) != nil || len(saved.Inputs) != 2 {
			return fmt.Errorf("scale gave no timed and traced run (error: %w)", err)
		}
		timed, traced = append(timed, saved.Inputs[0].Process.Wall), append(traced, saved.Inputs[1].Process.Wall)
	}
	median := func(times []float64) float64 { return trial.Median(times, func(t float64) float64 { return t }) }
	fmt.Printf("%-28s alone %.3f s; timed %.3f times that, traced %.3f\n", pkg, median(plain), median(timed)/median(plain), median(traced)/median(plain))
	return nil
}

// readLarge records two goroutines that do nothing but wake each other, which is the densest of traces.
func readLarge(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := trace.Start(file); err != nil {
		return err
	}
	ball := make(chan int)
	go func() {
		for range ball {
		}
	}()
	for size := int64(0); size < *megabytes*1e6; {
		for i := range 100_000 {
			ball <- i
		}
		info, err := file.Stat()
		if err != nil {
			return err
		}
		size = info.Size()
	}
	close(ball)
	trace.Stop()

	reader := exec.Command(*spindle, "explain", path)
	reader.Stdout, reader.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := reader.Start(); err != nil {
		return err
	}
	peak := make(chan string)
	go func() { peak <- peakMemory(reader.Process.Pid) }()
	err = reader.Wait()
	fmt.Printf("read %d MB in %.1f s, with a peak of %s resident\n", *megabytes, time.Since(start).Seconds(), <-peak)
	return err
}

// peakMemory follows a process until it has gone, where Linux tells.
func peakMemory(pid int) string {
	peak := "an unknown size"
	for ; ; time.Sleep(100 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, found := strings.Cut(string(status), "VmHWM:")
		if !found {
			return peak
		}
		line, _, _ := strings.Cut(rest, "\n")
		peak = strings.TrimSpace(line)
	}
}
