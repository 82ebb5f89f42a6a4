package settings

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/spindle/spindle/counters"
)

// PrintLists writes the lists of --list-counters and --list-counter-infos, if
// they were asked for.
func (s Settings) PrintLists(out io.Writer) error {
	var lists bytes.Buffer
	if s.ListCounters {
		for _, t := range counters.Types() {
			fmt.Fprintln(&lists, t.Name)
		}
	}
	if s.ListCounterInfos {
		for _, t := range counters.Types() {
			fmt.Fprintf(&lists, "fullname: %s\nhelptext: %s\nunit:     %s\naccuracy: %s\nper:      %s\n\n",
				t.Name, t.Meaning, cmp.Or(t.Unit, "none"), t.Accuracy, cmp.Or(t.Per, "process"))
		}
	}
	if _, err := lists.WriteTo(out); err != nil {
		return fmt.Errorf("list the counters: %w", err)
	}
	return nil
}
