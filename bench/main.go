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
	"path/filepath"
	"strings"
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
	if len(args) > 0 && args[0] == probeCommand {
		return exit(1, checkUntimed())
	}
	cfg, err := parseFlags(args, stdout)
	if err != nil {
		return exit(2, err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return exit(1, benchmark(ctx, cfg, stdout, stderr))
}

func benchmark(ctx context.Context, cfg *config, out, warnings io.Writer) error {
	text := out
	if cfg.json || cfg.markdown {
		text = io.Discard
	}
	if err := checkWritable(cfg.plot); err != nil {
		return err
	}
	var rec *record
	var err error
	if len(cfg.from) > 0 {
		rec, err = replay(cfg, text, warnings)
	} else {
		rec, err = measureAll(ctx, cfg, text)
	}
	if err != nil {
		return err
	}
	rec.Targets = judge(targets, rec.Cases)
	switch {
	case cfg.json:
		err = rec.write(out)
	case cfg.markdown:
		_, err = io.WriteString(out, formatMarkdown(rec.Targets))
	default:
		_, err = io.WriteString(out, formatVerdicts(rec.Targets))
	}
	if cfg.plot != "" {
		err = errors.Join(err, writePlot(cfg.plot, rec))
	}
	return errors.Join(err, firstFault(rec.Cases))
}

// checkWritable finds a mistyped directory before a long run, and not after it.
func checkWritable(path string) error {
	if path == "" {
		return nil
	}
	trial, err := os.CreateTemp(filepath.Dir(path), ".bench")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

func measureAll(ctx context.Context, cfg *config, text io.Writer) (*record, error) {
	rec := &record{Machine: describeMachine()}
	if _, err := io.WriteString(text, formatHeading(rec.Machine, cfg)); err != nil {
		return nil, err
	}
	for _, w := range cfg.workloads {
		var family []*result
		for _, c := range w.cases(&cfg.sizes) {
			if cfg.targetsOnly && !targetsCover(c.Name) {
				continue
			}
			r := plan(w.name, c, cfg)
			family = append(family, r)
			relate(family)
			if err := r.measure(ctx, cfg); err != nil {
				return nil, err
			}
		}
		if _, err := io.WriteString(text, w.format(family)); err != nil {
			return nil, err
		}
		rec.Cases = append(rec.Cases, family...)
	}
	return rec, nil
}

// replay prints the tables of saved runs, as measureAll would have.
func replay(cfg *config, text, warnings io.Writer) (*record, error) {
	saved, err := readRecords(cfg.from, warnings)
	if err != nil {
		return nil, err
	}
	rec := &record{Machine: saved.Machine}
	tables := formatHeading(rec.Machine, cfg)
	for _, w := range cfg.workloads {
		family := saved.family(w.name)
		tables += w.format(family)
		rec.Cases = append(rec.Cases, family...)
	}
	_, err = io.WriteString(text, tables)
	return rec, err
}

func (w *workload) format(family []*result) string {
	if w.summary != nil && len(family) > 0 {
		return w.summary(family)
	}
	var text strings.Builder
	for _, r := range family {
		text.WriteString(formatResult(r))
	}
	return text.String()
}
