package top

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/spindle/spindle/counters/logs"
)

const requestTimeout = 5 * time.Second

type server struct {
	address string
	latest  logs.Reading
}

// Server returns a [Source] that asks a handler of package counters/web. It asks
// for [Patterns], unless the address has a query.
func Server(address *url.URL) Source {
	asking := *address
	if asking.RawQuery == "" {
		asking.RawQuery = url.Values{"counter": Patterns()}.Encode()
	}
	return &server{address: asking.String()}
}

func (s *server) Poll(ctx context.Context) (*Interval, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the long query
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body := http.MaxBytesReader(nil, response.Body, maxWindow)
	if response.StatusCode != http.StatusOK {
		var answer struct{ Error string }
		_ = json.NewDecoder(io.LimitReader(body, firstWindow)).Decode(&answer) // another handler gives no reason
		return nil, fmt.Errorf("the server answers %d: %q", response.StatusCode, cmp.Or(answer.Error, http.StatusText(response.StatusCode)))
	}
	log, err := logs.Read(body)
	if errors.Is(err, logs.ErrNoCounters) {
		err = errors.New("the answer has no counters; give the address of a web.Handler")
	}
	if err != nil {
		return nil, err
	}
	before, after := s.latest, log.Runs[0].Readings[0]
	if s.latest = after; after.Time() == before.Time() { // its runtime has closed
		return nil, nil
	}
	if !follows(before, after) {
		before = logs.Reading{}
	}
	return between(before, after), nil
}
