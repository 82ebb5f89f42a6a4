package differential

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

var (
	firstSeed = flag.Int("seed", -1, "the first program's seed; by default each binding and number of workers has its own")
	programs  = flag.Int("programs", max(4, testenv.Scaled(16)), "programs for each binding and number of workers")
	patience  = flag.Duration("patience", testenv.Patience/2, "how long a program may take before it counts as hung")
)

func TestSameResultAsOnGoroutines(t *testing.T) {
	next := 0
	for _, binding := range []sched.Binding{
		sched.BindAuto, sched.BindNone, sched.BindBalanced, sched.BindCompact, sched.BindScatter, sched.BindNUMABalanced,
	} {
		for _, workers := range []int{1, 2, 8} {
			first, count := next, *programs
			if binding == sched.BindAuto {
				count *= 4 // the default matters most
			}
			if next += count; *firstSeed >= 0 {
				first = *firstSeed
			}
			t.Run(fmt.Sprint(binding, "/", workers), func(t *testing.T) {
				const batch = 100 // few enough for the time that a child is given
				for from := first; from < first+count; from += batch {
					compareInChild(t, binding, workers, from, min(from+batch, first+count))
				}
			})
		}
	}
}

// compareInChild lets a fatal error or a hang be told with its seed, and spoil no other test.
func compareInChild(t *testing.T, binding sched.Binding, workers, from, to int) {
	child := testenv.NewChild(t, func() { compareSeeds(binding, workers) })
	child.Env = append(child.Env, fmt.Sprintf("%s=%d %d %d", seedsVariable, from, to, *patience))
	outcome := child.Outcome(t)
	last := outcome.Stdout[max(0, strings.LastIndex(outcome.Stdout, "seed ")):]
	require.Zero(t, outcome.Status, "%s\n%s", last, outcome.Stderr)
	require.Contains(t, last, fmt.Sprintf("seed %d:", to-1))
}

// seedsVariable carries what the flags say to the child, which does not get them.
const seedsVariable = "DIFFERENTIAL_SEEDS"

// compareSeeds is the child. It prints each program before it runs it.
func compareSeeds(binding sched.Binding, workers int) {
	var from, to int
	var limit time.Duration
	_, err := fmt.Sscan(os.Getenv(seedsVariable), &from, &to, &limit)
	must(err)
	for seed := from; seed < to; seed++ {
		program := generate(seed, binding == sched.BindAuto || binding == sched.BindNone)
		fmt.Printf("seed %d: %s\n", seed, program.text)
		watchdog := time.AfterFunc(limit, func() {
			debug.SetTraceback("all")
			panic("the program hangs")
		})
		must(compare(program, sched.Bind(binding), sched.Workers(workers)))
		watchdog.Stop()
	}
}

var rootContext = context.WithValue(context.Background(), valueKey{}, uint64(1))

func compare(program step, options ...sched.Option) error {
	want := program.run(scope{ctx: rootContext}, 1)
	rt, err := sched.New(options...)
	if err != nil {
		return err
	}
	var got uint64
	err = rt.Run(rootContext, func(t *sched.Task) error {
		got = program.run(scope{t.Context(), t, rt}, 1)
		return nil
	})
	if err = errors.Join(err, rt.Close()); err == nil && got != want {
		err = fmt.Errorf("got %#x on Spindle, and %#x on goroutines", got, want)
	}
	return err
}

func TestADifferenceIsFound(t *testing.T) {
	differs := step{run: func(s scope, x uint64) uint64 {
		if s.onSpindle() {
			x++
		}
		return x
	}}
	for _, c := range constructs {
		g := newGenerator(1, true)
		g.leaves = []step{differs}
		require.ErrorContains(t, compare(c.make(g, 1), sched.Bind(sched.BindNone)), "on goroutines", c.name)
	}
}

// A failure here is the generator's fault, and not Spindle's.
func TestGoroutinesAgreeWithThemselves(t *testing.T) {
	for i := range *programs {
		seed := max(0, *firstSeed) + i
		program, plain := generate(seed, true), scope{ctx: rootContext}
		require.Equal(t, program.run(plain, 1), program.run(plain, 1), "seed %d: %s", seed, program.text)
	}
}
