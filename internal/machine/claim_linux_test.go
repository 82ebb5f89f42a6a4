package machine

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func newLockFile(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "locks")
	require.NoError(t, os.WriteFile(file, nil, 0o400))
	return file
}

// startProgram does what claim does in another process. The locks belong to an
// open file, so the kernel treats it as one.
func startProgram(t *testing.T, file string, workers int) (cpus string, end func()) {
	m := machine(1, 4, 2, true)
	locks := openLocks(file, m.CPUs)
	p, err := Make(Request{Threads: workers}, m, Neighbours{Everyone: locks.workers(m.CPUs)})
	assert.NoError(t, err)
	locks.take(p.homes)
	return homes(p), locks.close
}

func homes(p *Plan) string {
	var ids []string
	for _, home := range p.homes {
		ids = append(ids, strconv.Itoa(home.ID))
	}
	return strings.Join(ids, " ")
}

func TestProgramsTakeTheLeastUsedCPUs(t *testing.T) {
	file := newLockFile(t)
	first, endFirst := startProgram(t, file, 2)
	assert.Equal(t, "0 2", first)
	for _, want := range []string{"4 6", "1 3 5", "7 0 2", "4 6"} {
		got, end := startProgram(t, file, len(strings.Fields(want)))
		defer end()
		assert.Equal(t, want, got)
	}
	endFirst()
	got, end := startProgram(t, file, 2)
	defer end()
	assert.Equal(t, "0 2", got)
}

// The neighbours will end, and workers do not move.
func TestNeighboursNeverDriveTwoWorkersOntoOneCPU(t *testing.T) {
	for _, neighbours := range []int{1, 5} {
		p, err := Make(Request{Threads: 2}, machine(1, 2, 1, true), Neighbours{Everyone: map[int]int{1: neighbours}})
		require.NoError(t, err)
		assert.Equal(t, "0 1", homes(p))
	}
}

func TestAWorkerMayLeaveACPUThatAnotherProgramHas(t *testing.T) {
	others := Neighbours{Everyone: map[int]int{0: 1, 1: 1, 2: 1}}
	for _, c := range []struct {
		request       Request
		others        Neighbours
		masks, remark string
	}{
		{Request{Threads: 1}, others, "3", ""},
		{Request{Threads: 3}, others, "3 0-3 0-3", "may move: 1-2"},
		{Request{Threads: 2}, Neighbours{others.Everyone, map[int]int{0: 1}}, "3 1-3", "may move: 1"},
		{Request{Threads: 2, BindTo: "hwthread"}, others, "3 0", ""},
		{Request{Threads: 2, Bind: "balanced"}, others, "0 1", ""},
		{Request{Threads: 2, Pools: []Pool{{Name: "io"}}}, others, "0 1", ""},
	} {
		p, err := Make(c.request, machine(1, 4, 1, true), c.others)
		require.NoError(t, err)
		assert.Equal(t, c.masks, masks(p), "%+v", c.request)
		_, remarks := p.ReportAll(func(pool, worker int) ([]int, error) { return p.All()[pool].Masks[worker], nil })
		if c.remark == "" {
			assert.Empty(t, remarks, "%+v", c.request)
		} else {
			assert.Contains(t, strings.Join(remarks, "\n"), c.remark)
		}
	}
}

func TestProgramsThatStartTogetherDoNotCollide(t *testing.T) {
	file, cpus, ends := newLockFile(t), make([]string, 2), make([]func(), 2)
	var started sync.WaitGroup
	for i := range cpus {
		started.Go(func() { cpus[i], ends[i] = startProgram(t, file, 2) })
	}
	started.Wait()
	for _, end := range ends {
		end()
	}
	slices.Sort(cpus)
	assert.Equal(t, []string{"0 2", "4 6"}, cpus)
}

func TestALaterRuntimeIsPinnedOnlyToFreeCPUs(t *testing.T) {
	for _, file := range []string{newLockFile(t), filepath.Join(t.TempDir(), "missing")} {
		start := func(r Request, want string) func() {
			p, release, err := claim(r, machine(1, 4, 1, true), file)
			require.NoError(t, err)
			assert.Equal(t, want, masks(p))
			return release
		}
		first, second := start(Request{Bind: "0,2"}, "0 2"), start(Request{Threads: 1}, "1")
		start(Request{Threads: 2}, "another runtime of this process has pinned workers to 3 of the 4 CPUs")()
		first()
		start(Request{Threads: 2}, "0 2")()
		second()
	}
}

func TestAnyNumberOfLocksTakesFewQueries(t *testing.T) {
	file := newLockFile(t)
	other, err := os.Open(file)
	require.NoError(t, err)
	defer other.Close()
	lock := func(at int64) {
		require.NoError(t, unix.FcntlFlock(other.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: 1}))
	}
	placed := func() string {
		p, release, err := claim(Request{Threads: 2}, machine(1, 8, 1, true), file)
		require.NoError(t, err)
		defer release()
		return masks(p)
	}
	for at := range int64(1000) {
		lock(8 + 2*at)
	}
	assert.Equal(t, "0 1", placed(), "those are not on our CPUs")
	for at := range int64(4 * mostClaims) {
		lock(at/4*MaxCPUs + at%4*2)
	}
	assert.Equal(t, "0-7 0-7", placed(), "the scan ends before it learns that the odd CPUs are free")
}
