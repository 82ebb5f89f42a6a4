package counters_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

// during removes a counter at the end of the test.
func during[C interface{ Remove() }](t testing.TB, counter C) C {
	t.Cleanup(counter.Remove)
	return counter
}

func userCount(t testing.TB, name string) *counters.Count {
	return during(t, counters.Must(counters.NewCount(name, "", "Things.")))
}

func userFunc(t testing.TB, name string, level func() float64) {
	during(t, counters.Must(counters.NewGaugeFunc(name, "", "", level)))
}

func TestUserCountersAreExactFromTasksAndGoroutines(t *testing.T) {
	const each = 5000
	count := userCount(t, "exact/count")
	gauge := during(t, counters.Must(counters.NewGauge("exact/gauge", "", "")))
	timer := during(t, counters.Must(counters.NewTimer("exact/timer", "")))
	work := func() {
		for range each {
			count.Inc()
			count.Add(2)
			gauge.Add(5)
			gauge.Add(-4)
			timer.Record(7)
		}
	}
	printed := testenv.NewChild(t, func() { // a runtime stays in every later Read of its process
		sched.Main(func(root *sched.Task) error {
			var goroutines sync.WaitGroup
			for range 4 {
				root.Apply(func(*sched.Task) { work() })
				goroutines.Go(work)
			}
			goroutines.Wait()
			counters.Must(counters.NewCount("exact/late", "bytes", "")).Add(1<<60 + 1)
			return nil
		})
	}, "--threads=2", "--print-counter=/user/exact/late", "--print-counter=/user/exact/*").Outcome(t)
	require.Zero(t, printed.Status, printed.Stderr)
	for name, want := range map[string]string{
		"count": "120000", "gauge": "40000", "timer/count": "40000", "timer/total": `280000,\[ns]`, "late": `1152921504606846977,\[bytes]`,
	} {
		require.Regexp(t, `(?m)^/user\{.*}/exact/`+name+`,1,[0-9.]+,\[s],`+want+`$`, printed.Stdout)
	}
}

func TestSinceAndResetsCoverUserCounters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		count, own := userCount(t, "phase/count"), int64(100)
		gauge := during(t, counters.Must(counters.NewGauge("phase/gauge", "s", "")))
		timer := during(t, counters.Must(counters.NewTimer("phase/timer", "")))
		during(t, counters.Must(counters.NewCountFunc("phase/own", "", "", func() int64 { return own })))
		userFunc(t, "phase/share", func() float64 { return 0.25 })
		reader, err := counters.NewReader(counters.Read, counters.Request{Pattern: "/user/phase/count", Reset: true})
		require.NoError(t, err)
		defer reader.Close()
		nextReading := func() float64 {
			samples, err := reader.Read()
			require.NoError(t, err)
			return samples[0].Value
		}

		count.Add(10)
		gauge.Add(3)
		timer.Record(time.Hour)
		before := counters.Read()
		require.EqualValues(t, 10, nextReading())

		count.Add(5)
		gauge.Set(40)
		gauge.Add(2)
		own += 7
		for nanos := range time.Duration(100) {
			timer.Record(nanos + 1)
		}
		userCount(t, "phase/new").Inc()
		span := counters.Read().Since(before)
		for name, want := range map[string]float64{
			"count": 5, "gauge": 42, "own": 7, "share": 0.25, "new": 1, "timer/count": 100, "timer/total": 5050,
			"timer/average": 50, "timer/p50": 50, "timer/p90": 90, "timer/p99": 99, "timer/p99.9": 100, "timer/max": 100,
		} {
			assert.Equal(t, want, value(t, span, "/user/phase/"+name), name)
		}
		require.EqualValues(t, 100, selected(t, span, "/user/phase/timer/histogram")[0].Histogram.Count())
		require.EqualValues(t, 5, nextReading())
		require.EqualValues(t, 15, count.Value())
		require.EqualValues(t, 10, value(t, before, "/user/phase/count"))

		own = 0
		require.EqualValues(t, 107, value(t, counters.Read(), "/user/phase/own"), "a count never falls")
	})
}

func TestANameThatIsUsedAgainStartsAfresh(t *testing.T) {
	old := userCount(t, "again")
	old.Add(9)
	before := counters.Read()
	old.Remove()
	require.Empty(t, selected(t, counters.Read(), "/user/again"))
	userCount(t, "again").Add(2)
	old.Remove()
	old.Inc()
	require.EqualValues(t, 2, value(t, counters.Read().Since(before), "/user/again"))
	require.EqualValues(t, 9, value(t, before, "/user/again"))
}

