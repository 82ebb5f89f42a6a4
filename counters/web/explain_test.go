package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime/trace"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/web"
)

func ExampleExplainHandler() {
	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: time.Minute, MaxBytes: 64 << 20})
	if err := recorder.Start(); err != nil {
		log.Fatal(err)
	}
	defer recorder.Stop()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	mux := http.NewServeMux()
	mux.Handle("/debug/explain", web.ExplainHandler(ctx, counters.Read, recorder))

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/debug/explain?seconds=30&format=json", nil))
	fmt.Println(answer.Code, answer.Header().Get("Content-Type"))
	// Output: 200 application/json
}

func why(handler http.Handler, query string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/?"+query, nil))
	return answer
}

func noCounters() *counters.Snapshot { return new(counters.Snapshot) }

func TestTheExplanationCoversGoroutinesInEachFormat(t *testing.T) {
	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
	require.NoError(t, recorder.Start())
	defer recorder.Stop()
	handler := web.ExplainHandler(t.Context(), counters.Read, recorder)

	var report explain.Report
	require.NoError(t, json.Unmarshal(why(handler, "format=json").Body.Bytes(), &report))
	require.True(t, report.Runs[0].OfProcess)
	require.NotEqual(t, explain.Healthy, report.Verdict.Outcome)
	require.Contains(t, why(handler, "").Body.String(), "Where the time went")
	require.Contains(t, why(handler, "format=html").Body.String(), "<title>Spindle: the last ")

	recorder.Stop()
	require.Contains(t, why(handler, "").Body.String(), "The flight recorder gave no whole trace")
}

func TestTheWindowIsTheLastSecondsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		handler := web.ExplainHandler(ctx, noCounters, nil)
		time.Sleep(5 * time.Second)
		require.Contains(t, why(handler, "seconds=30").Body.String(), "covers only the last 5 s")
		time.Sleep(time.Hour)
		for _, seconds := range []int{1, 30, 60} {
			require.Contains(t, why(handler, fmt.Sprint("format=html&seconds=", seconds)).Body.String(), fmt.Sprintf("the last %d s<", seconds))
		}
		stop()
		require.Equal(t, http.StatusServiceUnavailable, why(handler, "").Code)
	})
}

func TestABadQuestionIsRefused(t *testing.T) {
	handler := web.ExplainHandler(t.Context(), noCounters, nil)
	for query, message := range map[string]string{
		"seconds=0": "1 to 60", "seconds=61": "1 to 60", "seconds=1m": "1 to 60", "format=xml": "text, json or html", "second=1": "no parameter", "%": "malformed",
	} {
		answer := why(handler, query)
		require.Equal(t, http.StatusBadRequest, answer.Code, query)
		require.Contains(t, answer.Body.String(), message)
	}
}

func TestRequestsInProgressAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var slow atomic.Bool
		release, codes := make(chan struct{}), make(chan int)
		handler := web.ExplainHandler(t.Context(), func() *counters.Snapshot {
			if slow.Load() {
				<-release
			}
			return noCounters()
		}, nil)
		slow.Store(true)
		for range 5 {
			go func() { codes <- why(handler, "").Code }()
		}
		require.Equal(t, http.StatusTooManyRequests, <-codes)
		close(release)
		for range 4 {
			require.Equal(t, http.StatusOK, <-codes)
		}
	})
}
