package main

import (
	"fmt"
	"strings"
)

// A table aligns its first column left and the others right. Its first line has every column.
type table []line

// A line's remark follows its last cell and widens no column.
type line struct {
	cells  []string
	remark string
}

func (t table) String() string {
	widths := make([]int, len(t[0].cells))
	for _, l := range t {
		for i, cell := range l.cells {
			widths[i] = max(widths[i], len(cell))
		}
	}
	widths[0] = -widths[0] // fmt pads a negative width on the right
	var text strings.Builder
	for _, l := range t {
		var padded []string
		for i, cell := range l.cells {
			padded = append(padded, fmt.Sprintf("%*s", widths[i], cell))
		}
		text.WriteString(strings.TrimRight(strings.Join(append(padded, l.remark), "  "), " ") + "\n")
	}
	return text.String()
}
