package stuck

import (
	"slices"
	"time"
)

// doublings is how often the pause between two sets of traces for one doubt doubles.
const doublings = 6

// A Judge decides, look by look, when tasks are to be reported as stuck.
type Judge struct {
	after  time.Duration
	graph  func() *Graph
	traces func() Traces

	told  map[Identity]int64 // the culprits of earlier findings, with their Since
	doubt doubt
}

// A doubt is an unproven finding that some goroutine might have refuted. That
// goroutine may end unseen, so it is tried again, but ever more rarely: traces stop
// the world.
type doubt struct {
	culprit Identity // the finding's first
	tries   int
	until   time.Time
}

// NewJudge returns a judge of the waits that have lasted for after.
func NewJudge(after time.Duration, graph func() *Graph) *Judge {
	return &Judge{after: after, graph: graph, traces: TakeTraces, told: map[Identity]int64{}}
}

// Look returns a report if there is a new fault. Calls must take turns.
func (j *Judge) Look() (report string) {
	began := time.Now()
	graph := j.graph()
	j.forgive(graph)
	news := j.news(graph, j.after)
	if len(news) == 0 || news[0].Unproven && news[0].Culprits[0] == j.doubt.culprit && began.Before(j.doubt.until) {
		return ""
	}

	// It looks a second time, because one look does not see all tasks at once. The
	// traces say nothing about a wait that is younger than they are.
	traces := j.traces()
	graph = j.graph()
	news = j.news(graph, max(j.after, time.Since(began)))
	switch {
	case len(news) == 0:
		return ""
	case news[0].Unproven && !traces.Quiet(graph):
		j.postpone(news[0].Culprits[0])
		return ""
	}
	for _, f := range news {
		for _, id := range f.Culprits {
			j.told[id] = 0
			if t := graph.byID[id]; t != nil {
				j.told[id] = t.Since
			}
		}
	}
	return graph.Describe(traces)
}

func (j *Judge) news(graph *Graph, age time.Duration) []Finding {
	return slices.DeleteFunc(graph.Findings(age), func(f Finding) bool {
		return slices.ContainsFunc(f.Culprits, func(id Identity) bool { _, told := j.told[id]; return told })
	})
}

// forgive forgets the culprits that have gone on since, for their next fault is a new one.
func (j *Judge) forgive(graph *Graph) {
	for id, since := range j.told {
		if t := graph.byID[id]; t != nil && t.Since != since {
			delete(j.told, id)
		}
	}
}

func (j *Judge) postpone(culprit Identity) {
	d := &j.doubt
	if d.culprit != culprit {
		*d = doubt{culprit: culprit}
	}
	d.until = time.Now().Add(j.after << min(d.tries, doublings))
	d.tries++
}
