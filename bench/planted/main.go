// Planted checks the explainer against programs that have one planted cause, or
// none. It needs two quiet cores. docs/explain.md says how to use it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/spindle/spindle/bench/internal/quota"
)

var (
	set      = flag.String("set", "first", "run the programs of this `set`")
	only     = flag.String("run", "", "run only the programs that match this `regexp`")
	repeats  = flag.Int("repeats", 5, "runs of each program at each of three strengths, or with -span on each number of workers")
	save     = flag.String("save", "", "save each run as `dir`/PLANTED/PROGRAM.STRENGTH.REPEAT.txt")
	saved    = flag.String("judge", "", "run nothing, and judge what was saved in `dir`")
	markdown = flag.Bool("markdown", false, "print the table as Markdown")
	verbose  = flag.Bool("v", false, "print the explanation of every run, not only the verdict of a miss")
	span     = flag.Bool("span", false, "check the measured parallelism of programs whose work and span are known")
)

func main() {
	if role := os.Getenv(roleVariable); role != "" {
		play(role)
		return
	}
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "planted:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	if *span {
		return checkSpans(ctx, wanted)
	}
	var results tally
	if *saved != "" {
		err = judgeSaved(&results, *saved, wanted)
	} else {
		err = runSet(ctx, &results, wanted)
	}
	fmt.Print(results.table(*markdown))
	return errors.Join(err, results.shortfall())
}

func runSet(ctx context.Context, results *tally, wanted *regexp.Regexp) error {
	if sets[*set] == nil {
		return fmt.Errorf("-set: there is no set %q, only %q", *set, slices.Sorted(maps.Keys(sets)))
	}
	// Repeats go round, so that a noisy second does not hit all those of one program.
	for repeat := range *repeats {
		fmt.Fprintf(os.Stderr, "round %d of %d\n", repeat+1, *repeats)
		for _, p := range sets[*set] {
			for s := strength(0); s < 3 && wanted.MatchString(p.name); s++ {
				if err := runOnce(ctx, results, p, s, fmt.Sprintf("%s.%d.%d", p.name, s, repeat)); err != nil {
					return fmt.Errorf("%s: %w", p.name, err)
				}
			}
		}
	}
	return nil
}

func runOnce(ctx context.Context, results *tally, p program, s strength, name string) error {
	log, err := record(ctx, *set, p, s)
	if errors.Is(err, quota.ErrNoCgroup) {
		results.skip(fmt.Sprintf("%s: %v", p.name, err))
		return nil
	}
	if dir := filepath.Join(*save, string(p.planted)); err == nil && *save != "" {
		err = errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, name+".txt"), log, 0o666))
	}
	if err != nil {
		return err
	}
	return results.judge(string(p.planted), name, log)
}

func judgeSaved(results *tally, dir string, wanted *regexp.Regexp) error {
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*.txt"))
	for _, path := range paths {
		if name := filepath.Base(path); wanted.MatchString(name) {
			log, err := os.ReadFile(path)
			if err == nil {
				err = results.judge(filepath.Base(filepath.Dir(path)), name, log)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	return err
}
