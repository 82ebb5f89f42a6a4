package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/spindle/spindle/cmd/spindle/internal/top"
)

const leastTopInterval = 10 * time.Millisecond

// A topView is how the frames are shown.
type topView struct {
	interval time.Duration
	frames   int
	plain    bool
	out      io.Writer
}

func newTopCommand() *cobra.Command {
	var view topView
	command := &cobra.Command{
		Use:   "top [flags] (-- PROGRAM [ARGS] | FILE | URL)",
		Short: "Watch a running program's workers, hottest locks and task names",
		Long: "Top starts a program, follows a growing counter log, or polls the handler of package counters/web.\n" +
			"q and Ctrl-C end it, and a program that it has started.",
		Args: func(command *cobra.Command, args []string) error {
			switch dash := command.ArgsLenAtDash(); {
			case len(args) == 0 || dash > 0 || dash < 0 && len(args) > 1:
				return errors.New("give one FILE, one URL, or -- and a program")
			case view.interval < leastTopInterval:
				return fmt.Errorf("--interval is %v; give %v or more", view.interval, leastTopInterval)
			case view.frames < 0:
				return fmt.Errorf("--frames is %d; give 1 or more, or 0 for no limit", view.frames)
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			view.out = command.OutOrStdout()
			view.plain = view.plain || view.frames > 0 || !isTerminalStream(view.out) || os.Getenv("TERM") == "dumb"
			ctx, second, release := catchSignals()
			defer release()
			if command.ArgsLenAtDash() == 0 {
				return view.runProgram(ctx, second, args, command.ErrOrStderr())
			}
			return view.follow(ctx, args[0])
		},
	}
	command.Flags().DurationVar(&view.interval, "interval", 500*time.Millisecond, "the time between samples")
	command.Flags().BoolVar(&view.plain, "plain", false, "print frames as text, as when the output is no terminal")
	command.Flags().IntVar(&view.frames, "frames", 0, "end after `N` plain frames")
	return command
}

func isTerminalStream(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (v topView) follow(ctx context.Context, name string) error {
	var source top.Source = &top.Log{Path: name}
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		address, err := url.Parse(name)
		if err != nil {
			return err
		}
		source, name = top.Server(address), address.Redacted()
	}
	first, err := source.Poll(ctx)
	if err != nil && !errors.Is(err, top.ErrNothingYet) {
		return fmt.Errorf("cannot watch %q: %w", name, err)
	}
	state := top.State{Title: name, Interval: first}
	if err != nil {
		state.Problem = err.Error()
	}
	if err := v.show(ctx, top.Watch(ctx, source, v.interval, state)); err != nil && !errors.Is(err, top.ErrQuit) {
		return err
	}
	return context.Cause(ctx)
}

// show returns nil when the states end, and [top.ErrQuit] if the user has seen enough.
func (v topView) show(ctx context.Context, states <-chan top.State) error {
	if !v.plain {
		switch err := top.Show(states); {
		case errors.Is(err, top.ErrInterrupted):
			return statusError{err, 128 + int(syscall.SIGINT)}
		case !errors.Is(err, top.ErrNoScreen):
			return err
		}
	}
	printed := make(chan error, 1)
	go func() { printed <- top.Print(v.out, states, v.frames) }()
	select {
	case err := <-printed:
		return err
	case <-ctx.Done(): // a reader that has stalled must not outlast a signal
		return nil
	}
}
