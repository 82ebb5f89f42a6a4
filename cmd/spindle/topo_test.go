package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// topoSysroot makes a machine of two threads a core, with more files if given.
func topoSysroot(t *testing.T, cpus int, more map[string]string) string {
	files := fstest.MapFS{}
	for id := range cpus {
		dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/", id)
		files[dir+"thread_siblings_list"] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d-%d\n", id&^1, id|1)}
		files[dir+"core_siblings_list"] = &fstest.MapFile{Data: fmt.Appendf(nil, "0-%d\n", cpus-1)}
	}
	for name, text := range more {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	return dir
}

func runTopo(sysroot, args string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetErr(&errs)
	root.SetArgs(append([]string{"topo", "--sysroot", sysroot}, strings.Fields(args)...))
	status = execute(root)
	return out.String(), errs.String(), status
}

func TestTopoShowsTheMachineAndThePlacement(t *testing.T) {
	sysroot := topoSysroot(t, 4, nil)
	for args, want := range map[string]string{
		"--format=tsv":                 "os_index\tcore\tl3\tnuma\tpackage\n0\t0\t-1\t-1\t0\n1\t0\t-1\t-1\t0\n2\t1\t-1\t-1\t0\n3\t1\t-1\t-1\t0\n",
		"--format=tsv --threads=cores": "\n1\t0\t-1\t-1\t0\t\n2\t1\t-1\t-1\t0\t1\n",
		"":                             "core 1         2-3\n\nworkers by default: 4\n",
		"--threads=2 --bind=compact":   "#1: CPU 1\nwarning: workers 0-1 share core 0 (CPU 0-1)\n",
		"--threads=2 --bind-to=core":   "worker-thread#0: CPUs 0-1\nworker-thread#1: CPUs 2-3\n",
	} {
		stdout, stderr, status := runTopo(sysroot, args)
		assert.Zero(t, status, stderr)
		assert.Contains(t, stdout, want, args)
	}
	for args, want := range map[string]string{
		"--bind=4": "the allowed CPUs are 0-3", "--threads=0": "--threads: 0 is not", "--format=xml": "give text or tsv",
		"--sysroot=missing": "is not a directory",
	} {
		stdout, stderr, status := runTopo(sysroot, args)
		assert.Equal(t, statusUsage, status)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
	}
	_, stderr, status := runTopo(t.TempDir(), "")
	assert.Zero(t, status)
	assert.Contains(t, stderr, "the topology is unknown")
}

func TestTopoExplainsAQuotaOfTwoOnSixtyFourCPUs(t *testing.T) {
	for _, group := range []string{"cg/pod/", "cg/pod/leaf/"} {
		for _, files := range []map[string]string{
			{"proc/self/cgroup": "0::/pod/leaf\n", "proc/self/mountinfo": "1 1 0:1 / /cg rw - cgroup2 cgroup2 rw\n", group + "cpu.max": "200000 100000\n"},
			{
				"proc/self/cgroup": "3:cpu,cpuacct:/pod/leaf\n", "proc/self/mountinfo": "1 1 0:1 / /cg rw - cgroup cgroup rw,cpu,cpuacct\n",
				group + "cpu.cfs_quota_us": "200000\n", group + "cpu.cfs_period_us": "100000\n",
			},
		} {
			stdout, _, _ := runTopo(topoSysroot(t, 64, files), "")
			assert.Contains(t, stdout, "workers by default: 2, because the cgroup's quota is 2 of the 64 CPUs\n")
		}
	}
}
