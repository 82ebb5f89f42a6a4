package gather_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/launch"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
)

// runJob runs root in a job of real processes, each with one worker.
func runJob(t *testing.T, size int, root func(*sched.Task) error, args ...string) (outcomes []testenv.Outcome) {
	t.Helper()
	var children []*testenv.Child
	var rendezvous string
	for rank := range size {
		child := testenv.NewChild(t, func() { cluster.Main(root) }, append(args, "--threads=1", "--bind=none", "--failure-time=1m")...)
		if rank == 0 {
			rendezvous = filepath.Join(t.TempDir(), "rendezvous")
		}
		child.Env = append(child.Env, fmt.Sprint(launch.RankVariable, "=", rank), fmt.Sprint(launch.SizeVariable, "=", size), launch.RendezvousVariable+"="+rendezvous)
		child.Dir = filepath.Dir(rendezvous)
		require.NoError(t, child.Start())
		children = append(children, child)
	}
	for _, child := range children {
		outcomes = append(outcomes, child.Outcome(t))
	}
	files, err := filepath.Glob(filepath.Join(filepath.Dir(rendezvous), "out*"))
	require.NoError(t, err)
	for _, path := range files {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		outcomes = append(outcomes, testenv.Outcome{Stderr: filepath.Base(path), Stdout: string(text)})
	}
	return outcomes
}

func onlyRun(t *testing.T, text string) logs.Run {
	t.Helper()
	log, err := logs.Read(strings.NewReader(text))
	require.NoError(t, err)
	require.Len(t, log.Runs, 1)
	return log.Runs[0]
}

func finalFigures(t *testing.T, text string) map[string]float64 {
	t.Helper()
	figures, _ := onlyRun(t, text).Final()
	values := map[string]float64{}
	for _, f := range figures {
		values[f.Name] = f.Value
	}
	return values
}

type none = struct{}

var (
	spawn = cluster.NewAction("spawn", func(t *sched.Task, children int) (none, error) {
		for range children {
			t.Named("leaf").Apply(func(*sched.Task) { leaves.Inc() })
		}
		return none{}, nil
	})
	leaves = counters.Must(counters.NewCount("leaves", "", "Leaves."))

	burn = cluster.NewAction("burn", func(_ *sched.Task, d time.Duration) (time.Duration, error) { return testenv.Burn(d), nil })
	die  = cluster.NewAction("die", func(t *sched.Task, _ none) (none, error) {
		locality.From(t.Context()).Mesh.Abort(errors.New("it has died")) // so that no test waits for the failure time
		os.Exit(1)
		return none{}, nil
	})
)

func spawnEverywhere(t *sched.Task) error {
	for where := range cluster.Size(t.Context()) {
		spawn.Apply(t, where, 1000*(where+1))
	}
	return nil
}

func TestLocalityZeroPrintsExactCountsOfAll(t *testing.T) {
	t.Parallel()
	job := runJob(t, 3, spawnEverywhere, "--print-counters", "--print-counter=/parcels/count/*", "--timeline=out.json", "--list-counters",
		"--print-counter=/threads{locality#*/total/total}/count/cumulative@leaf", "--print-counter-reset=/user/leaves", "--print-counter-interval=5",
		"--print-counter-format=json", "--print-counter-destination=out.log")
	require.Len(t, job, 3+4)
	require.Zero(t, job[0].Status, job[0].Stderr)
	assert.Contains(t, job[0].Stdout, "/parcels/count/nats/sent\n")
	assert.Equal(t, []testenv.Outcome{{}, {}}, job[1:3], "the others are silent")
	assert.Equal(t, []string{"out.json", "out.locality-1.json", "out.locality-2.json", "out.log"}, []string{job[3].Stderr, job[4].Stderr, job[5].Stderr, job[6].Stderr})

	figures, sent, received := finalFigures(t, job[6].Stdout), 0.0, 0.0
	for locality := range 3 {
		at := fmt.Sprint("{locality#", locality, "/total")
		assert.EqualValues(t, 1000*(locality+1), figures["/threads"+at+"/total}/count/cumulative@leaf"])
		assert.EqualValues(t, 1000*(locality+1), figures["/user"+at+"}/leaves"], "the intervals add up")
		sent, received = sent+figures["/parcels"+at+"}/count/nats/sent"], received+figures["/parcels"+at+"}/count/nats/received"]
	}
	assert.GreaterOrEqual(t, sent, 2.0)
	assert.GreaterOrEqual(t, sent, received)
	assert.GreaterOrEqual(t, received, 2.0)
}

