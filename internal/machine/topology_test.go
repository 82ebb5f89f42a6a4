package machine

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const snapshots = "../../../shared/data/topology/"

func need(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI needs %s", what)
		t.Skip("needs", what)
	}
}

type tree fstest.MapFS

func (f tree) put(name string, value any) tree {
	f[name] = &fstest.MapFile{Data: fmt.Appendln(nil, value)}
	return f
}

func (f tree) read() *Machine { return Read(fstest.MapFS(f), nil) }

func unpack(t *testing.T, name string) tree {
	file, err := os.Open(snapshots + name + ".tar.gz")
	need(t, "../shared/data/topology", err)
	defer file.Close()
	plain, err := gzip.NewReader(file)
	require.NoError(t, err)
	files := tree{}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		data, err := io.ReadAll(archive)
		require.NoError(t, err)
		files[strings.TrimPrefix(header.Name, "./")] = &fstest.MapFile{Data: data}
	}
}

// groups returns the sets of CPUs of a level, whatever their numbers.
func groups(cpus []CPU, level Level) (lists []string) {
	for _, group := range Split(cpus, level) {
		if level(group[0]) != None {
			lists = append(lists, FormatList(IDs(group)))
		}
	}
	slices.Sort(lists)
	return lists
}

func TestRealMachinesAgreeWithHwloc(t *testing.T) {
	fast := map[string]string{"intel-hybrid": "0-11"}
	for _, name := range strings.Fields(`intel-2s-smt2 intel-hybrid intel-offline-cpu0 intel-4s-maskonly
		amd-epyc-7451 amd-cgroup1 amd-cgroup2 arm-gb10 power9-smt4`) {
		t.Run(name, func(t *testing.T) {
			files := unpack(t, name)
			table, err := os.ReadFile(snapshots + name + ".expected.tsv")
			require.NoError(t, err)
			var want []CPU
			for _, row := range slices.Collect(strings.Lines(string(table)))[1:] {
				var c CPU
				_, err := fmt.Sscan(row, &c.ID, &c.Core, &c.L3, &c.Node, &c.Package)
				require.NoError(t, err)
				want = append(want, c)
			}
			m := files.read()
			require.Empty(t, m.Note)
			for _, level := range []Level{ByThread, ByCore, ByL3, ByPackage} {
				assert.Equal(t, groups(want, level), groups(m.CPUs, level))
			}
			var fastest []CPU
			for _, c := range m.CPUs {
				assert.True(t, slices.ContainsFunc(want, func(w CPU) bool { return w.ID == c.ID && w.Node == c.Node }), "node of %v", c)
				if c.Kind == 0 {
					fastest = append(fastest, c)
				}
			}
			if name == "arm-gb10" { // judged by its own capacities
				fast[name] = FormatList(slices.DeleteFunc(IDs(want), func(id int) bool {
					capacity, _ := strconv.Atoi(strings.TrimSpace(string(files[dirOf(id)+"cpu_capacity"].Data)))
					return capacity < 900
				}))
			}
			if fast[name] == "" {
				fast[name] = FormatList(IDs(want))
			}
			assert.Equal(t, fast[name], FormatList(IDs(fastest)))
		})
	}
}

// A shape says, for each CPU, which core, L3, node and package holds it.
type shape struct {
	cpus                 int
	core, l3, node, pack func(id int) int
}

func per(n int) func(int) int { return func(id int) int { return id / n } }

// files makes the sysfs of a shape, with masks only and every core_id -1.
func (s shape) files() tree {
	mask := func(level func(int) int, id int) string {
		var bits uint64
		for other := range s.cpus {
			if level(other) == level(id) {
				bits |= 1 << other
			}
		}
		return fmt.Sprintf("%08x,%08x", bits>>32, uint32(bits))
	}
	f := tree{}.put(cpuDir+"online", fmt.Sprint("0-", s.cpus-1)).put("proc/cpuinfo", "")
	for id := range s.cpus {
		dir, cache := dirOf(id)+"topology/", dirOf(id)+"cache/index0/"
		f.put(dir+"core_id", -1).put(dir+"thread_siblings", mask(s.core, id))
		f.put(dir+"physical_package_id", s.pack(id)).put(dir+"core_siblings", mask(s.pack, id))
		f.put(cache+"level", 3).put(cache+"type", "Unified").put(cache+"size", "8192K").put(cache+"shared_cpu_map", mask(s.l3, id))
		f.put(fmt.Sprintf("%snode%d/cpumap", nodeDir, s.node(id)), mask(s.node, id))
	}
	return f
}

