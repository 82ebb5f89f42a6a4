package machine_test

import (
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/machine"
)

const (
	unifiedMount = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
	hybridMounts = "33 24 0:29 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n" +
		"34 24 0:30 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n" +
		"35 24 0:31 /docker/a /my\\040cgroups/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
)

func find(memberships, mounts string, files map[string]string) (machine.Group, error) {
	root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(memberships)}, "proc/self/mountinfo": {Data: []byte(mounts)}}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return machine.Find(root)
}

func TestQuotaAndThrottling(t *testing.T) {
	for name, tc := range map[string]struct {
		memberships, mounts string
		files               map[string]string
		cpus                float64
	}{
		"version 2, on a parent": {"0::/pod/app\n", unifiedMount, map[string]string{
			"sys/fs/cgroup/pod/app/cpu.max":  "400000 100000\n",
			"sys/fs/cgroup/pod/app/cpu.stat": "usage_usec 9\nthrottled_usec 2\n",
			"sys/fs/cgroup/pod/cpu.max":      "150000 100000\n",
			"sys/fs/cgroup/pod/cpu.stat":     "usage_usec 9\nthrottled_usec 7\n",
			"sys/fs/cgroup/cpu.max":          "max 100000\n",
		}, 1.5},
		"version 2, in a namespace": {"0::/\n", unifiedMount, map[string]string{
			"sys/fs/cgroup/cpu.max":  "50000 100000\n",
			"sys/fs/cgroup/cpu.stat": "throttled_usec 7\n",
		}, 0.5},
		"version 1 beside 2, mounted from the middle": {"0::/other\n3:cpuset:/\n2:cpu,cpuacct:/docker/a/b\n", hybridMounts, map[string]string{
			"my cgroups/cpu/b/cpu.cfs_quota_us":  "-1\n",
			"my cgroups/cpu/b/cpu.cfs_period_us": "100000\n",
			"my cgroups/cpu/cpu.cfs_quota_us":    "100000\n",
			"my cgroups/cpu/cpu.cfs_period_us":   "50000\n",
			"my cgroups/cpu/cpu.stat":            "nr_throttled 3\nthrottled_time 7000\n",
		}, 2},
	} {
		g, err := find(tc.memberships, tc.mounts, tc.files)
		require.NoError(t, err, name)
		cpus, err := g.Quota()
		require.NoError(t, err, name)
		assert.Equal(t, tc.cpus, cpus, name)
		var throttled machine.ThrottledTime
		require.NoError(t, throttled.Read(g), name)
		assert.Equal(t, 7*time.Microsecond, throttled.Total, name)
	}
}

func TestWhatIsMissingIsAnError(t *testing.T) {
	g, err := find("0::/app\n", unifiedMount, map[string]string{"sys/fs/cgroup/app/cpu.stat": "usage_usec 9\n"})
	require.NoError(t, err)
	_, err = g.Quota()
	assert.ErrorContains(t, err, "no CPU quota")
	err = new(machine.ThrottledTime).Read(g)
	assert.ErrorContains(t, err, "no account of throttling")

	for _, memberships := range []string{"", "0::/../outside\n", "2:cpu:/docker/another\n"} {
		_, err = find(memberships, hybridMounts, nil)
		assert.ErrorContains(t, err, "not mounted", memberships)
	}
}

func TestThrottlingFollowsIncreasesAndNotTotals(t *testing.T) {
	root := fstest.MapFS{"proc/self/cgroup": {Data: []byte("0::/pod/app\n")}, "proc/self/mountinfo": {Data: []byte(unifiedMount)}}
	g, err := machine.Find(root)
	require.NoError(t, err)
	var throttled machine.ThrottledTime
	increase := func(seconds map[string]int64) time.Duration {
		for name, n := range seconds {
			root["sys/fs/cgroup/"+name] = &fstest.MapFile{Data: fmt.Appendf(nil, "throttled_usec %d\n", n*1e6)}
		}
		before := throttled.Total
		require.NoError(t, throttled.Read(g))
		return throttled.Total - before
	}
	increase(map[string]int64{"pod/cpu.stat": 1000, "pod/app/cpu.stat": 0, "pod/app/cpu.stat.local": 0, "pod/cpu.stat.local": 0})
	assert.Equal(t, 30*time.Second, increase(map[string]int64{"pod/app/cpu.stat": 30, "pod/app/cpu.stat.local": 30}), "under a parent's old total")
	assert.Equal(t, 5*time.Second, increase(map[string]int64{"pod/app/cpu.stat.local": 35}), "by a parent that cannot be seen")
	assert.Equal(t, 4*time.Second, increase(map[string]int64{"pod/cpu.stat": 1004, "pod/app/cpu.stat": 33, "pod/app/cpu.stat.local": 39}), "spells overlap")
	assert.Zero(t, increase(map[string]int64{"pod/cpu.stat": 1100, "pod/cpu.stat.local": 100}), "only a sibling was runnable")
	delete(root, "sys/fs/cgroup/pod/app/cpu.stat.local")
	delete(root, "sys/fs/cgroup/pod/cpu.stat.local")
	assert.Zero(t, increase(nil), "a file that is new to the reader brings no past")
	assert.Equal(t, 30*time.Second, increase(map[string]int64{"pod/cpu.stat": 1102, "pod/app/cpu.stat": 63}), "before Linux 6.6")
}

func TestGVisorIsKnownByItsVersion(t *testing.T) {
	for version, emulated := range map[string]bool{
		"Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016":             true,
		"Linux version 4.19.0-gvisor #1 SMP":                                  true,
		"Linux version 4.4.0 (root@host) #1 SMP Mon Jan 11 09:00:00 UTC 2016": false,
	} {
		err := machine.CheckKernel(fstest.MapFS{"proc/version": {Data: []byte(version)}})
		assert.Equal(t, emulated, err != nil, version)
	}
}
