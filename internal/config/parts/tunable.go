package parts

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spindle/spindle/internal/text"
)

// A Tunable is a value that belongs to one candidate, so that no value has to suit
// two. Its setting is called PART-CANDIDATE-NAME.
type Tunable struct {
	Name, Usage string
	IsDuration  bool
	IsSwitch    bool

	usual, least, most int64
}

// Int declares a tunable that is a whole number.
func Int(name string, usual, least, most int, usage string) Tunable {
	return Tunable{name, usage, false, false, int64(usual), int64(least), int64(most)}
}

// Duration declares a tunable that is a time.
func Duration(name string, usual, least, most time.Duration, usage string) Tunable {
	return Tunable{name, usage, true, false, int64(usual), int64(least), int64(most)}
}

// Switch declares a tunable that is on or off.
func Switch(name string, usual bool, usage string) Tunable {
	t := Tunable{Name: name, Usage: usage, IsSwitch: true}
	if usual {
		t.usual = 1
	}
	return t
}

// Default returns the value that holds unless another is given.
func (t Tunable) Default() string { return t.format(t.usual) }

// Help describes the tunable's setting.
func (t Tunable) Help() string {
	if t.IsSwitch {
		return t.Usage
	}
	return fmt.Sprintf("%s; from %s to %s", t.Usage, t.format(t.least), t.format(t.most))
}

// Check returns an error if text is no value for t.
func (t Tunable) Check(text string) error {
	_, err := t.parse(text)
	return err
}

func (t Tunable) format(n int64) string {
	if t.IsSwitch {
		return strconv.FormatBool(n != 0)
	}
	if t.IsDuration {
		return time.Duration(n).String()
	}
	return strconv.FormatInt(n, 10)
}

func (t Tunable) parse(content string) (int64, error) {
	if t.IsSwitch {
		on, err := strconv.ParseBool(content)
		if on {
			return 1, nil
		}
		return 0, err
	}
	kind := "whole number"
	n, err := strconv.ParseInt(content, 10, 64)
	if t.IsDuration {
		var d time.Duration
		d, err = time.ParseDuration(content)
		kind, n = "time", int64(d)
	}
	if err != nil || n < t.least || n > t.most {
		return 0, fmt.Errorf("%s is not a %s from %s to %s", text.Quote(content), kind, t.format(t.least), t.format(t.most))
	}
	return n, nil
}

// Tuning holds a value for each tunable of the chosen candidate, by its short name.
type Tuning map[string]int64

// Int returns a tunable that [Int] has declared.
func (t Tuning) Int(name string) int { return int(t[name]) }

// Duration returns a tunable that [Duration] has declared.
func (t Tuning) Duration(name string) time.Duration { return time.Duration(t[name]) }

// On returns a tunable that [Switch] has declared.
func (t Tuning) On(name string) bool { return t[name] != 0 }

func tune(prefix string, tunables []Tunable, values Values) (_ Tuning, err error) {
	tuning := Tuning{}
	for _, t := range tunables {
		tuning[t.Name] = t.usual
		if text, given := values[prefix+t.Name]; given {
			if tuning[t.Name], err = t.parse(text); err != nil {
				return nil, fmt.Errorf("%s%s: %w", prefix, t.Name, err)
			}
		}
	}
	return tuning, nil
}
