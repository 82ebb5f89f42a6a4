package logs

import (
	"slices"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/hist"
)

// Resets says whether a run's counters were reset between readings. Only JSON
// records that.
type Resets int

// What can be known of resets.
const (
	NotReset      Resets = iota // the log says so, or has only the first reading
	NoResetSeen                 // the log does not say, and no count falls
	ResetsAddedUp               // they were, and [Run.Final] has summed what adds up
	ResetsUnknown               // they were, or runs were appended
)

// String returns a clause for the user. Its wording may change.
func (r Resets) String() string {
	switch r {
	case NotReset:
		return "the counters were not reset"
	case NoResetSeen:
		return "the log does not record resets; no count falls, so it is read as having none"
	case ResetsAddedUp:
		return "counters were reset between readings; counts and times are added up, but rates and averages cannot be"
	default:
		return "the log does not tell whether counters were reset or runs appended; the figures are those of its last row"
	}
}

// Final returns the last figure of each counter, in order of first appearance.
//
// A counter was reset if the log says so, or if it counts and yet falls. Its
// counts, times and histograms are then added up over the readings. Reset stays
// set on a figure that covers only the last interval, such as a rate. Doubtful
// is set where that cannot be told, or a reading is missing from a sum.
func (r Run) Final() ([]Figure, Resets) {
	all := r.series()
	csv := r.Format == CSV || r.Format == CSVShort
	resets := NoResetSeen
	if r.Format == JSON || len(r.Readings) == 1 && r.Readings[0].Figures[0].Sequence <= 1 {
		resets = NotReset
	}
	fell := r.Format != JSON && slices.ContainsFunc(all, series.falls)
	switch {
	case csv && fell, r.Format == CSVShort && resets != NotReset:
		resets = ResetsUnknown
	case fell, slices.ContainsFunc(all, func(s series) bool { return s[0].Reset && len(s) > 1 }):
		resets = ResetsAddedUp
	}
	figures := make([]Figure, len(all))
	for i, s := range all {
		f := *s[len(s)-1]
		switch {
		case resets == ResetsUnknown:
		case f.Reset && (f.Histogram != nil || f.accumulates()), fell && f.accumulates() && s.falls():
			f = s.sum()
		case fell && !f.Reset && len(s) > 1:
			f.Doubtful = true
		}
		figures[i] = f
	}
	return figures, resets
}

// A series is one counter's figures through a run.
type series []*Figure

// series leaves out the resetting twin of a counter that is also read plainly.
func (r Run) series() (all []series) {
	position := map[[2]string]int{}
	for _, reading := range r.Readings {
		for i := range reading.Figures {
			f := &reading.Figures[i]
			id := [2]string{f.Name}
			if f.Name == "" {
				id[1] = f.Label
			}
			switch at, known := position[id]; {
			case !known:
				position[id], all = len(all), append(all, series{f})
			case f.Reset == all[at][0].Reset:
				all[at] = append(all[at], f)
			case !f.Reset:
				all[at] = series{f}
			}
		}
	}
	return all
}

// falls allows a time to dip, since HPX derives some from stale readings. Uptime
// is never reset, but falls where runs were appended.
func (s series) falls() bool {
	n := cutName(s[0].Name)
	if s[0].Reset || !s[0].accumulates() && n.object+n.counter != "/runtime/uptime" {
		return false
	}
	floor := 1.0
	if strings.Contains(s[0].Name, "}/time/") {
		floor = 0.95
	}
	for i := 1; i < len(s); i++ {
		if !s[i].Doubtful && s[i].Value < floor*s[i-1].Value {
			return true
		}
	}
	return false
}

func (s series) sum() Figure {
	total := *s[len(s)-1]
	total.Reset = false
	for i, f := range slices.Backward(s[:len(s)-1]) {
		total.Doubtful = total.Doubtful || f.Doubtful || s[i+1].Sequence > f.Sequence+1
		a, aWhole := total.Int()
		b, bWhole := f.Int()
		switch {
		case total.Histogram != nil && f.Histogram != nil:
			total.addHistogram(hist.Open(f.Histogram))
		case aWhole && bWhole && a+b >= a == (b >= 0):
			total.Sample = total.WithInt(a + b)
		default:
			total.Value += f.Value
		}
	}
	return total
}

func (f *Figure) addHistogram(other hist.Counts) {
	own := hist.Open(f.Histogram)
	switch {
	case other.Total() == 0:
		return
	case own.Total() == 0:
		own = other
	case own.Precision() != other.Precision():
		f.Doubtful = true
		return
	default:
		own = own.Plus(other)
	}
	f.Sample = f.WithInt(own.Mean())
	f.Histogram = hist.Seal[counters.Histogram](own)
}

// accumulates reports whether the figures of a counter's intervals add up. JSON
// says so; in the other formats the name must.
func (f *Figure) accumulates() bool {
	if strings.HasPrefix(f.Name, "/span{") && strings.Contains(f.Name, "@") { // a name's part of it can fall
		return false
	}
	return f.Cumulative || typeOf(f.Name).Cumulative
}
