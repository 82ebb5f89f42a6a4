package counters_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
)

func TestInstancesExpand(t *testing.T) {
	const (
		tasks = "/threads/count/cumulative"
		w0    = "/pool#default/worker-thread#0"
		w1    = "/pool#default/worker-thread#1"
		other = "/pool#runtime-6/worker-thread#0"
	)
	s := snapshotOf(twoPools())
	for _, tc := range []struct {
		typ, typed string
		printed    []string
	}{
		{tasks, "", []string{"/total", w0, w1, other}},
		{tasks, "/total", []string{"/total/total", w0, w1, other}},
		{tasks, "/total/total", []string{"/total/total"}},
		{tasks, "/pool#default", []string{"/pool#default/total", w0, w1}},
		{tasks, "/pool#*", []string{"/pool#default/total", w0, w1, "/pool#runtime-6/total", other}},
		{tasks, "/pool#*/total", []string{"/pool#default/total", "/pool#runtime-6/total"}},
		{tasks, "/pool#default/worker-thread#*", []string{w0, w1}},
		{tasks, "/pool#*/worker-thread#0", []string{w0, other}},
		{tasks, "/pool#*/worker-thread#1", []string{w1}},
		{tasks, "/worker-thread#*", []string{w0, w1, other}},
		{tasks, "/worker-thread#2", []string{other}},
		{tasks, "/worker-thread#2/total", []string{"/worker-thread#2/total"}},
		{tasks, "/external/total", []string{"/external/total"}},
		{"/threadqueue/length", "/total", []string{"/total/total", w0, w1, other, "/external/total"}},
		{"/threads/bind/cpu", "/total", []string{w0, w1, other}},
		{"/scheduler/utilization/instantaneous", "/total", []string{"/total"}},
		{"/scheduler/utilization/instantaneous", "/pool#*", []string{"/pool#default/total", "/pool#runtime-6/total"}},
		{"/runtime/uptime", "/total", []string{"/total"}},
		{"/locks/time/hold@queue", "/total", []string{"/total/total"}},
		{"/locks/time/wait@cache", "/total", []string{"/total/total", w0, w1, other}},
	} {
		var want []string
		for _, instance := range tc.printed {
			want = append(want, at(instance, tc.typ))
		}
		assert.Equal(t, want, names(selected(t, s, at(tc.typed, tc.typ))), at(tc.typed, tc.typ))
	}
}

func TestWildcards(t *testing.T) {
	s := snapshotOf(twoWorkers())
	for pattern, want := range map[string][]string{
		"/threads{locality#*/total/total}/count/instantaneous/[ap]*": {
			"/threads{locality#0/total/total}/count/instantaneous/active",
			"/threads{locality#0/total/total}/count/instantaneous/all",
			"/threads{locality#0/total/total}/count/instantaneous/pending",
		},
		"/threads{locality#0/worker-thread#1}/idle-rat?": {"/threads{locality#0/pool#default/worker-thread#1}/idle-rate"},
		"/counters/r*{*}/u*":                             {"/runtime{locality#0/total}/uptime"},
		"/*{locality#0/worker-thread#0/total}@cache": {
			"/locks{locality#0/worker-thread#0/total}/time/idle-caused@cache",
			"/locks{locality#0/worker-thread#0/total}/time/wait@cache",
		},
		"/locks/time/hold@*":       {"/locks{locality#0/total}/time/hold@cache", "/locks{locality#0/total}/time/hold@queue"},
		"/locks/time/hold@q*e*e":   {"/locks{locality#0/total}/time/hold@queue"},
		"/locks/time/hold@que*eu":  nil,
		"/locks/time/hold@que*eue": nil,
		"/locks/time/hold@queu?":   nil,
	} {
		assert.Equal(t, want, names(selected(t, s, pattern)), pattern)
	}
}

func TestEachCounterAppearsOnce(t *testing.T) {
	samples := selected(t, snapshotOf(twoWorkers()),
		"/threads{locality#0/worker-thread#1/total}/idle-rate", "/threads/idle-rate", "/threads{locality#0/total}/idle-r*")
	assert.Equal(t, []string{
		"/threads{locality#0/worker-thread#1/total}/idle-rate",
		"/threads{locality#0/total}/idle-rate",
		"/threads{locality#0/pool#default/worker-thread#0}/idle-rate",
	}, names(samples))
}

