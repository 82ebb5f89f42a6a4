package stuck

import (
	"slices"
	"time"
)

const (
	// The pause between two sets of traces for one doubt doubles this many times.
	doublings = 6
	// A timer keeps Go from ending a program whose goroutines are all asleep, so a
	// doubt asks for no more looks once it has found them so this many times in a row.
	triesAsleep = 3
)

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
	culprit       Identity // the finding's first
	tries, asleep int
	until         time.Time
}

// NewJudge returns a judge of the waits that have lasted for after.
func NewJudge(after time.Duration, graph func() *Graph) *Judge {
	return &Judge{after: after, graph: graph, traces: TakeTraces, told: map[Identity]int64{}}
}

// Look returns a report if there is a new fault, and says whether to look again even
// if no task runs. Calls must take turns.
func (j *Judge) Look() (report string, again bool) {
	began := time.Now()
	graph := j.graph()
	j.forgive(graph)
	news, unsettled := j.news(graph, j.after), !graph.settled(j.after)
	switch {
	case len(news) == 0:
		return "", unsettled
	case news[0].Unproven && news[0].Culprits[0] == j.doubt.culprit && began.Before(j.doubt.until):
		return "", unsettled || j.doubt.asleep < triesAsleep
	}

	// It looks a second time, because one look does not see all tasks at once. The
	// traces say nothing about a wait that is younger than they are.
	traces := j.traces()
	graph = j.graph()
	news = j.news(graph, max(j.after, time.Since(began)))
	switch {
	case len(news) == 0:
		return "", true
	case news[0].Unproven && !traces.Quiet(graph):
		j.postpone(news[0].Culprits[0], traces)
		return "", true
	}
	for _, f := range news {
		for _, id := range f.Culprits {
			j.told[id] = 0
			if t := graph.byID[id]; t != nil {
				j.told[id] = t.Since
			}
		}
	}
	return graph.Describe(traces), true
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

func (j *Judge) postpone(culprit Identity, traces Traces) {
	d := &j.doubt
	if d.culprit != culprit {
		*d = doubt{culprit: culprit}
	}
	d.until = time.Now().Add(j.after << min(d.tries, doublings))
	d.tries++
	if d.asleep++; !traces.Asleep() {
		d.asleep = 0
	}
}
