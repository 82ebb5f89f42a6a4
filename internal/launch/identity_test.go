package launch

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const (
	plain   = "SPINDLE_RANK=1 SPINDLE_SIZE=2 SPINDLE_JOB=a "
	openMPI = "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=4 " +
		"PMIX_NAMESPACE=793772033 OMPI_MCA_orte_precondition_transports=048e-e591 PMIX_SERVER_TMPDIR=session "
	hydra = "PMI_RANK=3 PMI_SIZE=5 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2 "
	batch = "SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_NTASKS=7 SLURM_LOCALID=0 SLURM_NODEID=0 "
	srun  = batch + "SLURM_STEP_ID=0 SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=7 SLURM_LOCALID=1 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=2(x3),1 "
)

type variables map[string]string

func parse(text string) variables {
	v := variables{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		v[name] = value
	}
	return v
}

func (v variables) get(name string) string { return v[name] }

func identityOf(t *testing.T, text string) Identity {
	t.Helper()
	id, _, err := identify(parse(text).get, 1)
	require.NoError(t, err, text)
	return id
}

func TestAllValuesComeFromTheInnermostLauncher(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "0/1 0/1 ",
		batch:                                  "0/1 0/1 ",
		"SPINDLE_RANK= SPINDLE_SIZE=":          "0/1 0/1 ",
		srun:                                   "5/7 1/2 Slurm",
		srun + hydra:                           "3/5 0/2 PMI",
		srun + "PMI_RANK=3 PMI_SIZE=5":         "3/5 0/0 PMI",
		srun + "PMI_RANK=5 PMI_SIZE=7":         "5/7 1/2 Slurm",
		srun + "PMI_RANK=5":                    "5/7 1/2 Slurm",
		srun + "PMI_RANK=5 PMI_SIZE=6":         "5/6 0/0 PMI",
		srun + hydra + "PMI_RANK=5 PMI_SIZE=7": "5/7 0/2 PMI",
		"PMI_RANK=3 PMI_SIZE=4 PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=2":     "3/4 1/2 PMI",
		"PMI_RANK=3 PMI_SIZE=4 PALS_LOCAL_RANKID=1 PALS_LOCAL_SIZE=2": "3/4 1/2 PMI",
		srun + hydra + openMPI:                                 "2/4 2/4 Open MPI",
		srun + openMPI + plain:                                 "1/2 0/0 the SPINDLE_ variables",
		openMPI + "PMI_RANK=garbage":                           "2/4 2/4 Open MPI",
		srun + "SLURM_NODEID=3 SLURM_LOCALID=0 SLURM_PROCID=6": "6/7 0/1 Slurm",
	} {
		id := identityOf(t, text)
		require.Equal(t, want, fmt.Sprintf("%d/%d %d/%d %s", id.Rank, id.Size, id.LocalRank, id.LocalSize, id.Launcher), text)
	}
}

func TestGarbledValuesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"SPINDLE_RANK=1":                         "SPINDLE_RANK is set, but SPINDLE_SIZE is not",
		"PMI_SIZE=4":                             "PMI_SIZE is set, but PMI_RANK is not",
		srun + "SLURM_PROCID=":                   "SLURM_STEP_NUM_TASKS is set, but SLURM_PROCID is not",
		plain + "SPINDLE_RANK=2":                 `SPINDLE_RANK is "2", and must be a whole number from 0 to 1, since SPINDLE_SIZE is 2`,
		plain + "SPINDLE_RANK=-1":                `SPINDLE_RANK is "-1"`,
		plain + "SPINDLE_RANK=$(INDEX)":          `SPINDLE_RANK is "$(INDEX)"`,
		plain + "SPINDLE_RANK=\x1b[2J":           `SPINDLE_RANK is "\x1b[2J"`,
		plain + "SPINDLE_SIZE=0":                 `SPINDLE_SIZE is "0"`,
		plain + "SPINDLE_SIZE=99999999999999999": "from 1 to 1048576",
		hydra + "MPI_LOCALNRANKS=6":              `MPI_LOCALNRANKS is "6"`,
		hydra + "MPI_LOCALRANKID=2":              `MPI_LOCALRANKID is "2"`,
		srun + "SLURM_NODEID=4":                  "covers SLURM_NODEID 4",
		srun + "SLURM_STEP_TASKS_PER_NODE=2(x3":  "a list such as 2(x3),1",
		srun + "SLURM_STEP_TASKS_PER_NODE=2,,2":  "a list such as 2(x3),1",
	} {
		_, _, err := identify(parse(text).get, 1)
		require.ErrorContains(t, err, want, text)
	}
}

func TestSlurmListsGiveEachNodeItsCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		counts := rapid.SliceOfN(rapid.IntRange(1, 3), 1, 20).Draw(t, "counts")
		var items []string
		for start, end := 0, 0; start < len(counts); start = end {
			for end < len(counts) && counts[end] == counts[start] {
				end++
			}
			items = append(items, strings.TrimSuffix(fmt.Sprintf("%d(x%d)", counts[start], end-start), "(x1)"))
		}
		for node, want := range counts {
			got, err := slurmLocalSize(variables{slurmTasksPerNode: strings.Join(items, ","), "SLURM_NODEID": fmt.Sprint(node)}.get, 60)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func TestRanksShareAJobAndJobsDiffer(t *testing.T) {
	require.Equal(t, identityOf(t, srun).Job, identityOf(t, srun+"SLURM_PROCID=4 SLURM_LOCALID=0").Job)
	seen := map[string]bool{identityOf(t, hydra).Job: true}
	for _, text := range []string{
		plain, plain + "SPINDLE_JOB=b", hydra + "SPINDLE_JOB=c", srun, srun + "SLURM_STEP_ID=1", srun + "SLURM_RESTART_COUNT=1",
		openMPI, openMPI + "OMPI_MCA_orte_precondition_transports=other",
	} {
		job := identityOf(t, text).Job
		require.Regexp(t, "^[0-9a-f]{16}$", job)
		require.False(t, seen[job], text)
		seen[job] = true
	}
}

func TestOnlyAJobOnOneHostHasADefaultRendezvous(t *testing.T) {
	require.Equal(t, "chosen", identityOf(t, openMPI+"SPINDLE_RENDEZVOUS=chosen").Rendezvous)
	for _, text := range []string{srun, plain, openMPI + "OMPI_COMM_WORLD_LOCAL_SIZE=3", hydra + "MPI_LOCALNRANKS=5"} {
		require.Empty(t, identityOf(t, text).Rendezvous, text)
	}
}

func TestAChildIsNotItsParentsLocality(t *testing.T) {
	env := parse(srun + openMPI)
	as := func(pid int) Identity {
		id, mark, err := identify(env.get, pid)
		require.NoError(t, err)
		env[takenVariable] = mark
		return id
	}
	parent := as(100)
	require.Equal(t, "Open MPI", parent.Launcher)
	require.Equal(t, parent, as(100), "asked twice")
	require.Equal(t, alone, as(101), "a child, to which Slurm's variables are no news either")
	require.Equal(t, alone, as(101))
	require.Equal(t, alone, as(102), "a grandchild")

	maps.Copy(env, parse(hydra))
	require.Equal(t, "PMI", as(103).Launcher, "a job that the locality has launched")
	require.Equal(t, "PMI", as(103).Launcher)
	require.Equal(t, alone, as(104))
}

func TestFromEnvLeavesItsMarkForChildren(t *testing.T) {
	for name, value := range parse(plain + takenVariable + "=") {
		t.Setenv(name, value)
	}
	id, err := FromEnv()
	require.NoError(t, err)
	require.Equal(t, 1, id.Rank)
	id, _, err = identify(os.Getenv, os.Getpid()+1)
	require.NoError(t, err)
	require.Equal(t, alone, id)
}
