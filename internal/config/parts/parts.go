// Package parts chooses each replaceable part of the runtime, such as its clock,
// from a short table of candidates.
//
// Package config gives a part a setting for the choice (--clock), and one
// for each tunable (--clock-tsc-calibration).
package parts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// Auto asks for the usable candidate of the highest priority. It is the default.
const Auto = "auto"

// Values holds settings by their names, as text. One that was not given is absent.
type Values map[string]string

// A Part is something that the runtime needs exactly one of.
type Part[T any] struct {
	Name       string
	Usage      string // what it does, as in "read the time with"
	Candidates []Candidate[T]
}

// A Candidate is one way to provide a part.
type Candidate[T any] struct {
	Name     string
	Priority int // the highest wins, and of equals the first
	Tunables []Tunable
	// Probe returns why the candidate cannot work here. It must be quick and leave
	// nothing behind, since --print-config calls it too. nil always works.
	Probe func(Values) error
	Value T
}

// A Choice is the candidate that has won.
type Choice[T any] struct {
	Name    string
	Value   T
	Tuning  Tuning
	Forced  bool  // no other candidate may stand in for it
	Refusal error // why the first that was tried cannot work, if it is another
}

// A Verdict says why a candidate was chosen or passed over.
type Verdict struct {
	Candidate string
	Chosen    bool
	Reason    string

	refusal error
	allowed bool
}

// Choose returns the first candidate that works, of those that values[p.Name] allows:
// "auto" or nothing for all by priority, "a" or "a,b" for only those and in that
// order, "^a" or "^a,b" for all but those.
func (p *Part[T]) Choose(values Values) (Choice[T], error) {
	winner, verdicts, err := p.judge(values)
	if err != nil {
		return Choice[T]{}, err
	}
	tuning, err := tune(p.Setting(winner.Name, ""), winner.Tunables, values)
	next := 1 + slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Chosen })
	forced := cmp.Or(values[p.Name], Auto) != Auto && (next == len(verdicts) || !verdicts[next].allowed)
	return Choice[T]{winner.Name, winner.Value, tuning, forced, verdicts[0].refusal}, err
}

// Explain returns a verdict on every candidate, whether or not one is chosen.
func (p *Part[T]) Explain(values Values) []Verdict {
	_, verdicts, _ := p.judge(values) // the verdicts tell the same
	return verdicts
}

// Check returns an error if want makes sense on no machine.
func (p *Part[T]) Check(want string) error {
	_, _, err := p.allowed(want)
	return err
}

func (p *Part[T]) judge(values Values) (winner *Candidate[T], verdicts []Verdict, err error) {
	want := cmp.Or(values[p.Name], Auto)
	allowed, listed, err := p.allowed(want)
	if err != nil {
		return nil, nil, err
	}
	var refusals []string
	for _, c := range allowed {
		v := Verdict{Candidate: c.Name, allowed: true}
		if winner != nil {
			v.Reason = fmt.Sprintf("its priority is %d, and %s has %d", c.Priority, winner.Name, winner.Priority)
			if listed {
				v.Reason = winner.Name + " comes before it in the list"
			}
		} else if refusal := c.probe(values); refusal != nil {
			v.Reason, v.refusal = "it cannot work: "+refusal.Error(), refusal
			refusals = append(refusals, fmt.Sprintf("the %s %s cannot work: %v", p.Name, c.Name, refusal))
		} else {
			winner, v.Chosen = c, true
			if v.Reason = fmt.Sprintf("its priority, %d, is the highest that is allowed and works", c.Priority); listed {
				v.Reason = "it was asked for"
			}
		}
		verdicts = append(verdicts, v)
	}
	for _, c := range p.byPriority() {
		if slices.Contains(allowed, c) {
			continue
		}
		v := Verdict{Candidate: c.Name, Reason: "it is barred"}
		if listed {
			v.Reason = "it was not asked for"
		}
		verdicts = append(verdicts, v)
	}
	if winner == nil {
		return nil, verdicts, errors.New(strings.Join(refusals, "; "))
	}
	return winner, verdicts, nil
}

func (c *Candidate[T]) probe(values Values) error {
	if c.Probe == nil {
		return nil
	}
	return c.Probe(values)
}

// allowed returns the candidates to try, in order, and whether want lists them.
func (p *Part[T]) allowed(want string) (allowed []*Candidate[T], listed bool, err error) {
	all := p.byPriority()
	if want == Auto {
		return all, false, nil
	}
	list, barred := strings.CutPrefix(strings.TrimSpace(want), "^")
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		at := slices.IndexFunc(all, func(c *Candidate[T]) bool { return c.Name == name })
		switch {
		case strings.HasPrefix(name, "^"):
			return nil, false, fmt.Errorf("%s has a ^ inside; one ^ at the start bars the whole list", text.Quote(want))
		case at < 0:
			names := p.names()
			if name == list && !barred {
				names = append(names, Auto)
			}
			return nil, false, text.NoSuch(p.Name, name, names)
		case !slices.Contains(allowed, all[at]):
			allowed = append(allowed, all[at])
		}
	}
	if !barred {
		return allowed, true, nil
	}
	if all = slices.DeleteFunc(all, func(c *Candidate[T]) bool { return slices.Contains(allowed, c) }); len(all) == 0 {
		return nil, false, fmt.Errorf("%s bars every %s; leave one", text.Quote(want), p.Name)
	}
	return all, false, nil
}

func (p *Part[T]) byPriority() []*Candidate[T] {
	all := make([]*Candidate[T], len(p.Candidates))
	for i := range all {
		all[i] = &p.Candidates[i]
	}
	slices.SortStableFunc(all, func(a, b *Candidate[T]) int { return cmp.Compare(b.Priority, a.Priority) })
	return all
}

func (p *Part[T]) names() (names []string) {
	for _, c := range p.byPriority() {
		names = append(names, c.Name)
	}
	return names
}

// Setting returns the name of the setting for a candidate's tunable.
func (p *Part[T]) Setting(candidate, tunable string) string {
	return p.Name + "-" + candidate + "-" + tunable
}

// Help describes the setting that chooses the part.
func (p *Part[T]) Help() string {
	return fmt.Sprintf("%s `NAME`: %s; a list to try in order; or ^NAME for any other",
		p.Usage, strings.Join(p.names(), ", "))
}
