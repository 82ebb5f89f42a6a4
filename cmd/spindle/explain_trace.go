package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/report/blame"
)

const (
	maxSeconds    = 600
	answerTimeout = 15 * time.Second // beyond the time of recording
)

// addTrace explains what is whole of a trace that is cut off, and still fails.
func (r *fileReader) addTrace(ctx context.Context, name string, trace io.Reader, size int64, o blame.Options) error {
	meter := &meter{Reader: trace, size: size, progress: newProgress(r.stderr, false, false), shown: time.Now()}
	process, err := blame.Read(ctx, meter, o)
	meter.progress.erase()
	if process != nil {
		r.inputs = append(r.inputs, explain.Input{Source: name, Process: process})
	}
	return err
}

// A meter shows how much of a long trace has been read.
type meter struct {
	io.Reader
	done, size int64 // the size is 0 if unknown
	progress   *progress
	shown      time.Time
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.done += int64(n)
	show, interval := m.progress.status, time.Second/2
	if m.progress.columns <= 0 {
		show, interval = m.progress.note, 5*time.Second
	}
	if time.Since(m.shown) >= interval {
		line := fmt.Sprintf("reading the trace: %d MB", m.done/1e6)
		if m.size > 0 {
			line += fmt.Sprintf(" of %d", m.size/1e6)
		}
		show(line)
		m.shown = time.Now()
	}
	return n, err
}

func isURL(arg string) bool {
	return strings.HasPrefix(arg, "http://") || strings.HasPrefix(arg, "https://")
}

// pprofRoot accepts a server, its /debug/pprof/, or one of the pages below that.
func pprofRoot(address string) (*url.URL, error) {
	root, err := url.Parse(address)
	if err != nil || root.Host == "" {
		return nil, errors.New("it is no valid URL; write it as http://HOST:PORT/debug/pprof")
	}
	if before, _, found := strings.Cut(root.Path, "/debug/pprof"); found || strings.Trim(root.Path, "/") == "" {
		root.Path = strings.TrimSuffix(before, "/") + "/debug/pprof"
	}
	return root, nil
}

// addService records a running service. The CPU profile is asked for only because
// its samples then go into the trace too.
func (r *fileReader) addService(root *url.URL) error {
	duration := time.Duration(r.seconds) * time.Second
	ctx, _, release := catchSignals() // so that the temporary file goes
	defer release()
	recording, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(duration+answerTimeout, func() { cancel(fmt.Errorf("it did not answer within %v", duration+answerTimeout)) }).Stop()
	say(r.stderr, "recording %s for %v", root.Redacted(), duration)

	var fetches sync.WaitGroup
	var allocations *profile.Profile
	var noSamples error
	fetches.Go(func() { noSamples = r.fetch(recording, root, "profile", discard) })
	fetches.Go(func() {
		// Without it, the samples in the allocator serve.
		_ = r.fetch(recording, root, "allocs", func(body io.Reader) (err error) {
			allocations, err = profile.Parse(io.LimitReader(body, maxFileSize))
			return err
		})
	})
	// Reading may be slower than recording, and must not hold the service up.
	file, err := os.CreateTemp("", "spindle-trace-")
	var size int64
	if err == nil {
		defer os.Remove(file.Name())
		defer file.Close()
		err = r.fetch(recording, root, "trace", func(body io.Reader) (err error) {
			size, err = io.Copy(file, body)
			return err
		})
	}
	if err != nil {
		cancel(err)
	}
	if fetches.Wait(); size == 0 {
		return cmp.Or(err, errors.New("its answer is empty, and so no Go execution trace"))
	}
	if noSamples != nil {
		r.remark("The service gave no CPU profile: %v.", noSamples)
	}
	return cmp.Or(r.addTrace(ctx, root.Redacted(), io.NewSectionReader(file, 0, size), size, blame.Options{Allocations: allocations}), err)
}

func discard(r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}

func (r *fileReader) fetch(ctx context.Context, root *url.URL, page string, read func(io.Reader) error) error {
	address := root.JoinPath(page)
	query := address.Query()
	query.Set("seconds", fmt.Sprint(r.seconds))
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no answer: %w", failure.Err)
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return read(response.Body)
	case http.StatusNotFound:
		return fmt.Errorf("there is no /%s (404); does the service import net/http/pprof, and serve it here?", strings.TrimPrefix(address.Path, "/"))
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, 200)) // the status says enough
	return fmt.Errorf("it answered %s: %q", response.Status, strings.TrimSpace(string(reason)))
}
