package explain

// This file says what a log does show when it has too few counters to split the time.

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/text"
)

const threadsTotal = "/threads{locality#0/total}/"

// labelled has the counters that a label of csv-short is taken for, by its words in order.
var labelled = map[string]string{
	"idle": "idle-rate", "idle rate": "idle-rate", "idlerate": "idle-rate",
	"cumulative": "count/cumulative", "count cumulative": "count/cumulative", "tasks": "count/cumulative", "count tasks": "count/cumulative",
	"phases": "count/cumulative-phases", "cumulative phases": "count/cumulative-phases", "count cumulative phases": "count/cumulative-phases",
	"cumulative time": "time/cumulative", "cumulative overhead": "time/cumulative-overhead", "cumulative overhead time": "time/cumulative-overhead",
	"average": "time/average", "average time": "time/average", "average overhead": "time/average-overhead", "average overhead time": "time/average-overhead",
	"overall": "time/overall", "overall time": "time/overall",
}

// nameOfLabel returns the counter that a label spells, or "".
func nameOfLabel(label string) string {
	label = strings.NewReplacer("avg", "average", "cum_", "cumulative_", "cum-", "cumulative-").Replace(strings.ToLower(label))
	words := strings.Join(slices.Sorted(slices.Values(regexp.MustCompile(`[\pL\d]+`).FindAllString(label, -1))), " ")
	if words == "uptime" {
		return "/runtime{locality#0/total}/uptime"
	}
	if counter, known := labelled[words]; known {
		return threadsTotal + counter
	}
	return ""
}

func tooFew(inputs []Input) Verdict {
	v := undecided(measureAll, "the counters do not tell the workers, the wall time and the time in tasks")
	wanted := []string{"time/cumulative", "time/cumulative-overhead", "count/cumulative"}
	if len(inputs) == 1 && len(inputs[0].Samples) > 0 {
		v.Summary = shows(inputs[0]) + " Cannot decide why: that takes the number of workers, the wall time and the time in tasks."
		f := readLocality(inputs[0], 0)
		wanted = slices.DeleteFunc(wanted, func(counter string) bool { return f.has("/threads/" + counter) })
		if f.latest == 0 {
			v.Next = append(v.Next, "Leave out --hpx:print-counter-format: the normal format has each counter's name, unit and time.")
		}
	}
	if len(wanted) > 0 {
		v.Next = append(v.Next, "With HPX, also print "+threadsTotal+strings.Join(wanted, ", ")+".")
	}
	return v
}

// shows returns sentences on what an input holds.
func shows(in Input) string {
	var sentences, guessed []string
	others, byLocality := map[string]bool{}, map[int][]counters.Sample{}
	for _, s := range in.Samples {
		name, err := logs.SplitName(s.Name)
		switch {
		case err != nil:
			others[text.Quote(s.Label+s.Name)] = true
			continue
		case s.Time == 0 && s.Name == nameOfLabel(s.Label):
			guessed = append(guessed, text.Quote(s.Label)+" is "+name.Type)
		case !math.IsNaN(s.Value) && !math.IsInf(s.Value, 0):
			others[fmt.Sprintf("%s (%g)", name.Type, s.Value)] = true
		}
		byLocality[name.Locality] = append(byLocality[name.Locality], s)
	}
	for _, locality := range slices.Sorted(maps.Keys(byLocality)) {
		if facts := readLocality(Input{Samples: byLocality[locality]}, 0).facts(); facts != "" && len(byLocality) > 1 {
			sentences = append(sentences, fmt.Sprintf("On locality %d, %s.", locality, facts))
		} else if facts != "" {
			sentences = append(sentences, "The log shows that "+facts+".")
		}
	}
	if len(guessed) > 0 {
		sentences = append(sentences, "That goes by its labels: "+strings.Join(guessed, ", ")+".")
	}
	if len(sentences) == 0 && len(others) > 0 {
		const listed = 6
		names := slices.Sorted(maps.Keys(others))
		if len(names) > listed {
			names = append(names[:listed], fmt.Sprintf("and %d more", len(names)-listed))
		}
		sentences = append(sentences, "The log holds "+strings.Join(names, ", ")+".")
	}
	return text.Printable(strings.Join(sentences, " "))
}

func (f *figures) facts() string {
	var facts []string
	task, overhead := f.get("/threads/time/cumulative"), f.get("/threads/time/cumulative-overhead")
	idle, known := f.get("/threads/idle-rate")/10000, f.has("/threads/idle-rate")
	if !known && task > 0 && overhead > 0 {
		idle, known = overhead/(task+overhead), true
	}
	if known && idle <= 1 {
		facts = append(facts, fmt.Sprintf("the workers were idle for %.3g%% of their time", 100*idle))
	}
	if f.has("/threads/count/cumulative") {
		facts = append(facts, text.Count(int(f.tasks()), "task")+" finished")
	}
	if mean := max(f.get("/threads/time/average"), ratio(task, f.tasks())); mean > 0 {
		facts = append(facts, "a task took "+text.Duration(mean)+" on average")
	}
	if len(facts) > 0 && f.latest > 0 {
		facts = append(facts, "the run had lasted "+text.Duration(f.latest))
	}
	return strings.Join(facts, "; ")
}