func TestEachLocalityCanPrintItsOwn(t *testing.T) {
	t.Parallel()
	job := runJob(t, 2, spawnEverywhere, "--print-counter=/user/leaves", "--print-counters-locally", "--print-counter-destination=out")
	require.Len(t, job, 2+2)
	for locality, file := range job[2:] {
		assert.Equal(t, fmt.Sprint("out.", locality), file.Stderr)
		assert.Equal(t, map[string]float64{fmt.Sprint("/user{locality#", locality, "/total}/leaves"): float64(1000 * (locality + 1))}, finalFigures(t, file.Stdout))
	}
}

func TestABadLocalityIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	job := runJob(t, 2, func(*sched.Task) error { panic("work") }, "--print-counter=/threads{locality#2/total}/idle-rate")
	assert.Equal(t, 2, job[0].Status)
	assert.Regexp(t, `^[^\n]*there is no such locality; the last is locality#1\n$`, job[0].Stderr)
	assert.NotZero(t, job[1].Status)
}

// readFromHere runs while locality 0's only worker is inside root.
var readFromHere = cluster.NewAction("read", func(t *sched.Task, _ none) (string, error) {
	before := cluster.Counters(t.Context())
	for range 20 {
		cluster.Counters(t.Context())
	}
	span := cluster.Counters(t.Context()).Since(before)
	var lines []string
	for _, name := range []string{"/threads{locality#0}/count/instantaneous/active", "/threads{locality#0}/count/cumulative", "/parcels{locality#0}/count/nats/sent"} {
		value, err := span.Value(name)
		if err != nil {
			return "", err
		}
		lines = append(lines, fmt.Sprint(value))
	}
	own, err := counters.Read().Select("/network/count/localities")
	return strings.Join(append(lines, own[0].Name), " "), err
})

func TestReadingNeedsNoWorkerAndChangesNoCount(t *testing.T) {
	t.Parallel()
	job := runJob(t, 2, func(root *sched.Task) error {
		reply := readFromHere.Async(root, 1, none{})
		for !reply.Ready() {
			testenv.Burn(time.Millisecond)
		}
		text, err := reply.Get(root.Context())
		fmt.Println(text)
		return err
	})
	assert.Regexp(t, `^1 0 [01] /network{locality#1/total}/count/localities\n$`, job[0].Stdout, job[0].Stderr) // the call itself may be counted late
}

func TestALostLocalityIsLeftOutOfThePrint(t *testing.T) {
	t.Parallel()
	job := runJob(t, 3, func(root *sched.Task) error {
		_, err := die.Call(root.Context(), 1, none{})
		if err == nil {
			return errors.New("it has survived")
		}
		return nil
	}, "--print-counters", "--explain")
	assert.Contains(t, job[0].Stdout, "{locality#2/total/total}/idle-rate")
	assert.NotContains(t, job[0].Stdout, "locality#1")
	assert.Contains(t, job[0].Stderr, "locality#1 was not read: locality 1 is lost")
	assert.Contains(t, job[0].Stderr, "cover 2 of the job's 3 localities")
}

// plant repeats a step until it has filled most of the run, however slow the start was.
func plant(step func(context.Context, time.Duration) error) func(*sched.Task) error {
	return func(root *sched.Task) error {
		uptime, err := cluster.Counters(root.Context()).Value("/arithmetics/max@/runtime/uptime")
		length := 200*time.Millisecond + 2*time.Duration(uptime*float64(time.Second))
		for start := time.Now(); err == nil && time.Since(start) < length; {
			err = step(root.Context(), length)
		}
		return err
	}
}

func TestPlantedCausesAreNamed(t *testing.T) {
	t.Parallel()
	for want, step := range map[string]func(context.Context, time.Duration) error{
		"uneven work between localities, most of it on locality#1": func(ctx context.Context, length time.Duration) error {
			_, err := burn.Call(ctx, 1, length)
			return err
		},
		"waiting for the network": func(ctx context.Context, _ time.Duration) error {
			_, err := burn.Call(ctx, 1, 0)
			return err
		},
	} {
		t.Run(strings.Fields(want)[0], func(t *testing.T) {
			t.Parallel()
			job := runJob(t, 2, plant(step), "--explain", "--print-counters")
			listed := `(?m)^\d\. ` + want + `: `
			assert.Regexp(t, listed, job[0].Stderr)
			assert.Empty(t, job[1].Stderr)
			assert.Regexp(t, listed, explain.Runs(explain.FromLog("", onlyRun(t, job[0].Stdout))).String(), "from the saved report")
		})
	}
}
