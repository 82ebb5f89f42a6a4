package cluster

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster/internal/gather"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
)

// Main is [sched.Main] for a job of any number of localities. Every process runs the
// program up to here. Then root runs on locality 0, and the others serve actions, until
// all work everywhere has ended.
//
// It returns on every locality if the job has succeeded. Otherwise each exits as
// sched.Main does, within two seconds even if its tasks go on; and with status 1 if
// the job could not be joined. A signal to a locality other than 0 makes it leave,
// which is a loss to the others.
//
// In a job of several, Main raises GOMAXPROCS by one or two while the job lasts, unless
// the environment sets it, so that messages are served while every worker is busy.
func Main(root func(*sched.Task) error, opts ...sched.Option) {
	p := &process{root: root, joinWithin: context.Background()}
	sched.Main(root, p.options(opts)...)
}

// Run is [Main] for a program that owns its main function. It joins the job, starts the
// default runtime as [sched.Flags.Start] does, runs this locality's part, prints the
// counters that were asked for, and leaves. It handles no signals and never exits, so it
// waits for tasks that go on after a failure. Cancelling ctx is what a signal is to Main.
// It leaves GOMAXPROCS alone: keep that above the number of workers, or a message may wait 10 to 20 ms.
//
// flags must have been parsed. If it is nil, the settings are the environment's.
func Run(ctx context.Context, flags *sched.Flags, root func(*sched.Task) error, opts ...sched.Option) error {
	if ctx == nil || root == nil {
		return errors.New("cluster: Run needs a context and a function")
	}
	if l := locality.In(ctx); l != nil && nodes.On(l).base == nil { // a test has made it, and the runtime
		return runJob(ctx, l, root, func(error) {})
	}
	if flags == nil {
		flags = sched.RegisterFlags(flag.NewFlagSet("", flag.ContinueOnError))
	}
	p := &process{root: root, joinWithin: ctx}
	stop, err := flags.Start(p.options(opts)...)
	if err != nil {
		return err
	}
	err = errors.Join(p.Run(ctx, nil), stop())
	p.End(err)
	return err
}

// A process takes the program through the stages of a job. It is the host of sched.Main.
type process struct {
	root       func(*sched.Task) error
	joinWithin context.Context

	locality *locality.Locality // nil until it has joined
}

func (p *process) options(opts []sched.Option) []sched.Option {
	hosted := hosting{process: p}
	return append(slices.Clip(opts), hosted)
}

// Prepare joins before there is a runtime, whose counters would take the wait for idleness.
func (p *process) Prepare(s *config.Settings) (report.Job, error) {
	if locality.Default() != nil {
		return nil, errors.New("cluster: this process is in a job already")
	}
	j, err := planJoining(s.Values)
	if err != nil {
		return nil, err
	}
	m, err := j.join(p.joinWithin)
	if err == nil {
		p.locality = locality.New(m)
		locality.SetDefault(p.locality)
		gatherers.On(p.locality).SpeakForProcess()
		err = shareCPUs(p.joinWithin, coordinators.On(p.locality), s)
	}
	if err != nil {
		return nil, joinError{fmt.Errorf("locality %d of %d could not join the job: %w", j.id.Rank, j.id.Size, err)}
	}
	return gatherers.On(p.locality), nil
}

// failureGrace is how long tasks have to end once the job has failed.
const failureGrace = 2 * time.Second

// Run runs the job on the default runtime.
func (p *process) Run(ctx context.Context, abort func(error)) error {
	ctx = sched.WithRuntime(ctx, sched.Default())
	failed, once := func(error) {}, sync.Once{}
	if underMain := abort != nil; underMain && p.locality.Mesh.Size() > 1 {
		defer raiseProcs(engine.Workers(ctx))()
		failed = func(cause error) {
			once.Do(func() {
				time.AfterFunc(failureGrace, func() {
					abort(fmt.Errorf("tasks were still running %v after the job failed: %w", failureGrace, cause))
				})
			})
		}
	}
	return runJob(ctx, p.locality, p.root, failed)
}

// End leaves the job. Localities leave together, so none exits before locality 0 has
// said why, on which a launcher would end the rest.
func (p *process) End(failure error) {
	if p.locality == nil {
		return
	}
	defer locality.SetDefault(nil)
	defer gather.Resign()
	m, ctx := p.locality.Mesh, context.Background()
	if failure != nil {
		switch {
		case m.Rank() == 0: // in case Run has not got that far
			coordinators.On(p.locality).end(failure)
		case !coordinators.On(p.locality).ended.Load():
			m.Abort(failure)
			return
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*failureGrace)
		defer cancel()
	}
	_ = m.Leave(ctx) // the job's outcome is settled
}
