// Package trial runs each measurement in a process of its own, and takes medians of interleaved rounds.
package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Output runs a command on a number of CPUs, with none of Spindle's settings, and returns what it printed.
// With 0 CPUs, GOMAXPROCS is unset.
func Output(cpus int, timeout time.Duration, command ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "SPINDLE_") || strings.HasPrefix(v, "GOMAXPROCS=")
	})
	if cpus > 0 {
		child.Env = append(child.Env, "GOMAXPROCS="+strconv.Itoa(cpus))
	}
	var stderr bytes.Buffer
	child.Stderr = &stderr
	child.WaitDelay = time.Second // a grandchild may keep the pipes open
	out, err := child.Output()
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("unfinished after %v", timeout)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %.2000s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// Self runs this program again, as [Output] does, and decodes the JSON that it prints.
func Self[T any](cpus int, timeout time.Duration, args ...string) (result T, err error) {
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	out, err := Output(cpus, timeout, append([]string{self}, args...)...)
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(out, &result)
}

// Interleave measures each form once a round, and returns the samples of each. The form that
// goes first changes with the round, so that none always inherits another's warm caches.
func Interleave[T any](rounds, forms int, measure func(form int) (T, error)) ([][]T, error) {
	samples := make([][]T, forms)
	for round := range rounds {
		for i := range forms {
			form := (round + i) % forms
			sample, err := measure(form)
			if err != nil {
				return nil, err
			}
			samples[form] = append(samples[form], sample)
		}
	}
	return samples, nil
}

// Median returns the median of one figure of the samples, or NaN if there are none.
func Median[T any](samples []T, figure func(T) float64) float64 {
	if len(samples) == 0 {
		return math.NaN()
	}
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = figure(s)
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// Counts is a flag's list of positive numbers, with commas between them.
type Counts []int

func (c *Counts) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(*c)), "[]"), " ", ",")
}

// Set replaces the list.
func (c *Counts) Set(text string) error {
	*c = nil
	for field := range strings.SplitSeq(text, ",") {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 {
			return fmt.Errorf("%q is not a positive number", field)
		}
		*c = append(*c, n)
	}
	return nil
}