func TestBadNamesAreRefusedWithTheCure(t *testing.T) {
	s := snapshotOf(twoWorkers())
	for _, tc := range []struct{ name, want string }{
		{"", "a name begins with /"},
		{"idle-rate", "the nearest type is /threads/idle-rate"},
		{"/threads/idel-rate", "no such type; the nearest is /threads/idle-rate"},
		{"tally", "the name of a lock or task follows an @"},
		{"/locks", "/locks/* selects those below it"},
		{"/mutex/time/wait", "the nearest is /locks/time/wait"},
		{"/threads/nope*", "no such type"},
		{"/threads/[", "malformed pattern"},
		{"/threads/idle-rate\n", `"/threads/idle-rate\n"`},
		{"/threads/idle-rate@x", "takes nothing after @; only /locks, /waits, /span, /classes, /threads/count/{cumulative,cumulative-phases,cancelled} and "},
		{"/threads/count/inlined@*", "/threads/time/{cumulative,average,average-phase,p50,p90,p99,p99.9,max} do"},
		{"/locks/time/wait@", "nothing follows the @"},
		{"/threads{locality#0/idle-rate", "not closed"},
		{"/threads/time{locality#0}/overall", "out of place"},
		{"/threads{locality#0}idle-rate", "out of place"},
		{"/runtime{locality#0}/uptime,/runtime{locality#0}/uptime", "give each name separately"},
		{"/threads{node#0/total/total}/idle-rate", "the nearest form is {locality#0/total/total}"},
		{"/threads{locality#0/worker#0}/idle-rate", "the nearest form is {locality#0/worker-thread#0}"},
		{"/threads{locality#0/pool#default/banana#1}/idle-rate", "the instance is malformed"},
		{"/threads{locality#1}/idle-rate", "no such locality"},
		{"/threads{locality#0/pool#main}/idle-rate", "the nearest is pool#default"},
		{"/threads{locality#0/worker-thread#2}/idle-rate", "the last is worker-thread#1"},
		{"/threads{locality#0/worker-thread#99999999999999999999}/idle-rate", "no such worker"},
		{"/threads{locality#0/external/total}/idle-rate", "covers the workers only"},
		{"/threads{locality#0/total/total}/bind/cpu", "has no total"},
		{"/locks{locality#0/worker-thread#0}/time/hold@queue", "not kept per pool or per worker"},
		{"/scheduler{locality#0/worker-thread#0}/utilization/instantaneous", "not per worker"},
		{"/statistics{/threadqueue/len}/max@10", "the nearest is /threadqueue/length"},
		{"/threads/wait-time/staged", "no meaning here (a queued task needs no stack, so none is staged); the nearest is /threads/wait-time/pending"},
		{"/locks/time/wait@" + strings.Repeat("x", 1<<16), "a name may have 65536"},
	} {
		samples, err := s.Select("/runtime/uptime", tc.name)
		require.ErrorIs(t, err, counters.ErrUnknown, tc.want)
		assert.NotErrorIs(t, err, counters.ErrUnavailable)
		assert.ErrorContains(t, err, tc.want)
		assert.NotContains(t, err.Error(), "\n")
		assert.Less(t, len(err.Error()), 300)
		assert.Empty(t, samples)

		_, err = s.Value(tc.name)
		assert.ErrorContains(t, err, tc.want)
	}
}

func TestValueWantsOneNumber(t *testing.T) {
	s := snapshotOf(twoPools())
	for _, name := range []string{"/threads/count/cumulative", at("", "/threads/count/cumulative"), at("/total", "/threads/count/cumulative")} {
		assert.Equal(t, 1040.0, value(t, s, name), name)
	}
	for name, want := range map[string]string{
		"/threads{locality#0/worker-thread#*}/idle-rate": "selects 3 counters",
		"/threads{locality#0/pool#*}/idle-rate":          "selects 2 counters",
		"/threads/count/cumulative*":                     "selects 2 counters",
		"/locks/time/wait@*":                             "such as /locks{locality#0/total}/time/wait@cache",
		"/threads/bind/cpu":                              "has no total",
	} {
		_, err := s.Value(name)
		assert.ErrorContains(t, err, want, name)
	}
}

func TestMissingLockIsAnErrorOnlyForValue(t *testing.T) {
	for want, s := range map[string]*counters.Snapshot{
		"the nearest is @queue": snapshotOf(twoWorkers()),
		"nor of any other name": {},
	} {
		assert.Empty(t, selected(t, s, "/locks/time/wait@qeue"))
		_, err := s.Value("/locks/time/wait@qeue")
		require.ErrorIs(t, err, counters.ErrUnknown)
		assert.ErrorContains(t, err, want)
	}
}

