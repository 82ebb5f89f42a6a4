package counters

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/text"
)

const (
	statisticsObject = "/statistics"
	rollingPrefix    = "rolling_"

	defaultInterval = time.Second
	minInterval     = time.Millisecond
	maxInterval     = 24 * time.Hour
	defaultWindow   = 10
	maxWindow       = 1 << 16

	errNeedsReader absence = "/statistics samples over time, which one snapshot cannot; read it with a counters.Reader"
)

// A statistic is /statistics{BASE}/OPERATION@PARAMETERS. Its Reader samples it.
type statistic struct {
	base       expression
	inner      []*statistic // those within base
	suffix     string       // what follows the base in its name
	summarize  func() summary
	choose     func(a, b float64) float64 // nil unless it is a min or a max
	interval   time.Duration
	resetsBase bool
	rolling    bool

	due       time.Time
	sampledTo int64     // the end of the last sample's snapshot
	baseline  *Snapshot // that of the last sample, if it resets the base
	series    map[identity]*series
}

// A series is the samples of one counter of the base.
type series struct {
	summary
	latest term
}

func (p *parser) parseStatistic(name string, nesting int) (expression, error) {
	// Nothing after the base has a brace, so the base may have any.
	end := strings.LastIndexByte(name, '}')
	if !strings.HasPrefix(name, statisticsObject+"{/") || !strings.HasPrefix(name[end+1:], "/") || end < 0 {
		return nil, errors.New("it needs a base counter in braces, as in /statistics{/threadqueue/length}/max@10")
	}
	s := &statistic{suffix: name[end:], interval: defaultInterval, series: map[identity]*series{}}
	word, parameters, hasParameters := strings.Cut(name[end+2:], "@")
	plain, rolling := strings.CutPrefix(word, rollingPrefix)
	summarize := summaries[plain]
	if summarize == nil {
		return nil, fmt.Errorf("there is no such operation; the nearest is %s", nearestSummary(word))
	}
	if e, ok := summarize().(*extreme); ok {
		s.choose = e.choose
	}
	size := defaultWindow
	if s.summarize, s.rolling = summarize, rolling; rolling {
		s.summarize = func() summary { return &window{summarize: summarize, size: size} }
	}
	var err error
	if hasParameters {
		if size, err = s.parseParameters(parameters, rolling); err != nil {
			return nil, err
		}
	}
	first := len(p.statistics)
	if s.base, err = p.parse(name[len(statisticsObject)+1:end], nesting); err != nil {
		return nil, err
	}
	s.inner = slices.Clone(p.statistics[first:])
	p.statistics = append(p.statistics, s)
	return s, nil
}

func nearestSummary(word string) string {
	words := slices.Sorted(maps.Keys(summaries))
	for _, plain := range words {
		words = append(words, rollingPrefix+plain)
	}
	return text.Nearest(word, words)
}

// parseParameters reads interval[,reset] or interval[,window[,reset]].
func (s *statistic) parseParameters(text string, rolling bool) (size int, err error) {
	fields, form := strings.SplitN(text, ",", 4), "interval,reset"
	if rolling {
		form = "interval,window,reset"
	}
	if len(fields) > strings.Count(form, ",")+1 {
		return 0, fmt.Errorf("it has too many parameters; they are @%s", form)
	}
	if s.interval, err = time.ParseDuration(fields[0]); err != nil {
		millis, _ := strconv.ParseUint(fields[0], 10, 32)
		s.interval = time.Duration(millis) * time.Millisecond
	}
	if s.interval < minInterval || s.interval > maxInterval {
		return 0, errors.New("the interval must be milliseconds or a Go duration, from 1ms to 24h")
	}
	if size, fields = defaultWindow, fields[1:]; rolling && len(fields) > 0 {
		if size, err = strconv.Atoi(fields[0]); err != nil || size < 1 || size > maxWindow {
			return 0, fmt.Errorf("the window must be a number of samples, from 1 to %d", maxWindow)
		}
		fields = fields[1:]
	}
	if len(fields) > 0 {
		reset, err := strconv.ParseUint(fields[0], 10, 64)
		if err != nil {
			return 0, errors.New("the parameter that resets the base must be 0 or 1")
		}
		s.resetsBase = reset != 0
	}
	return size, nil
}

