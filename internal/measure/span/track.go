package span

import (
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
)

// A Track follows the tasks that run on one goroutine, and only that goroutine
// uses it. On a nil Track, Pause, Resume and Close do nothing.
type Track struct {
	meter *Meter
	Strand
	since int64 // the clock when the strand last went on; 0 while it is not running
	delay delay

	blocked    func() int64
	seen, owed int64 // of that; a sample can stand for more than its strand took
}

// A Strand is a task, the half of a fork, or a step of a loop.
type Strand struct {
	path *Path
	name string
	ran  int64 // since the end of path
	open bool
}

var tracks sync.Map // goruntime.ID → *Track; each goroutine writes its own entry

// NewTrack returns the track of the calling goroutine, which must Close it. While a
// strand runs, current gives its thread, or nil if other goroutines use that too.
// blocked returns a sum that grows by the time for which the goroutine is blocked.
func (m *Meter) NewTrack(current func() Thread, blocked func() int64) *Track {
	t := &Track{meter: m, delay: delay{current: current}, blocked: blocked}
	tracks.Store(goruntime.Current(), t)
	return t
}

// Close undoes NewTrack.
func (t *Track) Close() {
	if t != nil {
		tracks.Delete(goruntime.Current())
	}
}

// Own returns the caller's track, or nil.
func Own() *Track {
	if !Measuring() {
		return nil
	}
	entry, _ := tracks.Load(goruntime.Current())
	t, _ := entry.(*Track)
	return t
}

// Pause stops the clock, for a wait.
func (t *Track) Pause() {
	if t != nil && t.since != 0 {
		now := clock.Now()
		ran := max(now-t.since-t.delay.within(t.since, now), 0)
		t.owed += max(t.blocked()-t.seen, 0)
		blocked := min(t.owed, ran)
		ran, t.owed = ran-blocked, t.owed-blocked
		t.ran, t.since = t.ran+ran, 0
		t.meter.work.Add(ran)
	}
}

// Resume undoes Pause.
func (t *Track) Resume() {
	if t != nil && t.open {
		t.seen, t.since = t.blocked(), max(t.delay.begin(clock.Now), 1)
	}
}

// Begin starts a strand at the end of a path. It returns the strand that this
// interrupts, if any, for End.
func (t *Track) Begin(after *Path, name string) (outer Strand) {
	t.Pause()
	outer, t.Strand = t.Strand, Strand{path: after, name: name, open: true}
	t.Resume()
	return outer
}

// End ends the strand and brings its path to a meeting, if that is not nil.
func (t *Track) End(outer Strand, at *Meeting) { t.EndAs(1, outer, at) }

// EndAs is End for a strand that did several independent things in turn, of which
// a path needs only one.
func (t *Track) EndAs(things int, outer Strand, at *Meeting) {
	t.Pause()
	end := t.path.extended(t.meter, t.name, t.ran/int64(max(things, 1)))
	if t.meter.longest.Add(end); at != nil {
		at.Add(end)
	}
	t.Strand = outer
	t.Resume()
}

// change lets next replace the caller's path, and returns the result.
func change(next func(here *Path, t *Track) *Path) *Path {
	t := Own()
	if t == nil {
		return nil
	}
	t.Pause()
	defer t.Resume()
	t.path, t.ran = next(t.path.extended(t.meter, t.name, t.ran), t), 0
	t.meter.longest.Add(t.path)
	return t.path
}

// Here returns the path of the calling task, or nil if it is not being measured.
func Here() *Path {
	if !Measuring() {
		return nil
	}
	return change(func(here *Path, _ *Track) *Path { return here })
}

// Follow has the calling task depend on a path.
func Follow(p *Path) {
	if p != nil {
		follow(p)
	}
}

func follow(p *Path) {
	change(func(here *Path, t *Track) *Path {
		if p.meter == t.meter && p.length > here.Length() {
			return p
		}
		return here
	})
}

// Waited adds the time since began to the caller's path. It is for a wait for the
// outside world, which is no work but which no number of workers can shorten.
func Waited(began int64) {
	waited := clock.Now() - began
	change(func(here *Path, t *Track) *Path { return here.extended(t.meter, t.name, waited) })
}
