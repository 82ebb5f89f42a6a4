package jobtest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/launch"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
)

// t1Nodes is the published size of the UTS tree T1.
const t1Nodes = "T1: 4130071 nodes"

func skipT1UnderRace(t *testing.T) {
	if testenv.Race() {
		t.Skip("distuts is built without the race detector, so this would repeat the plain test")
	}
}

func TestT1HasItsPublishedCountUnderEveryLauncher(t *testing.T) {
	skipT1UnderRace(t)
	t.Parallel()
	for name, launcher := range map[string]func(*testing.T) []string{
		"spindle run": func(t *testing.T) []string { return []string{spindle(t), "run"} },
		"mpirun": func(t *testing.T) []string {
			needProgram(t, "mpirun")
			needProgram(t, "unshare")
			// mpirun listens on every interface whatever it is told, so it gets a network with only loopback.
			if out, err := exec.Command("unshare", "-rn", "true").CombinedOutput(); err != nil {
				lack(t, fmt.Sprintf("a network namespace (%v: %s)", err, out))
			}
			return append([]string{as("loopback"), "unshare", "-rn", self},
				strings.Fields("mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo --mca plm isolated")...)
		},
		"three NATS nodes": func(t *testing.T) []string {
			_, urls := startNodes(t)
			return []string{"NATS_TOKEN=" + natsToken, "SPINDLE_NATS_URL=" + strings.Join(urls, ","), spindle(t), "run"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			line := append([]string{"SPINDLE_THREADS=", "SPINDLE_BIND="}, launcher(t)...)
			for _, n := range map[string][]int{"spindle run": {1, 4}, "mpirun": {2}, "three NATS nodes": {4}}[name] {
				p := newStage(t).start(append(line, "-n", fmt.Sprint(n), distuts(t), "--tree=T1")...)
				p.expect(0, t1Nodes, fmt.Sprintf(`by locality: \[\d+( \d+){%d}\]`, n-1))
			}
		})
	}
}

func TestT1IsRightOrFailsLoudlyWhenANodeIsKilled(t *testing.T) {
	skipT1UnderRace(t)
	t.Parallel()
	nodes, urls := startNodes(t)
	s := newStage(t)
	var job []*process
	for rank := range 4 {
		job = append(job, s.locality(rank, 4, "NATS_TOKEN="+natsToken, distuts(t), "--tree=T1", "--nats-url="+urls[rank%3]))
	}
	testenv.Await(t, "the job uses the node", func() bool { return job[0].hasEnded() || strings.Contains(nodes[1].output(), "busy") })
	nodes[1].kill()
	if job[0].wait() == 0 {
		job[0].expect(0, t1Nodes)
	} else {
		job[0].expect(1, `localit(y|ies) \d`)
		require.NotRegexp(t, `\d nodes`, job[0].output())
	}
	for _, p := range job {
		p.wait()
	}
}

func TestSlurmAndPMIByTheirVariables(t *testing.T) {
	t.Parallel()
	for _, variables := range []string{
		"SLURM_PROCID=# SLURM_LOCALID=# SLURM_STEP_NUM_TASKS=2 SLURM_STEP_TASKS_PER_NODE=2 SLURM_NODEID=0 SLURM_JOB_ID=7 SLURM_STEP_ID=0",
		"PMI_RANK=# PMI_SIZE=2 PMI_JOBID=7.0 SLURM_PROCID=# SLURM_LOCALID=# SLURM_STEP_NUM_TASKS=2 SLURM_STEP_TASKS_PER_NODE=2 SLURM_NODEID=0 SLURM_JOB_ID=7",
		"PMI_RANK=# PMI_SIZE=2 PMI_LOCAL_RANK=# PMI_LOCAL_SIZE=2 PALS_APID=7",
		"PMI_RANK=# PMI_SIZE=2 SPINDLE_RENDEZVOUS=file",
	} {
		s := newStage(t)
		start := func(rank string) *process {
			return s.start(append(strings.Fields(strings.ReplaceAll(variables, "#", rank)), as("sum"), self)...)
		}
		second, first := start("1"), start("0")
		first.expect(0, "sum on 0 of 2: 3\n")
		second.expect(0, "sum on 1 of 2: 3\n")
	}
	s := newStage(t)
	s.start("SLURM_PROCID=0", "SLURM_NTASKS=8", as("sum"), self).expect(0, "sum on 0 of 1: 1\n")
	s.start("PMI_RANK=two", "PMI_SIZE=8", as("sum"), self).expectFailure(`PMI_RANK is "two"`)
	s.start("PMI_RANK=1", "PMI_SIZE=8", as("sum"), self).expectFailure("--rendezvous")
}

func (p *process) expectFailure(pattern string) {
	p.Helper()
	require.Positive(p, p.wait())
	require.Regexp(p, pattern, p.output())
	require.NotContains(p, p.output(), "root:")
}

func TestAChildOfALocalityRunsAlone(t *testing.T) {
	t.Parallel()
	newStage(t).start(as("parent"), spindle(t), "run", "-n", "2", self).
		expect(0, "parent on 0 of 2: .*sum on 0 of 1: 1 ", "parent on 1 of 2: .*sum on 0 of 1: 1 ")
}

func awaitAddress(t *testing.T, path string) (address launch.Address) {
	t.Helper()
	testenv.Await(t, "locality 0 publishes its address", func() bool {
		text, err := os.ReadFile(path)
		return err == nil && json.Unmarshal(text, &address) == nil
	})
	return address
}

