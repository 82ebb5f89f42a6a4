package launch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An environment returns a variable's value. An empty one counts as unset.
type environment func(name string) string

func (env environment) has(name string) bool { return strings.TrimSpace(env(name)) != "" }

// A family is the variables of one launcher. Launchers nest, as mpirun does in a
// Slurm job, so the values of two families must never be mixed.
type family struct {
	launcher   string
	signs      []string // any of these shows that the launcher started this process
	rank, size string
	local      [][2]string // the rank and the size on this host; the first pair that is set counts
	job        []string    // together they name the job
	dir        string      // a directory that the launcher removes
	setBySlurm bool        // srun sets the rank too, under some of its MPI plugins
}

const slurmTasksPerNode = "SLURM_STEP_TASKS_PER_NODE"

// families has the innermost launcher first.
var families = []family{{
	launcher: "the SPINDLE_ variables",
	signs:    []string{RankVariable, SizeVariable},
	rank:     RankVariable, size: SizeVariable,
	local: [][2]string{{LocalRankVariable, LocalSizeVariable}},
	job:   []string{JobVariable},
}, {
	launcher: "Open MPI",
	signs:    []string{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	rank:     "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE",
	local: [][2]string{{"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"}},
	// Before version 5, a namespace has only 16 bits that vary.
	job: []string{"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
	dir: "PMIX_SERVER_TMPDIR",
}, {
	launcher: "PMI",
	signs:    []string{"PMI_RANK", "PMI_SIZE"},
	rank:     "PMI_RANK", size: "PMI_SIZE",
	// Hydra's, and then those of Cray's PALS.
	local:      [][2]string{{"MPI_LOCALRANKID", "MPI_LOCALNRANKS"}, {"PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"}, {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"}},
	job:        []string{"PMI_JOBID", "PALS_APID"},
	setBySlurm: true,
}, {
	launcher: "Slurm",
	// A batch script has SLURM_PROCID and SLURM_NTASKS too, though it is one process.
	signs: []string{"SLURM_STEP_NUM_TASKS"},
	rank:  "SLURM_PROCID", size: "SLURM_STEP_NUM_TASKS",
	local: [][2]string{{"SLURM_LOCALID", slurmTasksPerNode}},
	job:   []string{"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"},
}}

func (f family) present(env environment) bool { return slices.ContainsFunc(f.signs, env.has) }

func (f family) localVariables(env environment) (rank, size string, ok bool) {
	for _, pair := range f.local {
		if env.has(pair[0]) && env.has(pair[1]) {
			return pair[0], pair[1], true
		}
	}
	return "", "", false
}

// repeatsSlurm reports whether the variables say only what Slurm's do, which also tell of this host.
func (f family) repeatsSlurm(env environment) bool {
	_, _, local := f.localVariables(env)
	return f.setBySlurm && !local && env.has("SLURM_STEP_NUM_TASKS") && env(f.rank) == env("SLURM_PROCID") &&
		(!env.has(f.size) || env(f.size) == env("SLURM_STEP_NUM_TASKS"))
}

func (f family) read(env environment) (id Identity, err error) {
	id = Identity{Launcher: f.launcher, Job: digest(env, f.job)}
	if id.Job == "" {
		id.Job = digest(env, []string{JobVariable})
	}
	for _, pair := range [][2]string{{f.rank, f.size}, {f.size, f.rank}} {
		if !env.has(pair[0]) {
			return id, fmt.Errorf("%s is set, but %s is not", pair[1], pair[0])
		}
	}
	if id.Size, err = env.number(f.size, 1, MaxSize); err != nil {
		return id, err
	}
	if id.Rank, err = env.number(f.rank, 0, id.Size-1); err != nil {
		return id, fmt.Errorf("%w, since %s is %d", err, f.size, id.Size)
	}
	if localRank, localSize, ok := f.localVariables(env); ok {
		if localSize == slurmTasksPerNode {
			id.LocalSize, err = slurmLocalSize(env, id.Size)
		} else {
			id.LocalSize, err = env.number(localSize, 1, id.Size)
		}
		if err != nil {
			return id, err
		}
		if id.LocalRank, err = env.number(localRank, 0, id.LocalSize-1); err != nil {
			return id, fmt.Errorf("%w, since %s gives this host %d", err, localSize, id.LocalSize)
		}
	}
	id.Rendezvous = defaultRendezvous(env, id, env(f.dir))
	return id, nil
}

func (env environment) number(name string, least, most int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(env(name)))
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%s is %.40q, and must be a whole number from %d to %d", name, env(name), least, most)
	}
	return n, nil
}

// slurmLocalSize reads a list such as 2(x3),1, which means 2,2,2,1.
func slurmLocalSize(env environment, size int) (int, error) {
	node, err := env.number("SLURM_NODEID", 0, size-1)
	if err != nil {
		return 0, err
	}
	rest := node
	for item := range strings.SplitSeq(strings.TrimSpace(env(slurmTasksPerNode)), ",") {
		tasksText, nodesText, repeated := strings.Cut(item, "(x")
		if !repeated {
			nodesText = "1)"
		}
		nodesText, closed := strings.CutSuffix(nodesText, ")")
		tasks, tasksErr := strconv.Atoi(tasksText)
		nodes, nodesErr := strconv.Atoi(nodesText)
		if !closed || tasksErr != nil || nodesErr != nil || tasks < 1 || tasks > size || nodes < 1 {
			break
		}
		if rest < nodes {
			return tasks, nil
		}
		rest -= nodes
	}
	return 0, fmt.Errorf("%s is %.40q, and must be a list such as 2(x3),1 that covers SLURM_NODEID %d",
		slurmTasksPerNode, env(slurmTasksPerNode), node)
}
