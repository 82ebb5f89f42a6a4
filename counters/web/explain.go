package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"runtime/trace"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/report/blame"
	"github.com/spindle/spindle/internal/report/page"
	"github.com/spindle/spindle/internal/text"
)

const (
	usualSeconds = 10
	maxSeconds   = 60
	maxRequests  = 4 // of which one is answered at a time, since reading a trace takes a CPU
)

// ExplainHandler returns a handler that answers "why was it slow in the last N
// seconds?". Until ctx is done, it keeps a snapshot from source for each of the last 60.
//
// With a recorder, which the caller starts and stops, the answer covers every
// goroutine and names lines. With nil it comes from the counters alone.
//
// The query parameter "seconds" is 1 to 60, and 10 by default. "format" is text,
// json (an [explain.Report]) or html; by default a browser gets html, and others
// text. A bad query gets status 400, and a fifth request in progress 429.
func ExplainHandler(ctx context.Context, source func() *counters.Snapshot, recorder *trace.FlightRecorder) http.Handler {
	if source == nil {
		panic("web: ExplainHandler needs a source, such as counters.Read")
	}
	e := &explainer{source: source, recorder: recorder, admitted: make(chan struct{}, maxRequests), turn: make(chan struct{}, 1), stopped: ctx.Done()}
	e.keep()
	go func() {
		for seconds := time.Tick(time.Second); ctx.Err() == nil; {
			select {
			case <-seconds:
				e.keep()
			case <-ctx.Done():
			}
		}
	}()
	return e
}

type explainer struct {
	source         func() *counters.Snapshot
	recorder       *trace.FlightRecorder
	admitted, turn chan struct{}
	stopped        <-chan struct{}

	mu      sync.Mutex
	history []moment // the oldest first
}

type moment struct {
	time     time.Time
	snapshot *counters.Snapshot
}

func (e *explainer) keep() {
	now := moment{time.Now(), e.source()}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.history = append(slices.Delete(e.history, 0, max(0, len(e.history)-maxSeconds)), now)
}

func (e *explainer) nearest(to time.Time) moment {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.MinFunc(e.history, func(a, b moment) int { return cmp.Compare(a.time.Sub(to).Abs(), b.time.Sub(to).Abs()) })
}

func (e *explainer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "an explanation can only be read; use GET", http.StatusMethodNotAllowed)
		return
	}
	window, format, err := question(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case <-e.stopped:
		http.Error(w, "the handler's context is done, so it keeps no history", http.StatusServiceUnavailable)
		return
	default:
	}
	select {
	case e.admitted <- struct{}{}:
		defer func() { <-e.admitted }()
	default:
		w.Header().Set("Retry-After", "1")
		http.Error(w, fmt.Sprintf("%d explanations are in progress; try again", maxRequests), http.StatusTooManyRequests)
		return
	}
	if content, ok := e.explain(r.Context(), window); ok {
		write(w, format, content)
	}
}

func question(r *http.Request) (window time.Duration, format string, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return 0, "", fmt.Errorf("the query is malformed: %w", err)
	}
	for name := range query {
		if name != "seconds" && name != "format" {
			return 0, "", fmt.Errorf("there is no parameter %s, only seconds and format", text.Quote(name))
		}
	}
	seconds, err := strconv.Atoi(cmp.Or(query.Get("seconds"), strconv.Itoa(usualSeconds)))
	if err != nil || seconds < 1 || seconds > maxSeconds {
		return 0, "", fmt.Errorf("seconds=%s: give a whole number from 1 to %d", text.Quote(query.Get("seconds")), maxSeconds)
	}
	if format = "text"; strings.Contains(r.Header.Get("Accept"), "text/html") {
		format = "html"
	}
	if format = cmp.Or(query.Get("format"), format); !slices.Contains([]string{"text", "json", "html"}, format) {
		return 0, "", fmt.Errorf("format=%s: give text, json or html", text.Quote(format))
	}
	return time.Duration(seconds) * time.Second, format, nil
}

// explain gives up if the client goes away before its turn.
func (e *explainer) explain(ctx context.Context, window time.Duration) (page.Content, bool) {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return page.Content{}, false
	}
	now := moment{time.Now(), e.source()}
	from := e.nearest(now.time.Add(-window))
	process, err := e.traced(ctx, from.time)
	if process != nil { // the recorder may hold less
		from = e.nearest(now.time.Add(-time.Duration(process.Wall * float64(time.Second))))
	}
	in := explain.FromSnapshot(now.snapshot.Since(from.snapshot))
	in.Process = process
	report, covered := explain.Runs(in), now.time.Sub(from.time).Seconds()
	if len(report.Runs) > 0 {
		covered = report.Runs[0].Wall
	}
	if err != nil {
		report.Notes = append(report.Notes, text.Printable(fmt.Sprintf("The flight recorder gave no whole trace: %v.", err)))
	}
	if covered < window.Seconds()-1 {
		report.Notes = append(report.Notes, fmt.Sprintf("The history covers only the last %s.", text.Duration(covered)))
	}
	return page.Content{Title: "the last " + text.Duration(covered), Report: report, Inputs: []explain.Input{in}}, true
}

func (e *explainer) traced(ctx context.Context, since time.Time) (*explain.Process, error) {
	if e.recorder == nil {
		return nil, nil
	}
	var recorded bytes.Buffer // as large as the recorder's own
	if _, err := e.recorder.WriteTo(&recorded); err != nil {
		return nil, err
	}
	return blame.Read(ctx, &recorded, blame.Options{Since: since})
}

func write(w http.ResponseWriter, format string, content page.Content) {
	var body bytes.Buffer
	var err error
	switch format {
	case "json":
		w.Header().Set("Content-Type", "application/json")
		err = json.NewEncoder(&body).Encode(content.Report)
	case "html":
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		err = page.Write(&body, content)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, err = content.Report.WriteTo(&body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = w.Write(body.Bytes()) // fails only if the client has gone
}
