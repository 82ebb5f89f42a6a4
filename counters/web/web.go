// Package web serves Spindle's counters as JSON, over HTTP or through expvar.
// The JSON is the record of [logs.JSON], so package logs reads it back.
//
// Importing the package registers nothing and listens nowhere:
//
//	mux.Handle("/debug/counters", web.Handler(counters.Read))
//
// A program without a server of its own can use [Listen] and [Serve]. The
// counters show the names of locks, tasks and source files, and nothing here
// asks who is reading.
package web

import (
	"bytes"
	"errors"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

// everything is each total with its workers, and then the same for each name.
var everything = []string{"/*", "/*@*"}

// record returns the JSON of the counters that the patterns name. With an error
// that wraps [counters.ErrUnavailable], it still returns all the others.
func record(s *counters.Snapshot, patterns []string) ([]byte, error) {
	samples, err := s.Select(patterns...)
	if errors.Is(err, counters.ErrUnknown) {
		return nil, err
	}
	var text bytes.Buffer
	if err := logs.NewWriter(&text, logs.JSON, logs.Options{}).Write(samples); err != nil {
		return nil, err
	}
	return text.Bytes(), err
}