func TestUnpinnedFiguresAreAbsentNotZero(t *testing.T) {
	p := twoWorkers()
	p.Pools[0].Workers[1].Unpinned = "the sandbox refused"
	s := snapshotOf(p)
	for _, typ := range []string{"/threads/time/cpu-user", "/threads/time/cpu-system", "/threads/bind/cpu"} {
		samples, err := s.Select(typ)
		require.ErrorIs(t, err, counters.ErrUnavailable)
		assert.NotErrorIs(t, err, counters.ErrUnknown)
		assert.ErrorContains(t, err, "worker 1 of pool default is not pinned: the sandbox refused")
		assert.Equal(t, []string{at("/pool#default/worker-thread#0", typ)}, names(samples))

		_, err = s.Value(at("/worker-thread#1", typ))
		assert.ErrorIs(t, err, counters.ErrUnavailable)
	}
	_, err := s.Value("/threads/time/cpu-user")
	assert.ErrorIs(t, err, counters.ErrUnavailable, "a total that lacks a part")

	assert.Equal(t,
		[]string{"/threads{locality#0/total/total}/time/cumulative", "/threads{locality#0/total/total}/time/cumulative-overhead"},
		names(selected(t, s, "/threads{locality#0/total/total}/time/c*")))
	_, err = s.Select("/threads{locality#0/total/total}/time/cpu-*")
	assert.ErrorIs(t, err, counters.ErrUnavailable, "a wildcard with nothing left")
}

func TestLocksNeedNoRuntime(t *testing.T) {
	s := snapshotOf(&reading.Process{Locks: twoWorkers().Locks})
	assert.Equal(t,
		[]string{"/locks{locality#0/total}/time/wait@queue", "/locks{locality#0/external/total}/time/wait@queue"},
		names(selected(t, s, "/locks/time/wait@queue")))
	assert.Equal(t, 3733.0, value(t, s, "/locks{locality#0/external/total}/time/wait@queue"))

	for _, name := range []string{
		"/threads/idle-rate", "/threads/count/cumulative", "/threads/bind/cpu", "/threads/*", "/threadqueue/length",
		"/scheduler/utilization/instantaneous", "/threads{locality#0/worker-thread#0}/idle-rate",
	} {
		samples, err := s.Select(name)
		assert.ErrorIs(t, err, counters.ErrUnavailable, name)
		assert.Empty(t, samples, name)
	}
	for _, name := range names(selected(t, s, "/*")) {
		assert.Regexp(t, `^/(locks|waits|runtime)\{`, name)
	}
}

// checkAnyName holds for every text: a one-line refusal, or samples whose
// printed names lead back to them.
func checkAnyName(t require.TestingT, s *counters.Snapshot, name string) {
	samples, err := s.Select(name)
	if err != nil && !errors.Is(err, counters.ErrUnavailable) {
		require.ErrorIs(t, err, counters.ErrUnknown)
		require.NotContains(t, err.Error(), "\n")
	}
	for _, sample := range samples {
		again, err := s.Value(sample.Name)
		require.NoError(t, err)
		require.Equal(t, sample.Value, again, sample.Name)
	}
}

func TestNamesFromPiecesOfTheGrammar(t *testing.T) {
	s := snapshotOf(withNames())
	pieces := [][]string{
		{"/threads", "/locks", "/waits", "/s*", "/runtime", "/counters/threadqueue", ""},
		{"{locality#0", "{locality#*", "{locality#00", "{*"},
		{"", "/total", "/pool#*", "/pool#default", "/pool#runtime-6", "/external", "/worker-thread#2", "/worker-thread#*"},
		{"", "/total", "/worker-thread#*", "/worker-thread#01"},
		{"}"},
		{"/count/*", "/*/wait", "/*t[hye]", "/bind/cpu", "/u*"},
		{"", "@*", "@queue", "@parse", `@\`},
	}
	rapid.Check(t, func(t *rapid.T) {
		var name strings.Builder
		for _, choices := range pieces {
			name.WriteString(rapid.SampledFrom(choices).Draw(t, "piece"))
		}
		checkAnyName(t, s, name.String())
	})
}

func FuzzSelect(f *testing.F) {
	s := snapshotOf(withNames())
	for _, seed := range []string{"/*/wait@*", `/locks{locality#*/pool#*/worker-thread#0}/time/[a-w]*@\x71ue*`, "/threads{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) { checkAnyName(t, s, name) })
}
