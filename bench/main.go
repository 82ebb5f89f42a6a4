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
		measured, err := w.measure(ctx, cfg, text)
		if err != nil {
			return err
		}
		results = append(results, measured...)
	}
	verdicts := judge(targets, results, cfg.workers)
	_, err := io.WriteString(text, formatVerdicts(verdicts))
	if cfg.json {
		err = writeJSON(out, host, results, verdicts)
	}
	return errors.Join(err, firstFault(results))
}

// measure prints each case's tables as soon as it has them, or else the workload's summary at the end.
func (w *workload) measure(ctx context.Context, cfg *config, text io.Writer) ([]*result, error) {
	var results []*result
	for _, c := range w.cases(&cfg.sizes) {
		if cfg.targetsOnly && !targetsCover(c.Name) {
			continue
		}
		r := plan(w.name, c, cfg)
		if err := r.measure(ctx, cfg); err != nil {
			return nil, err
		}
		results = append(results, r)
		r.first = results[0]
		if w.summary == nil {
			if _, err := io.WriteString(text, formatResult(r, cfg.workers)); err != nil {
				return nil, err
			}
		}
	}
	if w.summary == nil || len(results) == 0 {
		return results, nil
	}
	_, err := io.WriteString(text, w.summary(results, cfg.workers))
	return results, err
}
