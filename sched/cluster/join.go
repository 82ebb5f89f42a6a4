package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/launch"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A joining is all that a process needs to find its job.
type joining struct {
	id     launch.Identity
	config mesh.Config
	file   string // for the rendezvous; empty if the settings say all that it would
}

// planJoining reads the launcher's variables and the settings. Its errors are the user's to mend.
func planJoining(v parts.Values) (j joining, err error) {
	if j.id, err = launch.FromEnv(); err != nil {
		return j, err
	}
	if j.id.Size == 1 {
		j.config.Size = 1
		return j, nil
	}
	c := &j.config
	if *c, err = meshConfig(v); err != nil {
		return j, err
	}
	if c.Secret, err = launch.Secret(v["secret-file"]); err != nil {
		return j, err
	}
	c.Rank, c.Size, c.Job, c.Program = j.id.Rank, j.id.Size, j.id.Job, fingerprint()
	if c.Secret != "" && cmp.Or(c.URL, c.Address) != "" {
		return j, nil
	}
	if j.file = cmp.Or(v["rendezvous"], j.id.Rendezvous); j.file != "" {
		return j, nil
	}
	if c.Secret != "" && c.Rank == 0 && c.Listen != "" {
		if _, port, _ := net.SplitHostPort(c.Listen); strings.Trim(port, "0") == "" {
			return j, fmt.Errorf("--listen=%s leaves the port open, and nothing tells it to the others: give a port, --connect or --rendezvous", c.Listen)
		}
		return j, nil
	}
	return j, errors.New("the localities cannot find each other: give --rendezvous=FILE on a file system that they share, " +
		"or else --connect or --nats-url, with a secret in --secret-file or " + launch.SecretVariable)
}

func (j joining) join(ctx context.Context) (_ *mesh.Mesh, err error) {
	c := j.config
	if c.Size > 1 {
		var stop func(error) error
		ctx, stop = launch.WatchExits(ctx, j.id)
		defer func() { err = stop(err) }()
	}
	// No client can read or change that setting.
	if c.Rank == 0 && c.URL != "" && c.FailureTime > mesh.StockWriteDeadline {
		report.Tell(fmt.Sprintf("spindle: --failure-time=%v holds only if the NATS server's write_deadline is as long; "+
			"with the default, it drops a locality that pauses for %v", c.FailureTime, mesh.StockWriteDeadline))
	}
	switch {
	case j.file == "":
	case c.Rank == 0:
		c.Secret = cmp.Or(c.Secret, launch.NewSecret())
		withdraw := func() {}
		defer func() { withdraw() }()
		c.Announce = func(url string) error {
			published, err := launch.Publish(j.file, j.id, launch.Address{URL: url, Secret: c.Secret})
			if err == nil {
				withdraw = published
			}
			return err
		}
		if c.URL != "" {
			if err := c.Announce(c.URL); err != nil {
				return nil, err
			}
		}
	default:
		waiting, cancel := context.WithTimeoutCause(ctx, c.JoinTime, fmt.Errorf("locality 0 did not appear within %v", c.JoinTime))
		defer cancel()
		address, err := launch.Await(waiting, j.file, j.id)
		if err != nil {
			return nil, err
		}
		if c.Secret = cmp.Or(c.Secret, address.Secret); c.URL == "" {
			c.Address = cmp.Or(c.Address, address.URL)
		}
	}
	m, err := mesh.Join(ctx, c)
	return m, cmp.Or(errors.Unwrap(err), err) // the caller says who could not join
}

// fingerprint tells programs apart by their files, so two builds of changed code differ
// too. It guards against mistakes; the secret guards against strangers.
func fingerprint() string {
	name, sum := "program", crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if info, ok := debug.ReadBuildInfo(); ok {
		name = cmp.Or(info.Path, name)
		_, _ = io.WriteString(sum, info.String()) // a hash never fails
	}
	actions := routineIDs()
	_, _ = fmt.Fprint(sum, actions)
	if file, err := openProgram(); err == nil { // one that may be run but not read is known by the rest
		defer file.Close()
		_, _ = io.Copy(sum, file)
	}
	return fmt.Sprintf("%s (build %08x)", name, sum.Sum32())
}

// openProgram prefers the link that holds even if the file has been replaced.
func openProgram() (*os.File, error) {
	if file, err := os.Open("/proc/self/exe"); err == nil {
		return file, nil
	}
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}
