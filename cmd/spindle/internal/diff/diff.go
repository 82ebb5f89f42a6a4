// Package diff compares two sets of runs for `spindle diff`, and tells change from
// noise. docs/monitoring.md gives the method.
package diff

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/spindle/spindle/counters/explain"
)

// version rises only if a member of the JSON changes its meaning.
const version = 1

// A Comparison is the result. Times are in seconds.
type Comparison struct {
	Version int      `json:"spindle_diff"`
	Before  string   `json:"before"`
	After   string   `json:"after"`
	Walls   []Wall   `json:"walls"`   // the fewest workers first
	Workers int      `json:"workers"` // of AFTER, on which the changes were taken
	Changes []Change `json:"changes"` // causes, locks, then task names; in each the largest first
	Notes   []string `json:"notes,omitempty"`
	Gate    *Gate    `json:"gate,omitempty"`
}

// A Delta is the medians of one figure.
type Delta struct {
	Before float64 `json:"before_s"`
	After  float64 `json:"after_s"`
	Noise  float64 `json:"noise_s"` // the largest difference that says nothing
	Real   bool    `json:"real"`    // the difference is larger
}

func (d Delta) size() float64  { return math.Abs(d.After - d.Before) }
func (d Delta) ratio() float64 { return d.After / d.Before }

// A Wall compares the wall times on one number of workers.
type Wall struct {
	Workers int `json:"workers"` // of AFTER
	Delta
	Repeats [2]int     `json:"repeats"`  // before and after
	SpeedUp [2]float64 `json:"speed_up"` // over the first row; 0 if there is no other
}

// A Change is a figure that differs by more than noise.
type Change struct {
	Of      string `json:"of"` // cause, lock or task
	Name    string `json:"name"`
	Measure string `json:"measure"`
	Delta
}

// A Gate is the verdict of --fail-above.
type Gate struct {
	Limit   float64 `json:"limit"` // 0.1 for 10%
	Failed  bool    `json:"failed"`
	Summary string  `json:"summary"`
}

// A Side is the runs in one file.
type Side struct {
	Name   string
	Inputs []explain.Input
}

// Compare fails if a side has no wall time, or if the sides have no number of workers in common.
func Compare(before, after Side) (*Comparison, error) {
	c := &Comparison{Version: version, Before: before.Name, After: after.Name, Changes: []Change{}}
	wholeProcess := timesProcess(before) && timesProcess(after)
	old, oldErr := gather(before, wholeProcess)
	now, nowErr := gather(after, wholeProcess)
	if err := errors.Join(oldErr, nowErr); err != nil {
		return nil, err
	}
	oldCounts, counts := slices.Sorted(maps.Keys(old)), slices.Sorted(maps.Keys(now))
	var pairs [][2]*repeats
	for _, workers := range counts {
		if old[workers] != nil {
			pairs = append(pairs, [2]*repeats{old[workers], now[workers]})
		}
	}
	switch {
	case len(pairs) == 0 && len(old)+len(now) > 2:
		return nil, fmt.Errorf("%s ran on %v workers and %s on %v; give both the same --workers", before.Name, oldCounts, after.Name, counts)
	case len(pairs) == 0:
		pairs = append(pairs, [2]*repeats{old[oldCounts[0]], now[counts[0]]})
		c.Notes = append(c.Notes, fmt.Sprintf("The number of workers changed from %d to %d.", oldCounts[0], counts[0]))
	case !slices.Equal(oldCounts, counts):
		c.Notes = append(c.Notes, fmt.Sprintf("BEFORE ran on %v workers and AFTER on %v. Only what both have is compared.", oldCounts, counts))
	}
	shown, largest := 0, 0.0
	for i, pair := range pairs {
		w := compareWalls(pair[0], pair[1])
		if c.Walls = append(c.Walls, w); len(pairs) > 1 {
			first := c.Walls[0]
			c.Walls[i].SpeedUp = [2]float64{float64(first.Workers) * first.Before / w.Before, float64(first.Workers) * first.After / w.After}
		}
		if change := math.Abs(math.Log(w.ratio())); w.Real && change > largest {
			shown, largest = i, change
		} else if largest == 0 {
			shown = i
		}
	}
	if slices.ContainsFunc(c.Walls, func(w Wall) bool { return min(w.Repeats[0], w.Repeats[1]) < leastRepeats }) {
		c.Notes = append(c.Notes, fmt.Sprintf("Under %d runs say little about noise. Append more to each log, or use spindle scale --save.", leastRepeats))
	}
	c.Workers, c.Changes = c.Walls[shown].Workers, append(c.Changes, changes(pairs[shown][0], pairs[shown][1], c.Walls[shown])...)
	return c, nil
}