var small = shape{8, per(2), per(4), per(8), per(8)}

func TestSyntheticMachinesAgreeWithHwloc(t *testing.T) {
	_, err := exec.LookPath("hwloc-calc")
	need(t, "hwloc-calc", err)
	for name, files := range map[string]tree{
		"eight threads a core":   shape{64, per(8), per(16), per(32), per(32)}.files(),
		"siblings far apart":     shape{8, func(id int) int { return id % 4 }, per(8), per(8), per(8)}.files(),
		"a node of two packages": shape{16, per(2), per(4), per(8), per(4)}.files(),
		"an L3 of two nodes":     shape{16, per(2), per(8), per(4), per(8)}.files(),
		"a prefixed cpuset": small.files().put("proc/self/cpuset", "/job").put("cg/job/cpuset.cpus", "1-4").put("cg/job/cpuset.mems", 0).
			put("cg/job/cpuset.effective_cpus", "1-4").put("proc/mounts", "cgroup /cg cgroup rw,cpuset 0 0"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, fstest.MapFS(files)))
			calc := func(args ...string) string {
				command := exec.CommandContext(t.Context(), "hwloc-calc", args...)
				command.Env = append(os.Environ(), "HWLOC_FSROOT="+dir, "HWLOC_COMPONENTS=linux,stop")
				out, err := command.Output()
				require.NoError(t, err)
				return strings.TrimSpace(string(out))
			}
			m := Read(os.DirFS(dir), nil)
			require.Empty(t, m.Note)
			for object, level := range map[string]Level{"core": ByCore, "l3cache": ByL3, "numa": ByNode, "package": ByPackage} {
				var want []string
				for index := range strings.SplitSeq(calc("-I", object, "all"), ",") {
					ids, err := ParseList(calc("--po", "-I", "pu", object+":"+index))
					require.NoError(t, err)
					slices.Sort(ids)
					want = append(want, FormatList(ids))
				}
				assert.ElementsMatch(t, want, groups(m.CPUs, level), object)
			}
		})
	}
}

func TestIntelNamesItsFastCores(t *testing.T) {
	for _, c := range small.files().put("sys/devices/cpu_core/cpus", "4-7").read().CPUs {
		assert.Equal(t, c.ID >= 4, c.Kind == 0, c)
	}
}

func TestMaskOfflineAndExcluded(t *testing.T) {
	m := Read(fstest.MapFS(small.files().put(cpuDir+"online", "0-5")), []int{1, 2, 3})
	assert.Equal(t, []string{"1", "2-3"}, groups(m.CPUs, ByCore))
	assert.Equal(t, []int{6, 7}, m.Offline)
	assert.Equal(t, []int{0, 4, 5}, m.Excluded)
}

func TestUnreadableSysfsIsFlat(t *testing.T) {
	for cause, files := range map[string]tree{
		"does not exist":          {},
		"is not a mask":           small.files().put(dirOf(2)+"topology/thread_siblings", "junk"),
		"missing from a list":     small.files().put(dirOf(0)+"topology/core_siblings", "f0"),
		"is not a number from 0 ": small.files().put(nodeDir+"node0/cpulist", "0-99999999999"),
	} {
		m := Read(fstest.MapFS(files), []int{0, 1, 2})
		assert.Contains(t, m.Note, cause)
		assert.Equal(t, []string{"0", "1", "2"}, groups(m.CPUs, ByCore))
	}
	assert.Len(t, tree{}.read().CPUs, 1)
}

func TestAnyDamageLeavesAUsableMachine(t *testing.T) {
	whole := small.files()
	names := slices.Sorted(maps.Keys(whole))
	rapid.Check(t, func(t *rapid.T) {
		files := maps.Clone(whole)
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 1, 8).Draw(t, "damaged") {
			if delete(files, name); rapid.Bool().Draw(t, "garbled") {
				files.put(name, rapid.StringMatching(`[-,0-9fx\x00 ]{0,4}`).Draw(t, "text"))
			}
		}
		ids := IDs(files.read().CPUs)
		require.NotEmpty(t, ids)
		require.Equal(t, ids, slices.Compact(slices.Clone(ids)))
	})
}

func TestListsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfNDistinct(rapid.IntRange(0, 40), 1, 30, rapid.ID).Draw(t, "cpus")
		slices.Sort(want)
		got, err := ParseList(FormatList(want))
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func BenchmarkReadHost(b *testing.B) {
	mask := IDs(Host().CPUs)
	for b.Loop() {
		Read(Root(), mask)
	}
}