// start begins the first interval.
func (s *statistic) start(first *Snapshot, now time.Time) {
	if s.due = now.Add(s.interval); s.resetsBase {
		s.baseline = first.asBaseline(nil)
	}
}

func (s *statistic) evaluateBase(latest *Snapshot, d depth) (outcome, error) {
	return s.base.evaluate(view{latest.Since(s.baseline).open(), latest}, d)
}

// sample adds to each series. Which depth will be asked for is not known here,
// and the parts include the totals. A reading reports what is wrong with the base.
func (s *statistic) sample(latest *Snapshot, now time.Time) {
	s.due = now.Add(s.interval - now.Sub(s.due)%s.interval) // samples that were missed are not made up
	if latest.open().To == s.sampledTo {                    // a closed runtime gives its last snapshot for ever
		return
	}
	s.sampledTo = latest.open().To
	found, _ := s.evaluateBase(latest, withAllParts)
	for _, t := range found.terms {
		s.add(t)
	}
	if found.absent == nil && len(s.series) > len(found.terms) { // a user's counter was removed
		kept := make(map[identity]*series, len(found.terms))
		for _, t := range found.terms {
			kept[t.id] = s.series[t.id]
		}
		s.series = kept
	}
	if s.resetsBase {
		s.baseline = latest.asBaseline(s.baseline)
		restart(s.inner)
	}
}

func (s *statistic) add(t term) {
	own := s.series[t.id]
	if own == nil {
		own = &series{summary: s.summarize()}
		s.series[t.id] = own
	}
	own.add(t.Value)
	own.latest = t
}

// restart empties the series.
func restart(statistics []*statistic) {
	for _, s := range statistics {
		clear(s.series)
	}
}

func (s *statistic) evaluate(v view, d depth) (outcome, error) {
	baseDepth := withAllParts
	if d == totalsOnly {
		baseDepth = totalsOnly
	}
	if v.latest == nil {
		_, err := s.base.evaluate(v, baseDepth)
		return outcome{absent: errNeedsReader}, err
	}
	base, err := s.evaluateBase(v.latest, baseDepth)
	if err != nil {
		return outcome{}, err
	}
	if len(base.terms) == 0 && len(s.series) == 1 && base.absent != nil {
		// A figure such as a quotient can be absent now and have had samples.
		for _, own := range s.series {
			base = outcome{terms: []term{own.latest}}
		}
	}
	found := outcome{absent: base.absent, unmatched: base.unmatched}
	for _, t := range base.terms {
		if t.Histogram != nil {
			return outcome{}, errNotANumber
		}
		result := derivedTerm(v, statisticsObject+"{"+t.Name+s.suffix)
		result.id = t.id
		result.id.derivation += s.suffix
		result.Value, result.Unit, result.factors, result.implied = s.resultFor(t), t.Unit, t.factors, t.implied
		switch {
		case math.IsInf(result.Value, 0) || math.IsNaN(result.Value):
			found.absent = errTooLarge
		case !t.implied || result.Value != 0 || d == withAllParts:
			found.terms = append(found.terms, result)
		}
	}
	return found, nil
}

// resultFor summarizes a counter's series, or its present figure while it has
// no samples. An extreme covers the present figure too, or the line beside it could
// refute it. That figure would skew the other operations, which weigh their samples
// alike, and so would one that covers only a part of an interval.
func (s *statistic) resultFor(t term) float64 {
	coversPresent := s.choose != nil && !s.resetsBase
	if coversPresent && !s.rolling {
		s.add(t) // so that a later reading does not take it back
	}
	if own := s.series[t.id]; own != nil {
		if coversPresent {
			return s.choose(own.result(), t.Value)
		}
		return own.result()
	}
	only := s.summarize()
	only.add(t.Value)
	return only.result()
}
