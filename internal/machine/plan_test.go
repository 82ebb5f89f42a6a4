package machine

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// machine has a node and an L3 for each package. Siblings are N and N+1, or else
// as far apart as there are cores.
func machine(packages, coresEach, threads int, adjacent bool) *Machine {
	m, cores := &Machine{}, packages*coresEach
	for core := range cores {
		for thread := range threads {
			id, pack := thread*cores+core, core/coresEach
			if adjacent {
				id = core*threads + thread
			}
			m.CPUs = append(m.CPUs, CPU{ID: id, Core: core, L3: pack, Node: pack, Package: pack})
		}
	}
	return m
}

func masks(p *Plan) string {
	if p.Unpinned != nil {
		return p.Unpinned.Error()
	}
	var lists []string
	for _, mask := range p.Masks {
		lists = append(lists, FormatList(mask))
	}
	return strings.Join(lists, " ")
}

func plan(t require.TestingT, r Request, m *Machine) *Plan {
	p, err := Make(r, m, Neighbours{})
	require.NoError(t, err)
	return p
}

func TestFourWorkersGetFourCoresInBothNumberings(t *testing.T) {
	assert.Equal(t, "0 2 4 6", masks(plan(t, Request{Threads: 4}, machine(1, 4, 2, true))))
	assert.Equal(t, "0 1 2 3", masks(plan(t, Request{Threads: 4}, machine(1, 4, 2, false))))
}

func TestBindings(t *testing.T) {
	for _, tc := range []struct {
		threads          int
		bind, unit, want string
	}{
		{6, "auto", "", "0 2 4 6 1 3"},
		{6, "balanced", "", "0 1 2 3 4 6"},
		{3, "compact", "", "0 1 2"},
		{6, "scatter", "", "0 4 2 6 1 5"},
		{2, "numa-balanced", "", "0 4"},
		{6, "numa-balanced", "", "0 1 2 4 5 6"},
		{10, "compact", "", "0 1 2 3 4 5 6 7 0 1"},
		{9, "auto", "", "there are more workers (9) than CPUs (8)"},
		{2, "none", "core", "the binding is none"},
		{PerCore, "", "core", "0-1 2-3 4-5 6-7"},
		{PerCPU, "compact", "", "0 1 2 3 4 5 6 7"},
		{3, "", "l3", "0-3 0-3 4-7"},
		{2, "scatter", "numa", "0-3 4-7"},
		{0, "7,2-3", "", "7 2 3"},
		{3, "7,2", "", "7 2 7"},
		{1, "7,2", "", "7"},
		{0, "thread:0-3=core:0-3.pu:0", "", "0 2 4 6"},
		{0, "t:0-1=c:0-1", "", "0-1 2-3"},
		{0, "thread:1=core:0pu:1;thread:0=socket:1.core:1.pu:0", "", "6 1"},
		{0, "thread:0-1=numanode:all.core:all.pu:1", "", "1,3 5,7"},
		{3, "thread:all=socket:1", "", "4-7 4-7 4-7"},
		{0, "thread:0=pu:1,6", "", "1,6"},
	} {
		assert.Equal(t, tc.want, masks(plan(t, Request{Threads: tc.threads, Bind: tc.bind, BindTo: tc.unit}, machine(2, 2, 2, true))), tc)
	}
}