func TestTheSecretIsInNoArgumentAndNoOutput(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.start(as("late"), spindle(t), "run", "-n", "2", self, "--print-counters", "--print-bind")
	path := p.awaitLine("rendezvous (.+)")[0]
	address := awaitAddress(t, path)
	require.GreaterOrEqual(t, len(address.Secret), 26)
	require.Contains(t, address.URL, "127.0.0.1:")
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	pids := s.processes()
	require.Len(t, pids, 4, "run, its keeper and two localities")
	for _, pid := range pids {
		for _, file := range []string{"cmdline", "environ"} {
			text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
			require.NoError(t, err)
			require.False(t, strings.Contains(string(text), address.Secret), file)
		}
	}
	s.release()
	p.expect(0, "sum on 1 of 2: 3\n")
	require.NotContains(t, p.output(), address.Secret)
}

func TestAWrongSecretIsRefusedAndHarmsNobody(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	right, wrong := launch.NewSecret(), launch.NewSecret()
	first := s.locality(0, 2, "SPINDLE_SECRET="+right, as("sum"), self)
	intruder := s.locality(1, 2, "SPINDLE_SECRET="+wrong, as("sum"), self)
	intruder.expectFailure("locality 1 of 2 could not join the job: locality 0.*secret")
	second := s.locality(1, 2, as("sum"), self)
	first.expect(0, "sum on 0 of 2: 3\n")
	second.expect(0, "sum on 1 of 2: 3\n")
	require.NotRegexp(t, right+"|"+wrong, first.output()+intruder.output()+second.output())
	require.NoFileExists(t, s.path("rendezvous"))
}

func TestFlagsOpenEachKindOfServer(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, flags ...string) *process {
		return newStage(t).start(append([]string{as("sum"), spindle(t), "run", "-n", "2", self}, flags...)...)
	}
	for name, auth := range jobtest.AuthMethods(t) {
		t.Run(name, func(t *testing.T) {
			url := "--nats-url=" + jobtest.Server(t, auth.Server).ClientURL()
			c, flags := auth.Credentials, []string{url}
			for flag, value := range map[string]string{
				"--nats-credentials=": c.File, "--nats-nkey=": c.NKeyFile, "--nats-user=": c.User,
				"--tls-ca=": auth.TLS.CA, "--tls-cert=": auth.TLS.Cert, "--tls-key=": auth.TLS.Key,
			} {
				if value != "" {
					flags = append(flags, flag+value)
				}
			}
			for flag, secret := range map[string]string{"--nats-token-file=": c.Token, "--nats-password-file=": c.Password} {
				if secret != "" {
					flags = append(flags, flag+jobtest.Save(t, []byte(secret+"\n")))
				}
			}
			p := run(t, flags...)
			p.expect(0, "sum on 1 of 2: 3\n")
			require.NotContains(t, p.output(), "sesame")
			newStage(t).locality(0, 2, as("sum"), self, url).expectFailure("refused the credentials|cannot use the NATS server")
		})
	}
	t.Run("embedded with TLS", func(t *testing.T) {
		files := jobtest.Certificate(t)
		s, line := newStage(t), []string{as("sum"), self, "--tls-cert=" + files.Cert, "--tls-key=" + files.Key}
		first := s.locality(0, 2, line...)
		require.Contains(t, awaitAddress(t, s.path("rendezvous")).URL, "tls://")
		s.locality(1, 2, line...).expect(0, "sum on 1 of 2: 3\n")
		first.expect(0)
	})
}

func TestADifferentProgramIsRefused(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	first, second := s.locality(0, 2, as("sum"), self), s.locality(1, 2, as("stranger"), self)
	first.expectFailure("locality 1 .*program")
	second.expectFailure("locality 1 .*program")
}

func TestALocalityThatNeverComesIsNamed(t *testing.T) {
	s := newStage(t)
	s.locality(1, 2, as("sum"), self, "--join-time=100ms").expectFailure("locality 0 has not written")
}

func TestALocalityThatExitsBeforeJoiningFailsTheJobByName(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rank, status int }{{2, 3}, {1, 0}, {0, 0}} {
		script := fmt.Sprintf(`[ $SPINDLE_RANK = %d ] && exit %d; exec "$0" --join-time=1h`, c.rank, c.status)
		newStage(t).start(as("sum"), spindle(t), "run", "-n", "3", "--grace=1h", "sh", "-c", script, self).
			expectFailure(fmt.Sprintf("locality %d exited with status %d before the job had started", c.rank, c.status))
	}
}

func TestAPortThatNobodyCouldLearnIsRefused(t *testing.T) {
	newStage(t).start("SPINDLE_RANK=0", "SPINDLE_SIZE=2", "SPINDLE_SECRET="+launch.NewSecret(), as("sum"), self, "--listen=127.0.0.1", "--join-time=1h").
		expectFailure("leaves the port open")
}

func TestAFailureTimeBeyondAStockServersIsRemarked(t *testing.T) {
	t.Parallel()
	line := []string{as("sum"), spindle(t), "run", "-n", "2", self, "--nats-url=" + jobtest.Server(t, server.Options{}).ClientURL()}
	newStage(t).start(append(line, "--failure-time=1h")...).expect(0, "write_deadline")
}

func TestTheFileOfAKilledJobDoesNotMisleadTheNext(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	killed := s.locality(0, 2, as("sum"), self)
	awaitAddress(t, s.path("rendezvous"))
	killed.kill()
	second := s.locality(1, 2, as("sum"), self)
	second.awaitLine(`process 1 \d+`)
	s.locality(0, 2, as("sum"), self).expect(0, "sum on 0 of 2: 3\n")
	second.expect(0)
}
