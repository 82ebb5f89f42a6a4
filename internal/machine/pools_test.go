package machine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestPoolsDivideTheMachine(t *testing.T) {
	io := func(threads int, bind string) Pool { return Pool{Name: "io", Threads: threads, Bind: bind} }
	for _, tc := range []struct {
		main  Request
		pools []Pool
		quota float64
		want  string // the default pool first; or a part of the error
	}{
		{pools: []Pool{io(0, "")}, want: "2 4 6 1 3 5 7 | 0"},
		{main: Request{Threads: 3}, pools: []Pool{io(0, "2")}, want: "0 4 6 | 2"},
		{main: Request{Procs: 4}, pools: []Pool{io(2, "")}, want: "4 6 | 0 2"},
		{main: Request{Procs: 64}, pools: []Pool{io(0, "0-5")}, want: "6 7 | 0 1 2 3 4 5"},
		{main: Request{Threads: PerCore}, pools: []Pool{{Name: "io", BindTo: "core"}}, want: "2 4 6 | 0-1"},
		{main: Request{Bind: "0-3"}, pools: []Pool{io(PerCPU, "")}, want: "0 1 2 3 | 4 6 5 7"},
		{main: Request{Threads: 1}, pools: []Pool{io(1, ""), {Name: "gpu", Bind: "0"}}, want: "4 | 2 | 0"},
		{main: Request{Threads: 3}, pools: []Pool{io(0, "0-5")}, want: "6-7 6-7 6-7 | 0 1 2 3 4 5"},
		{main: Request{Threads: 1}, pools: []Pool{io(0, "0-5"), {Name: "gpu", Threads: 2}}, want: "6 | 0 1 2 3 4 5 | 6-7 6-7"},
		{main: Request{Bind: "none"}, pools: []Pool{io(0, "0-7")}, want: "the binding is none | 0 1 2 3 4 5 6 7"},
		{pools: []Pool{io(8, "")}, want: "0 | there are too few CPUs to give it its own; of the allowed CPUs, 0-7, that leaves 0-7, and the default pool needs one"},
		{pools: []Pool{io(0, "7")}, quota: 3, want: "0-6 0-6 | 7"},

		{pools: []Pool{io(0, "9")}, want: "!pool io: cannot bind the workers: CPU 9 is outside the process's mask; the allowed CPUs are 0-7"},
		{main: Request{Bind: "0-3"}, pools: []Pool{io(0, "3-4")}, want: "!pool io: CPU 3 belongs to pool default; of the allowed CPUs, 0-7, that leaves 4-7"},
		{pools: []Pool{io(0, "0-7")}, want: "!pool default: the named pools leave it none of the allowed CPUs, which are 0-7"},
		{pools: []Pool{io(8, "compact")}, want: "!pool io: there are too few CPUs"},
		{pools: []Pool{io(MaxWorkers, "none")}, want: "!4097 workers in all"},
	} {
		m := machine(2, 2, 2, true)
		m.Quota, tc.main.Pools = tc.quota, tc.pools
		p, err := Make(tc.main, m, Neighbours{})
		if refusal, refused := strings.CutPrefix(tc.want, "!"); refused {
			assert.ErrorContains(t, err, refusal)
			continue
		}
		require.NoError(t, err, tc.want)
		var got []string
		for _, pool := range p.All() {
			got = append(got, masks(pool))
		}
		assert.Equal(t, tc.want, strings.Join(got, " | "))
	}
}

func TestNoPoolRunsOnTheCPUsOfANamedOne(t *testing.T) {
	binds := rapid.SampledFrom([]string{"", "", "auto", "none", "scatter", "compact", "0", "1,3", "thread:all=core:1"})
	units := rapid.SampledFrom([]string{"", "", "core", "l3"})
	rapid.Check(t, func(t *rapid.T) {
		m := machine(rapid.IntRange(1, 2).Draw(t, "packages"), rapid.IntRange(1, 4).Draw(t, "cores"), rapid.IntRange(1, 2).Draw(t, "threads"), true)
		m.Quota = float64(rapid.IntRange(0, 8).Draw(t, "quota"))
		threads := rapid.IntRange(PerCPU, 4)
		r := Request{Threads: threads.Draw(t, "workers"), Bind: binds.Draw(t, "bind"), BindTo: units.Draw(t, "unit"), Procs: rapid.IntRange(1, 20).Draw(t, "procs")}
		for i := range rapid.IntRange(1, 3).Draw(t, "pools") {
			r.Pools = append(r.Pools, Pool{fmt.Sprint("p", i), threads.Draw(t, "workers"), binds.Draw(t, "bind"), units.Draw(t, "unit")})
		}
		p, err := Make(r, m, Neighbours{})
		if err != nil {
			require.ErrorAs(t, err, new(*PoolError))
			return
		}
		for _, pool := range p.All() {
			require.Positive(t, pool.Workers)
			require.True(t, pool.Unpinned != nil && pool.Masks == nil || pool.Unpinned == nil && len(pool.Masks) == pool.Workers)
			for _, owner := range p.Pools {
				if owner == pool || owner.homes == nil {
					continue
				}
				require.False(t, slices.ContainsFunc(pool.cpus(), func(cpu int) bool { return slices.Contains(owner.cpus(), cpu) }))
				require.True(t, pool.Masks != nil || strings.Contains(strings.Join(pool.remarks, ""), "unpinned"))
			}
		}
	})
}

func TestTheReportNamesEachPoolAndWarns(t *testing.T) {
	p := plan(t, Request{Procs: 1, Bind: "0", Pools: []Pool{{Name: "io"}}}, machine(1, 1, 2, true))
	lines, remarks := p.ReportAll(func(pool, worker int) ([]int, error) { return p.All()[pool].Masks[worker], nil })
	assert.Equal(t, "pool#default/worker-thread#0: CPU 0\npool#io/worker-thread#0: CPU 1\n", lines)
	require.Len(t, remarks, 2)
	assert.Contains(t, remarks[0], "2 workers, but Go runs only GOMAXPROCS=1")
	assert.Equal(t, "pool io: warning: CPU 1 shares a core with pool default", remarks[1])
}

func TestAQuotaOrTooFewCPUsMakeAPlanTight(t *testing.T) {
	m := machine(1, 4, 1, true)
	assert.False(t, plan(t, Request{}, m).Tight)
	assert.True(t, plan(t, Request{Threads: 5}, m).Tight)
	assert.True(t, plan(t, Request{Threads: 2, Bind: "1"}, m).Tight)
	m.Quota = 3
	assert.True(t, plan(t, Request{}, m).Tight)
}