func TestMistakes(t *testing.T) {
	for bind, want := range map[string]string{
		"0,9":                             "CPU 9 is outside the process's mask; the allowed CPUs are 0-7",
		"3-1":                             "nor a rising range",
		"0,":                              "is not a number",
		"0-8191,0":                        "more than 8192 numbers",
		"tight":                           `unknown binding "tight"`,
		"thread:0-1":                      "is not of the form",
		"thread:0-1=pu:0.core:0":          `"core" is out of place`,
		"thread:0-1=core:3-4":             "there is no core 4: the last is 3 among the allowed CPUs 0-7",
		"thread:0-1=core:0-2":             "2 threads cannot be paired with 3 places",
		"thread:0=core:0":                 "thread 1 is not mapped",
		"thread:0-2=core:0":               "thread 2 is mapped, but the last worker is 1",
		"thread:all=core:0;thread:1=pu:0": "thread 1 is mapped twice",
	} {
		_, err := Make(Request{Threads: 2, Bind: bind}, machine(2, 2, 2, true), Neighbours{})
		assert.ErrorContains(t, err, want, bind)
	}
	_, err := Make(Request{BindTo: "die"}, machine(1, 1, 1, true), Neighbours{})
	assert.ErrorContains(t, err, `unknown unit "die"`)
}

func TestFastCoresThenSlowOnesThenSiblings(t *testing.T) {
	m := machine(1, 3, 2, true)
	m.CPUs[0].Kind, m.CPUs[1].Kind = 1, 1
	assert.Equal(t, "2 4 0 3 5 1", masks(plan(t, Request{}, m)))
}

func TestAQuotaLowersOnlyTheDefault(t *testing.T) {
	m := machine(1, 8, 1, true)
	m.Quota = 6.5
	assert.Equal(t, "0 1 2 3 4 5 6", masks(plan(t, Request{Procs: 8}, m)))
	assert.Equal(t, 3, plan(t, Request{Procs: 3}, m).Workers)
	assert.Equal(t, 8, plan(t, Request{Procs: 8, ProcsGiven: true}, m).Workers)
	assert.Equal(t, 8, plan(t, Request{Threads: PerCPU}, m).Workers)
	m.Quota = 2
	assert.Contains(t, masks(plan(t, Request{}, m)), "a quota of 2 is far below the 8 CPUs")
	assert.Equal(t, "0 1", masks(plan(t, Request{Bind: "balanced"}, m)))
}

func TestCirclesGrowOutwards(t *testing.T) {
	assert.Empty(t, plan(t, Request{}, machine(1, 8, 1, true)).Circles())
	assert.Empty(t, plan(t, Request{Bind: "none"}, machine(2, 2, 2, true)).Circles())
	assert.Equal(t, [][]int{{0, 1}, {2, 3}, {4, 5}, {0, 1, 2, 3}}, plan(t, Request{Threads: 6, Bind: "compact"}, machine(2, 2, 2, true)).Circles())
}

func TestNoCoreIsSharedWhileAnotherIsFree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 4)
		m := machine(size.Draw(t, "packages"), size.Draw(t, "cores"), size.Draw(t, "threads"), rapid.Bool().Draw(t, "adjacent"))
		m.CPUs = slices.DeleteFunc(m.CPUs, func(c CPU) bool { return c.ID > 0 && size.Draw(t, "kept") == 1 })
		r := Request{
			Threads: rapid.IntRange(1, len(m.CPUs)).Draw(t, "workers"),
			Bind:    rapid.SampledFrom([]string{"auto", "balanced", "scatter", "numa-balanced"}).Draw(t, "bind"),
		}
		homes := plan(t, r, m).homes
		require.Subset(t, m.CPUs, homes)
		require.Len(t, Split(homes, ByThread), r.Threads)
		require.Len(t, Split(homes, ByCore), min(r.Threads, len(Split(m.CPUs, ByCore))))
	})
}

func TestAnyBindingGivesAPlanOrAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bind := rapid.StringMatching(`(t:(all|[0-2](-[0-3])?)=([snpc]:(all|[0-2]([-,][0-4])?)\.?){0,3};?){1,2}`).Draw(t, "bind")
		if p, err := Make(Request{Bind: bind}, machine(2, 2, 2, true), Neighbours{}); err == nil {
			require.Len(t, p.Masks, p.Workers)
			require.False(t, slices.ContainsFunc(p.Masks, func(mask []int) bool { return len(mask) == 0 }))
		}
	})
}