// The least noise, as a share of the wall time, since a few runs can agree by chance.
const (
	leastRepeats  = 3
	leastNoise    = 0.03
	leastNoiseFew = 0.05
)

// delta takes the distance from the fastest run to the median for each side's noise.
// A disturbance only ever adds time, so a slow outlier must not hide a change.
func delta(before, after []float64, least float64) Delta {
	d := Delta{Before: median(before), After: median(after)}
	d.Noise = max(least, d.Before-slices.Min(before)+d.After-slices.Min(after))
	d.Real = d.size() > d.Noise
	return d
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func compareWalls(before, after *repeats) Wall {
	w := Wall{Workers: after.workers, Repeats: [2]int{len(before.walls), len(after.walls)}}
	share := leastNoise
	if min(w.Repeats[0], w.Repeats[1]) < leastRepeats {
		share = leastNoiseFew
	}
	w.Delta = delta(before.walls, after.walls, share*median(before.walls))
	// What other processes or a hypervisor took from the slower side is not the program's doing.
	w.Noise += max(0, (median(after.taken)-median(before.taken))*math.Copysign(1, w.After-w.Before))
	w.Real = w.size() > w.Noise
	return w
}

func changes(before, after *repeats, wall Wall) (found []Change) {
	capacity := float64(wall.Workers) * max(wall.Before, wall.After)
	subjects := map[subject]bool{}
	for _, times := range slices.Concat(before.times, after.times) {
		for s := range times {
			subjects[s] = true
		}
	}
	for s := range subjects {
		old, now := before.each(s), after.each(s)
		least := max(leastNoise*capacity, 0.1*max(median(old), median(now)))
		if s.of == ofCause { // a split is that of the median run alone
			least = max(least, float64(wall.Workers)*wall.Noise)
		}
		if d := delta(old, now, least); d.Real {
			found = append(found, Change{s.of, s.name, s.measure, d})
		}
	}
	// A lock is listed once, by the first of its measures that changed.
	slices.SortFunc(found, func(a, b Change) int {
		return cmp.Or(slices.Index(measures, a.Measure)-slices.Index(measures, b.Measure), cmp.Compare(b.size(), a.size()), cmp.Compare(a.Name, b.Name))
	})
	listed := map[[2]string]bool{}
	return slices.DeleteFunc(found, func(c Change) bool {
		again := listed[[2]string{c.Of, c.Name}]
		listed[[2]string{c.Of, c.Name}] = true
		return again
	})
}

// Judge sets the gate. It fails if, on any number of workers, AFTER is slower by
// more than the limit and by more than noise.
func (c *Comparison) Judge(limit float64) {
	c.Gate = &Gate{Limit: limit, Summary: fmt.Sprintf("PASS: no wall time is over %g%% slower.", rounded(limit))}
	worst := 1 + limit
	for _, w := range c.Walls {
		slower := fmt.Sprintf("%.1f%% slower on %s", 100*(w.ratio()-1), workers(w.Workers))
		switch {
		case w.ratio() > worst && w.Real:
			worst, c.Gate.Failed = w.ratio(), true
			c.Gate.Summary = fmt.Sprintf("FAIL: %s, and the limit is %g%%.", slower, rounded(limit))
		case w.ratio() > worst && !c.Gate.Failed:
			c.Gate.Summary = fmt.Sprintf("PASS: %s, but that is within noise. More repeats or a quieter machine would tell.", slower)
		}
	}
}

func rounded(share float64) float64 { return math.Round(share*1e6) / 1e4 }
