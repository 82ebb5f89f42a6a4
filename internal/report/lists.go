package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/snapshot"
)

// Lists writes the lists of --list-counters and --list-counter-infos, if
// they were asked for. In a job, locality 0 alone does.
func Lists(out io.Writer, names, infos bool) error {
	if !names && !infos || snapshot.Locality() != 0 {
		return nil
	}
	types := append(counters.Types(), counters.DerivedTypes()...)
	var lists bytes.Buffer
	if names {
		for _, t := range types {
			fmt.Fprintln(&lists, t.Name)
		}
	}
	if infos {
		for _, t := range types {
			fmt.Fprintf(&lists, "fullname: %s\nhelptext: %s\nunit:     %s\naccuracy: %s\nper:      %s\n\n",
				t.Name, t.Meaning, cmp.Or(t.Unit, "none"), t.Accuracy, cmp.Or(t.Per, "process"))
		}
	}
	if _, err := lists.WriteTo(out); err != nil {
		return fmt.Errorf("list the counters: %w", err)
	}
	return nil
}
