// Bench measures Spindle beside serial Go and other task runtimes, and says
// which of the project's targets hold. README.md is its manual.
//
// Reading order: workloads.go (what is run), contenders.go (who runs it),
// rounds.go and child.go (how it is measured), targets.go (what must hold).
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

func run(args []string, stdout, stderr io.Writer) (status int) {
	exit := func(status int, err error) int {
		if err == nil || errors.Is(err, flag.ErrHelp) {
			return 0
		}
		_, _ = fmt.Fprintln(stderr, "bench:", err)
		return status
	}
	if len(args) > 0 && args[0] == childCommand {
		return exit(1, serveChild(args[1:], stdout))
	}
	cfg, err := parseFlags(args, stdout)
	if err != nil {
		return exit(2, err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return exit(1, benchmark(ctx, cfg, stdout))
}

// benchmark prints each case's tables as soon as it has them.
func benchmark(ctx context.Context, cfg *config, out io.Writer) error {
	text := out
	if cfg.json {
		text = io.Discard
	}
	host := describeMachine()
	if _, err := io.WriteString(text, formatHeading(host, cfg)); err != nil {
		return err
	}
	var results []*result
	for _, w := range cfg.workloads {
		for _, c := range w.cases(&cfg.sizes) {
			r := plan(w.name, c, cfg)
			if err := r.measure(ctx, cfg); err != nil {
				return err
			}
			results = append(results, r)
			if _, err := io.WriteString(text, formatResult(r, cfg.workers)); err != nil {
				return err
			}
		}
	}
	verdicts := judge(targets, results, cfg.workers)
	_, err := io.WriteString(text, formatVerdicts(verdicts))
	if cfg.json {
		err = writeJSON(out, host, results, verdicts)
	}
	return errors.Join(err, firstFault(results))
}
