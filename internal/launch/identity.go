// Package launch tells a process which locality of a job it is, and where the
// others are. It knows the launchers' variables, and nothing of the transport.
//
// [FromEnv] gives the rank. Locality 0 then calls [Publish] with the address of
// its server, and the others call [Await].
package launch

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// MaxSize is the most localities that a job may have.
const MaxSize = 1 << 20

// The variables that "spindle run" sets, and that any other launcher may.
const (
	RankVariable       = "SPINDLE_RANK"
	SizeVariable       = "SPINDLE_SIZE"
	LocalRankVariable  = "SPINDLE_LOCAL_RANK"
	LocalSizeVariable  = "SPINDLE_LOCAL_SIZE"
	JobVariable        = "SPINDLE_JOB"
	RendezvousVariable = "SPINDLE_RENDEZVOUS"
)

// takenVariable holds a locality's process id, and a digest of each launcher's
// variables as it found them. Its children inherit both, and so can tell those
// variables from the ones of a launcher that has started them anew.
const takenVariable = "SPINDLE_RANK_TAKEN"

// An Identity is a process's place in its job.
type Identity struct {
	Rank, Size int

	// LocalRank and LocalSize cover this host. Both are 0 if the launcher does not tell.
	LocalRank, LocalSize int

	// Job is 16 hexadecimal digits that all localities of the job share. It is empty
	// if the launcher has no name for the job. It is no secret.
	Job string

	// Launcher names the launcher for messages. It is empty for a process that is alone.
	Launcher string

	// Rendezvous is the file to use if no flag names one: SPINDLE_RENDEZVOUS, or one in a
	// directory of the user's own if the whole job is on this host. It may be empty.
	Rendezvous string
}

var alone = Identity{Size: 1, LocalSize: 1}

// FromEnv returns the identity that a launcher has given this process, or rank 0
// of 1. It marks the environment, so that a program which this one starts
// afterwards does not take itself for the same locality.
func FromEnv() (Identity, error) {
	id, mark, err := identify(os.Getenv, os.Getpid())
	if err != nil || id.Launcher == "" {
		return id, err
	}
	return id, os.Setenv(takenVariable, mark)
}

func identify(env environment, pid int) (id Identity, mark string, err error) {
	owner, rest, _ := strings.Cut(env(takenVariable), " ")
	taken := strings.Fields(rest)
	mark = strconv.Itoa(pid)
	// The mark lists the ancestors' digests, and after a slash its owner's own.
	if owner == mark {
		taken = taken[:max(slices.Index(taken, "/"), 0)]
	}
	var inherited, own []string
	id = alone
	for _, f := range families {
		if !f.present(env) {
			continue
		}
		d := digest(env, append([]string{f.rank, f.size}, f.job...))
		if slices.Contains(taken, d) {
			inherited = append(inherited, d)
			continue
		}
		own = append(own, d)
		if id.Launcher == "" && !f.repeatsSlurm(env) {
			if id, err = f.read(env); err != nil {
				return Identity{}, "", fmt.Errorf("cannot tell which locality this process is: %w", err)
			}
		}
	}
	return id, strings.Join(slices.Concat([]string{mark}, inherited, []string{"/"}, own), " "), nil
}

// digest is empty if none of the variables is set. It hides their values, since
// one of Open MPI's is a key.
func digest(env environment, variables []string) string {
	if !slices.ContainsFunc(variables, env.has) {
		return ""
	}
	h := sha256.New()
	for _, name := range variables {
		fmt.Fprintf(h, "%s=%q", name, env(name))
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// defaultRendezvous avoids a directory such as /tmp, where anyone could take the name first.
func defaultRendezvous(env environment, id Identity, launcherDir string) string {
	if env.has(RendezvousVariable) {
		return env(RendezvousVariable)
	}
	if id.Job == "" || id.LocalSize != id.Size {
		return ""
	}
	// One that is unknown is empty, and so is no directory.
	cache, _ := os.UserCacheDir()
	home, _ := os.UserHomeDir()
	host, _ := os.Hostname() // several may share a home
	for _, dir := range []string{launcherDir, env("XDG_RUNTIME_DIR"), os.TempDir(), cache, home} {
		if info, err := os.Stat(dir); err == nil && info.IsDir() && isOwn(info) {
			return filepath.Join(dir, fmt.Sprintf(".spindle-%s-%s", host, id.Job))
		}
	}
	return ""
}

// NewJob returns a value for SPINDLE_JOB that no other job has.
func NewJob() string { return rand.Text() }
