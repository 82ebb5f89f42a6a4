// Command sharing counts what would limit Spindle on many cores: the writes to cache lines that
// several workers write, and the locks taken. It is a model (see package counted), and times nothing.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spindle/spindle/bench/sharing/counted"
)

const legend = `A MODEL, not measured scaling: counts of atomic, relaxed and mutex writes, with the workers in lockstep.
Figures are per task (fib: per fork; loop: per item; snapshot: per snapshot).

active   workers that ran a task
writes   all of them, steals and the idle protocol aside; of those,
shared     to a 64-byte line that several workers write
moves      to a line that another worker wrote last
locks    sync.Mutexes taken, steals and the idle protocol aside; then those on shared lines
steal    writes while stealing
idle     writes while going idle, searching and waking others
hottest  moves of the one line that moves most, with steals and idling
`

func main() {
	names := flag.String("workloads", "tree,fib,loop,futures,locks,snapshot", "what to run")
	counts := flag.String("workers", "2,64,256", "worker counts, each from 1 to 1024")
	top := flag.Uint("sites", 3, "how many sites to name for each workload, at the last worker count")
	timeout := flag.Duration("timeout", time.Minute, "the limit on one row")
	flag.Parse()
	log.SetFlags(0)
	if err := run(strings.Split(*names, ","), strings.Split(*counts, ","), int(*top), *timeout); err != nil {
		log.Fatal(err)
	}
}

func run(names, counts []string, top int, timeout time.Duration) error {
	for _, count := range counts {
		if n, err := strconv.Atoi(count); err != nil || n < 1 || n > 1024 {
			return fmt.Errorf("-workers has %q; each must be a number from 1 to 1024", count)
		}
	}
	dir, err := os.MkdirTemp("", "spindle-sharing")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, root, err := build(dir)
	if err != nil {
		return err
	}
	fmt.Print(legend, "\n")
	var sites strings.Builder
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer func() {
		table.Flush()
		fmt.Print(strings.ReplaceAll(sites.String(), filepath.ToSlash(root)+"/", ""))
	}()
	fmt.Fprintln(table, "workload\tworkers\tactive\ttasks\twrites\tshared\tmoves\tlocks\tshared\tsteal\tidle\thottest\t")
	for _, name := range names {
		var r counted.Report
		for _, workers := range counts {
			if r, err = model(binary, name, workers, timeout); err != nil {
				return err
			}
			printRow(table, name, workers, r)
		}
		fmt.Fprintf(&sites, "\n%s on %s workers, the sites with the most moves:\n", name, counts[len(counts)-1])
		printSites(&sites, r, top)
	}
	return nil
}

func model(binary, name, workers string, timeout time.Duration) (r counted.Report, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, name, workers)
	cmd.Env = append(os.Environ(), "GODEBUG=asyncpreemptoff=1", "SPINDLE_BIND=none")
	out, err := output(cmd)
	if ctx.Err() != nil {
		return r, fmt.Errorf("%s on %s workers took over %v; see -timeout", name, workers, timeout)
	} else if err != nil {
		return r, err
	}
	err = json.Unmarshal(out, &r)
	return r, err
}

func printRow(w io.Writer, name, workers string, r counted.Report) {
	var sums [len(r.Sites)]counted.Counts
	for phase, sites := range r.Sites {
		for _, c := range sites {
			sums[phase].Add(c)
		}
	}
	fmt.Fprintf(w, "%s\t%s\t%d\t%d\t", name, workers, r.Workers, r.Tasks)
	c := sums[counted.Working]
	for _, n := range []int{c.Writes, c.Shared, c.Moves, c.Locks, c.SharedLocks, sums[counted.Stealing].Writes, sums[counted.Idling].Writes, r.Hottest} {
		fmt.Fprintf(w, "%.3f\t", float64(n)/float64(r.Tasks))
	}
	fmt.Fprintln(w)
}

// printSites names the top sites of the work, and a third as many of each other phase.
func printSites(w io.Writer, r counted.Report, top int) {
	for phase, label := range [...]string{counted.Working: "work", counted.Stealing: "steal", counted.Idling: "idle"} {
		sites, limit := r.Sites[phase], top
		if counted.Phase(phase) != counted.Working {
			limit /= 3
		}
		names := slices.SortedFunc(maps.Keys(sites), func(a, b string) int { return cmp.Or(sites[b].Moves-sites[a].Moves, cmp.Compare(a, b)) })
		for _, name := range names[:min(limit, len(names))] {
			c, tasks := sites[name], float64(r.Tasks)
			if c.Moves == 0 {
				break
			}
			fmt.Fprintf(w, "  %-5s %8.3f moves %8.3f shared  %s\n", label, float64(c.Moves)/tasks, float64(c.Shared)/tasks, name)
		}
	}
}
