package machine

import (
	"fmt"
	"slices"
	"strings"
)

// Report has a line for each worker. maskOf gives its CPUs, or why it has none of
// its own. The remarks say if the topology is unknown, give the reason for the
// number of workers, and warn of each core to which several are confined.
func (p *Plan) Report(maskOf func(worker int) ([]int, error)) (lines string, remarks []string) {
	if p.machine.Note != "" && p.Masks != nil {
		remarks = append(remarks, p.machine.Note)
	}
	if p.Why != "" {
		remarks = append(remarks, fmt.Sprintf("the number of workers is %d because %s", p.Workers, p.Why))
	}
	var text strings.Builder
	cores := Split(p.machine.CPUs, ByCore)
	confined := make([][]int, len(cores))
	for w := range p.Workers {
		mask, unpinned := maskOf(w)
		switch {
		case unpinned != nil:
			fmt.Fprintf(&text, "worker-thread#%d: unpinned: %v\n", w, unpinned)
			continue
		case len(mask) == 1:
			fmt.Fprintf(&text, "worker-thread#%d: CPU %d\n", w, mask[0])
		default:
			fmt.Fprintf(&text, "worker-thread#%d: CPUs %s\n", w, FormatList(mask))
		}
		for i, core := range cores {
			if !slices.ContainsFunc(mask, func(id int) bool {
				return !slices.ContainsFunc(core, func(c CPU) bool { return c.ID == id })
			}) {
				confined[i] = append(confined[i], w)
			}
		}
	}
	for i, workers := range confined {
		if len(workers) > 1 {
			remarks = append(remarks, fmt.Sprintf("warning: workers %s share core %d (CPU %s)",
				FormatList(workers), i, FormatList(IDs(cores[i]))))
		}
	}
	return text.String(), remarks
}
