package stuck

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/wait"
)

const after = 10 * time.Second

// A scene is a program, in a bubble, whose one task waits for a lock with an unknown holder.
type scene struct {
	*Judge
	since time.Time
	hold  wait.Hold
	other string // the state of a goroutine in the user's code, if there is one
	dumps int
}

func inScene(t *testing.T, test func(*testing.T, *scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{since: time.Now(), hold: wait.Hold{Kind: "mutex", Firm: true}}
		s.Judge = NewJudge(after, func() *Graph {
			return NewGraph([]*Task{{
				Identity: Identity{1, 1}, Number: 1, Waiting: true, Since: s.since.UnixNano(), Waited: time.Since(s.since), Hold: s.hold,
			}})
		})
		s.traces = func() Traces {
			s.dumps++
			all := map[uint64]trace{1: {state: "coroutine", line: "main.go:1"}, 2: {state: "running"}}
			if s.other != "" {
				all[3] = trace{state: s.other, line: "main.go:2"}
			}
			return Traces{byNumber: all}
		}
		test(t, s)
	})
}

// watch looks as the monitor does, for a time.
func (s *scene) watch(d time.Duration) (reports int) {
	for ; d > 0; d -= after / 2 {
		time.Sleep(after / 2)
		if s.Look() != "" {
			reports++
		}
	}
	return reports
}

func (s *scene) requireOneReport(t *testing.T, within time.Duration) {
	t.Helper()
	reports := s.watch(within)
	require.Equal(t, 1, reports)
}

func TestADoubtIsTriedAgainEverMoreRarely(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.other = "IO wait"
		reports := s.watch(time.Hour)
		require.Zero(t, reports)
		require.Equal(t, 11, s.dumps) // at 10 s, after pauses of 10 s to 320 s, and then every 640 s
		s.other = ""
		s.requireOneReport(t, 66*after)
	})
}

func TestTracesProveNothingAboutALaterWait(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		take := s.traces
		s.traces = func() Traces {
			s.traces = take
			quiet := take()
			time.Sleep(time.Second)
			s.since, s.other = time.Now(), "sleep"
			time.Sleep(2 * after)
			return quiet
		}
		reports := s.watch(time.Minute)
		require.Zero(t, reports)
	})
}

func TestATaskThatHasGoneOnIsReportedForItsNextFault(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.requireOneReport(t, time.Minute)
		time.Sleep(time.Hour)
		reports := s.watch(time.Minute)
		require.Zero(t, reports)
		s.since = time.Now()
		time.Sleep(time.Minute) // no look sees the new wait while it is young
		s.requireOneReport(t, time.Minute)
	})
}

func TestTheJudgeOutwaitsAnImpatientWriter(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		s.hold = wait.Hold{Kind: "RWMutex"}
		require.Zero(t, s.watch(time.Minute))
		require.Zero(t, s.dumps)
		s.hold.Firm = true
		s.requireOneReport(t, time.Minute)
	})
}
