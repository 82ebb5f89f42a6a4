package web_test

import (
	"encoding/json"
	"expvar"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/web"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

type record struct {
	Spindle  int
	Error    string
	Counters []struct {
		Name, Unit string
		Value      float64
	}
}

func (r record) values() map[string]float64 {
	values := map[string]float64{}
	for _, c := range r.Counters {
		values[c.Name] = c.Value
	}
	return values
}

// afterOneTask returns the source of an unpinned runtime whose one task took a lock.
func afterOneTask(t *testing.T, lockName string) func() *counters.Snapshot {
	rt, err := sched.New(sched.Workers(1), sched.Bind(sched.BindNone))
	require.NoError(t, err)
	mu := lock.NewMutex(lockName)
	require.NoError(t, rt.Run(t.Context(), func(*sched.Task) error {
		mu.Lock()
		defer mu.Unlock()
		return nil
	}))
	require.NoError(t, rt.Close())
	return rt.Snapshot
}

func ask(t *testing.T, handler http.Handler, method, query string) (*httptest.ResponseRecorder, record) {
	t.Helper()
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(method, "/?"+query, nil))
	require.Equal(t, "application/json", response.Header().Get("Content-Type"))
	var r record
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &r), response.Body)
	return response, r
}

func queryOf(patterns ...string) string { return url.Values{"counter": patterns}.Encode() }

const tasks = "/threads{locality#0/total/total}/count/cumulative"

func TestHandlerServesWhatIsAskedFor(t *testing.T) {
	handler := web.Handler(afterOneTask(t, "<b>\"\xff"))
	const acquired = `/locks{locality#0/total/total}/count/acquired@<b>\x22\xff`
	response, got := ask(t, handler, "GET", queryOf(tasks, acquired))
	require.Equal(t, http.StatusOK, response.Code)
	require.Equal(t, 1, got.Spindle)
	require.Equal(t, map[string]float64{tasks: 1, acquired: 1}, got.values())

	response, got = ask(t, handler, "GET", "")
	require.Empty(t, response.Header().Values("Spindle-Unavailable"))
	require.Contains(t, got.values(), "/threads{locality#0/pool#default/worker-thread#0}/idle-rate")
	require.Contains(t, response.Body.String(), `/count/acquired@<b>`)

	response, got = ask(t, handler, "GET", queryOf("/user/later", "/locks/time/wait@later"))
	require.Equal(t, http.StatusOK, response.Code)
	require.Empty(t, got.Counters)

	response, got = ask(t, handler, "GET", queryOf("/threads/time/cpu-user", tasks))
	require.Equal(t, map[string]float64{tasks: 1}, got.values())
	require.Contains(t, response.Header().Get("Spindle-Unavailable"), "not pinned")
}

func TestHandlerRefusesBadRequests(t *testing.T) {
	handler := web.Handler(afterOneTask(t, "refusals"))
	for query, want := range map[string]string{
		"counter=/threads/idle-rat":          "/threads/idle-rate",
		"counter=/threads{locality":          "write # as %23",
		"counter=":                           "a name begins with /",
		"counters=/threads/idle-rate":        "write ?counter=PATTERN",
		"counter=%zz":                        "the query is malformed",
		"counter=/a;b":                       "; as %3B",
		strings.Repeat("counter=/*&", 101):   "may have 100",
		queryOf(strings.Repeat("/x", 1<<16)): "may have",
	} {
		response, got := ask(t, handler, "GET", query)
		assert.Equal(t, http.StatusBadRequest, response.Code, want)
		assert.Contains(t, got.Error, want)
		assert.Less(t, len(got.Error), 500)
	}
	response, _ := ask(t, handler, "POST", "")
	require.Equal(t, http.StatusMethodNotAllowed, response.Code)
}

func TestExpvarShowsANewSnapshotEachTime(t *testing.T) {
	_, err := web.NewVar(counters.Read, "/threads/idle-rat")
	require.ErrorIs(t, err, counters.ErrUnknown)

	v, err := web.NewVar(counters.Read, "/user/hits", "/*/misses")
	require.Error(t, err)
	require.Nil(t, v)
	hits, misses := counters.Must(counters.NewCount("hits", "", "")), counters.Must(counters.NewCount("misses", "", ""))
	defer hits.Remove()
	v, err = web.NewVar(counters.Read, "/user{locality#0/total/total}/hits", "/*/misses")
	require.NoError(t, err)
	var page expvar.Map
	page.Set("spindle", v)
	read := func() record {
		var vars map[string]record
		require.NoError(t, json.Unmarshal([]byte(page.String()), &vars))
		return vars["spindle"]
	}
	for n := range 2 {
		require.EqualValues(t, n, read().values()["/user{locality#0/total/total}/hits"])
		hits.Inc()
	}
	misses.Remove()
	require.Contains(t, read().Error, "/*/misses")
}

func ExampleNewVar() {
	spindle, err := web.NewVar(counters.Read, "/threads/idle-rate", "/locks/time/wait@*", "/user/*")
	if err != nil {
		log.Fatal(err)
	}
	expvar.Publish("spindle", spindle)
}

func ExampleHandler() {
	response := httptest.NewRecorder()
	web.Handler(counters.Read).ServeHTTP(response, httptest.NewRequest("GET", "/?counter=/runtime/uptime", nil))
	fmt.Println(response.Code, strings.Contains(response.Body.String(), `"unit":"s"`))
	// Output: 200 true
}