func TestUserCountersInTheGrammar(t *testing.T) {
	userCount(t, "http/requests")
	during(t, counters.Must(counters.NewTimer("http/latency", "Time to\nanswer.\x1b")))
	s := counters.Read()
	for pattern, want := range map[string]int{
		"/user/http/requests": 1, "/user{locality#0/total}/http/requests": 1, "/user{*}/http/req*": 1, "/*/requests": 1,
		"/user/http/latency": 8, "/user/http/*": 9, "/user/*histogram": 1, "/user/later": 0, "/user/later/*": 0,
	} {
		assert.Len(t, selected(t, s, pattern, pattern), want, pattern)
	}
	for _, bad := range []string{
		"/usr/http/requests", "/user", "/user/", "/*/reqests", "/user/[", "/user/later@x", "/user/http/requests@x",
		"/user{locality#0/external}/later", "/user{banana}/later",
	} {
		_, err := s.Select(bad)
		assert.ErrorIs(t, err, counters.ErrUnknown, bad)
	}
	_, err := s.Value("/user/http/reqests")
	require.ErrorIs(t, err, counters.ErrUnknown)
	require.ErrorContains(t, err, "the nearest is /user/http/requests")

	listed := map[string]counters.Type{}
	for _, typ := range counters.Types() {
		listed[typ.Name] = typ
	}
	require.Equal(t, "Things.", listed["/user/http/requests"].Meaning)
	require.Equal(t, "Time to answer.\ufffd The longest.", listed["/user/http/latency/max"].Meaning)
	require.Equal(t, "ns", listed["/user/http/latency/max"].Unit)
}

