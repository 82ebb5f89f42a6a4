package web

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/spindle/spindle/counters"
)

// NewVar returns an expvar.Var that shows the counters of the patterns, or every
// counter but the histograms, from a new snapshot each time. Figures that were
// not measured are left out. The error for a bad pattern wraps [counters.ErrUnknown].
//
// The caller passes it to expvar.Publish. This package does not import expvar,
// since that alone adds /debug/vars to http.DefaultServeMux.
func NewVar(source func() *counters.Snapshot, patterns ...string) (fmt.Stringer, error) {
	if source == nil {
		return nil, errors.New("web: NewVar needs a source, such as counters.Read")
	}
	if len(patterns) == 0 {
		patterns = everything
	}
	if _, err := source().Select(patterns...); errors.Is(err, counters.ErrUnknown) {
		return nil, err
	}
	return &variable{source, slices.Clone(patterns)}, nil
}

type variable struct {
	source   func() *counters.Snapshot
	patterns []string
}

// String always returns valid JSON, or it would spoil the whole of /debug/vars.
func (v *variable) String() string {
	text, err := record(v.source(), v.patterns)
	if text == nil {
		text = errorRecord(err)
	}
	return string(bytes.TrimSpace(text))
}
