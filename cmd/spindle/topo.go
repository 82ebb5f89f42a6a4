package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/text"
)

type topoOptions struct {
	sysroot, format, threads string
	request                  machine.Request
}

func newTopoCommand() *cobra.Command {
	var o topoOptions
	command := &cobra.Command{
		Use:     "topo",
		Short:   "Show the machine's cores, caches and nodes, and where workers would go",
		Example: "  spindle topo\n  spindle topo --threads=cores --bind=scatter\n  spindle topo --sysroot snapshot --format=tsv",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			text, err := o.show(command.ErrOrStderr())
			if err != nil {
				return statusError{err, statusUsage}
			}
			_, err = io.WriteString(command.OutOrStdout(), text)
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.sysroot, "sysroot", "", "read sys and proc under `DIR`, a copy of another machine's")
	flags.StringVar(&o.format, "format", "text", "text, or tsv for a row for each usable CPU")
	flags.StringVar(&o.threads, "threads", "", "show the placement of `N` workers; or cores, or all")
	flags.StringVar(&o.request.Bind, "bind", "", "show the placement under `BINDING`: auto, none, balanced, compact, scatter, numa-balanced, CPUs or a mapping")
	flags.StringVar(&o.request.BindTo, "bind-to", "", "bind each worker to a whole `UNIT`: hwthread, core, l3 or numa")
	return command
}

func (o topoOptions) show(notes io.Writer) (content string, err error) {
	if o.format != "text" && o.format != "tsv" {
		return "", fmt.Errorf("--format: unknown format %s; give text or tsv", text.Quote(o.format))
	}
	if o.threads != "" {
		if o.request.Threads, err = machine.ParseThreads(o.threads); err != nil {
			return "", fmt.Errorf("--threads: %w", err)
		}
	}
	placed := o.request.Threads != 0 || o.request.Bind != "" || o.request.BindTo != ""
	var host *machine.Machine
	if o.sysroot == "" {
		host = machine.Host()
		o.request.Procs, o.request.ProcsGiven = runtime.GOMAXPROCS(0), os.Getenv("GOMAXPROCS") != ""
	} else if info, err := os.Stat(o.sysroot); err != nil || !info.IsDir() {
		return "", fmt.Errorf("--sysroot: %s is not a directory", text.Quote(o.sysroot))
	} else {
		host = machine.Read(os.DirFS(o.sysroot), nil)
	}
	if host.Note != "" {
		fmt.Fprintln(notes, "spindle:", host.Note)
	}
	plan, err := machine.Make(o.request, host, machine.Neighbours{})
	switch {
	case err != nil:
		return "", err
	case o.format == "tsv":
		return topoTable(host, plan, placed), nil
	}
	lines, remarks := plan.Report(func(w int) ([]int, error) {
		if plan.Unpinned != nil {
			return nil, plan.Unpinned
		}
		return plan.Masks[w], nil
	})
	if content = topoSummary(host); placed {
		return content + "\n" + lines + strings.Join(append(remarks, ""), "\n"), nil
	}
	if content += fmt.Sprintf("\nworkers by default: %d", plan.Workers); plan.Why != "" {
		content += ", because " + plan.Why
	}
	return content + "\n", nil
}

func topoTable(m *machine.Machine, plan *machine.Plan, placed bool) string {
	var text strings.Builder
	if text.WriteString("os_index\tcore\tl3\tnuma\tpackage"); placed {
		text.WriteString("\tworkers")
	}
	for _, c := range slices.SortedFunc(slices.Values(m.CPUs), func(a, b machine.CPU) int { return cmp.Compare(a.ID, b.ID) }) {
		if fmt.Fprintf(&text, "\n%d\t%d\t%d\t%d\t%d", c.ID, c.Core, c.L3, c.Node, c.Package); placed {
			var workers []int
			for w, mask := range plan.Masks {
				if slices.Contains(mask, c.ID) {
					workers = append(workers, w)
				}
			}
			text.WriteString("\t" + machine.FormatList(workers))
		}
	}
	return text.String() + "\n"
}

func topoSummary(m *machine.Machine) string {
	var text strings.Builder
	line := func(label string, cpus []int) {
		if len(cpus) > 0 {
			fmt.Fprintf(&text, "%-14s %s\n", label, machine.FormatList(cpus))
		}
	}
	section := func(name string, level machine.Level) {
		for _, cpus := range machine.Split(m.CPUs, level) {
			if number := level(cpus[0]); number != machine.None {
				line(fmt.Sprint(name, " ", number), machine.IDs(cpus))
			}
		}
	}
	line("usable CPUs", machine.IDs(m.CPUs))
	line("not allowed", m.Excluded)
	line("offline", m.Offline)
	if m.Quota > 0 {
		fmt.Fprintf(&text, "%-14s %.4g CPUs\n", "quota", m.Quota)
	}
	if kinds := machine.Split(m.CPUs, machine.ByKind); len(kinds) > 1 {
		slices.SortFunc(kinds, func(a, b []machine.CPU) int { return a[0].Kind - b[0].Kind })
		for i, cpus := range kinds {
			line([]string{"fast", "slow", "slower"}[min(i, 2)], machine.IDs(cpus))
		}
	}
	section("package", machine.ByPackage)
	section("NUMA node", machine.ByNode)
	section("L3", machine.ByL3)
	section("core", machine.ByCore)
	return text.String()
}