func TestAnyTextNamesOneUserCounter(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "*", "?", "[", "]", "{", "}", "@", ",", `"`, `\`, `\x2a`, "/", "\n", "\xff", "\ufffd", "\uffff", "é", " ", "#", ";"})
	texts := rapid.Map(rapid.SliceOfN(pieces, 0, 3), func(p []string) string { return "x" + strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		given := rapid.SliceOfNDistinct(texts, 1, 6, rapid.ID).Draw(t, "names")
		for i, name := range given {
			count := counters.Must(counters.NewCount(name, "", ""))
			defer count.Remove()
			count.Add(int64(i))
		}
		s := counters.Read()
		samples, err := s.Select("/user/x*")
		require.NoError(t, err)
		require.Len(t, samples, len(given))
		for _, sample := range samples {
			require.True(t, utf8.ValidString(sample.Name) && !strings.ContainsFunc(sample.Name, unicode.IsControl), sample.Name)
			fields, err := csv.NewReader(strings.NewReader(sample.String())).Read()
			require.NoError(t, err)
			again, err := s.Value(fields[0])
			require.NoError(t, err)
			require.Equal(t, sample.Value, again)
		}
	})
}

func TestBadUserCountersAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		userCount(t, "taken")
		userCount(t, "db/max")
		during(t, counters.Must(counters.NewTimer("query", "")))
		for _, tc := range []struct{ name, unit, help, want string }{
			{"taken", "", "", `"taken" already has the name /user/taken`},
			{"query", "", "", `"query" already has the name /user/query;`},
			{"query/p99", "", "", `"query" already has the name /user/query/p99`},
			{"", "", "", "its name is empty"},
			{"/user/x", "", "", "give only what follows /user/"},
			{strings.Repeat("x", 257), "", "", "may have 256"},
			{"x", "a,b", "", `its unit is "a,b"`},
			{"x", strings.Repeat("u", 33), "", "up to 32 bytes"},
			{"x", "", strings.Repeat("h", 1025), "may have 1024"},
		} {
			gauge, err := counters.NewGauge(tc.name, tc.unit, tc.help)
			assert.ErrorContains(t, err, tc.want)
			assert.Nil(t, gauge)
		}
		_, err := counters.NewTimer("db", "")
		require.ErrorContains(t, err, `"db/max" already has the name /user/db/max`)
		userCount(t, "db/count") // the timer that failed claimed nothing
		_, err = counters.NewGaugeFunc("x", "", "", nil)
		require.ErrorContains(t, err, "its function is nil")
		require.Panics(t, func() { counters.Must(counters.NewCount("taken", "", "")) })
		require.Panics(t, func() { userCount(t, "falling").Add(-1) })
	})
}

func TestUserCountersHaveALimit(t *testing.T) {
	for i := range 4096 {
		userCount(t, fmt.Sprint("many/", i))
	}
	_, err := counters.NewCount("one more", "", "")
	require.ErrorContains(t, err, "4096 counters of its own, which is the limit")
	require.Len(t, selected(t, counters.Read(), "/user/many/*"), 4096)
}

func TestAGaugeOfWorkInFlightIsNeverNegative(t *testing.T) {
	gauge := during(t, counters.Must(counters.NewGauge("in flight", "", "")))
	handed := make(chan struct{}, 1)
	var pair sync.WaitGroup
	var done atomic.Bool
	pair.Go(func() {
		defer close(handed)
		for range 20_000 {
			gauge.Add(1)
			handed <- struct{}{}
		}
	})
	pair.Go(func() {
		defer done.Store(true)
		for range handed {
			gauge.Add(-1)
		}
	})
	lowest := int64(0)
	for ; !done.Load(); runtime.Gosched() {
		lowest = min(lowest, gauge.Value())
	}
	pair.Wait()
	require.Zero(t, lowest)
	require.Zero(t, gauge.Value())
}

func TestABrokenFunctionSpoilsOnlyItsOwnCounter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		userCount(t, "f/count").Inc()
		userFunc(t, "f/panic", func() float64 { panic("out of\ncheese") })
		userFunc(t, "f/exit", func() float64 { runtime.Goexit(); return 0 })
		userFunc(t, "f/nan", math.NaN)
		userFunc(t, "f/reads", func() float64 {
			s := counters.Read()
			_, err := s.Value("/user/f/reads")
			assert.ErrorContains(t, err, "calls no functions")
			n, _ := s.Value("/user/f/count")
			return n + 1
		})
		userFunc(t, "f/makes", func() float64 {
			counters.Must(counters.NewCount("f/made", "", "")).Remove()
			return 3
		})
		for range 2 {
			s := counters.Read()
			for name, want := range map[string]string{"panic": `panicked: "out of\ncheese"`, "exit": "Goexit", "nan": "returned NaN"} {
				_, err := s.Value("/user/f/" + name)
				require.ErrorIs(t, err, counters.ErrUnavailable)
				require.ErrorContains(t, err, want)
			}
			require.EqualValues(t, 2, value(t, s, "/user/f/reads"))
			require.Len(t, selected(t, s, "/user/f/*"), 3)
		}
	})
}

func TestABlockedFunctionIsCalledOnceAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var calls atomic.Int64
		during(t, counters.Must(counters.NewCountFunc("blocked", "", "", func() int64 {
			calls.Add(1)
			<-release
			return 8
		})))
		userFunc(t, "prompt", func() float64 { return 1 })
		var during *counters.Snapshot
		for range 20 {
			during = counters.Read()
			_, err := during.Value("/user/blocked")
			require.ErrorContains(t, err, "did not return within 250 ms")
			require.EqualValues(t, 1, value(t, during, "/user/prompt"))
		}
		require.EqualValues(t, 1, calls.Load())

		close(release)
		synctest.Wait()
		require.EqualValues(t, 8, value(t, counters.Read(), "/user/blocked"))
		_, err := counters.Read().Since(during).Value("/user/blocked")
		require.ErrorContains(t, err, "at the start of the span")
	})
}

func TestAFunctionThatWaitsForAnotherReaderHangsNeither(t *testing.T) {
	var readers sync.WaitGroup
	var once sync.Once
	userFunc(t, "indirect", func() float64 {
		once.Do(func() {
			done := make(chan *counters.Snapshot)
			readers.Go(func() { done <- counters.Read() })
			<-done
		})
		return 1
	})
	counters.Read()
	testenv.Await(t, "the counter has a figure", func() bool {
		_, err := counters.Read().Value("/user/indirect")
		return err == nil
	})
	readers.Wait()
}

func TestAFunctionsFigureIsNeverOlderThanItsReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var level atomic.Int64
		inside := 0 // the race detector sees two calls at once
		userFunc(t, "current", func() float64 {
			inside++
			defer runtime.Gosched()
			return float64(level.Load())
		})
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				for range 100 {
					least := level.Add(1)
					if got, err := counters.Read().Value("/user/current"); err == nil {
						assert.GreaterOrEqual(t, int64(got), least)
					}
				}
			})
		}
		readers.Wait()
		require.EqualValues(t, 400, value(t, counters.Read(), "/user/current"))
	})
}

func TestUpdatingAUserCounterAllocatesNothing(t *testing.T) {
	if testenv.Slow() {
		t.Skip("the portable shards use a sync.Pool")
	}
	count, timer := userCount(t, "free"), during(t, counters.Must(counters.NewTimer("free timer", "")))
	require.Zero(t, testing.AllocsPerRun(1000, func() { count.Inc(); timer.Record(time.Millisecond) }))
}

func BenchmarkUserCounters(b *testing.B) {
	count, timer := userCount(b, "count"), during(b, counters.Must(counters.NewTimer("timer", "")))
	gauge := during(b, counters.Must(counters.NewGauge("gauge", "", "")))
	b.Run("Count.Inc", func(b *testing.B) {
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				count.Inc()
			}
		})
	})
	b.Run("Gauge.Add", func(b *testing.B) {
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				gauge.Add(1)
			}
		})
	})
	b.Run("Timer.Record", func(b *testing.B) {
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				timer.Record(time.Millisecond)
			}
		})
	})
}

func TestARuntimeCoversUserCountersDuringItsLife(t *testing.T) {
	got := testenv.NewChild(t, func() {
		count := userCount(t, "life/count")
		var calls atomic.Int64
		counters.Must(counters.NewCountFunc("life/calls", "", "", func() int64 { return calls.Add(1) }))
		count.Add(100)
		rt, err := sched.New(sched.Workers(1))
		require.NoError(t, err)
		count.Add(20)
		require.NoError(t, rt.Close())
		count.Add(3)
		atClose := calls.Load()
		fmt.Println(value(t, rt.Snapshot(), "/user/life/count"), calls.Load()-atClose, value(t, counters.Read(), "/user/life/count"))
	}).Outcome(t)
	require.Equal(t, "20 0 123\n", got.Stdout, got.Stderr)
}
