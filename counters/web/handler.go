package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/text"
)

const (
	parameter   = "counter"
	maxPatterns = 100
	maxReasons  = 10 // in headers, which proxies keep small
)

// Handler returns a handler that answers GET with one snapshot from source, such
// as [counters.Read] or a runtime's Snapshot method.
//
// Each query parameter "counter" is a pattern, as in [counters.Snapshot.Select].
// There may be 100; without any, the answer has every counter but the histograms.
// A bad one gets status 400 and {"error": "..."} with the nearest match. Figures
// that were not measured are left out, and the header Spindle-Unavailable says why.
func Handler(source func() *counters.Snapshot) http.Handler {
	if source == nil {
		panic("web: Handler needs a source, such as counters.Read")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff") // a lock's name may look like HTML
		w.Header().Set("Cache-Control", "no-store")
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			fail(w, http.StatusMethodNotAllowed, errors.New("the counters can only be read; use GET"))
			return
		}
		patterns, err := patternsIn(r.URL.RawQuery)
		if err != nil {
			fail(w, http.StatusBadRequest, err)
			return
		}
		body, err := record(source(), patterns)
		switch {
		case errors.Is(err, counters.ErrUnknown):
			fail(w, http.StatusBadRequest, err)
			return
		case errors.Is(err, counters.ErrUnavailable):
			reasons := strings.Split(err.Error(), "\n")
			w.Header()["Spindle-Unavailable"] = reasons[:min(len(reasons), maxReasons)]
		case err != nil:
			fail(w, http.StatusInternalServerError, err)
			return
		}
		_, _ = w.Write(body) // fails only if the client has gone
	})
}

func patternsIn(rawQuery string) ([]string, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, fmt.Errorf("the query is malformed: %w; write # as %%23, ; as %%3B and %% as %%25", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if name != parameter {
			return nil, fmt.Errorf("there is no parameter %s; write ?%s=PATTERN", text.Quote(name), parameter)
		}
	}
	patterns := query[parameter]
	switch {
	case len(patterns) == 0:
		return everything, nil
	case len(patterns) > maxPatterns:
		return nil, fmt.Errorf("the query has %d patterns, and may have %d; use wildcards", len(patterns), maxPatterns)
	case strings.HasSuffix(patterns[len(patterns)-1], "{locality"): // clients drop all that follows a #
		return nil, fmt.Errorf("the pattern %s is cut short; in a URL, write # as %%23", text.Quote(patterns[len(patterns)-1]))
	}
	return patterns, nil
}

func fail(w http.ResponseWriter, status int, err error) {
	w.WriteHeader(status)
	_, _ = w.Write(errorRecord(err)) // fails only if the client has gone
}

func errorRecord(err error) []byte {
	text, _ := json.Marshal(map[string]string{"error": err.Error()}) // strings always encode
	return append(text, '\n')
}
