package reading

import (
	"cmp"
	"slices"

	"github.com/spindle/spindle/internal/measure/hist"
)

// A UserKind says how the figure of a user's counter behaves.
type UserKind int

// The kinds of users' counters.
const (
	UserCount UserKind = iota // it never falls
	UserGauge                 // it is a level now
	UserTimer
)

// UserInfo is what a user's counter was created with.
type UserInfo struct {
	Serial           int64 // in order of creation; a name that is used again gets a new one
	Kind             UserKind
	Name, Unit, Help string
	Kinds            any // its rows in the catalog, of a type that only package counters knows
}

// A User is one of the program's own counters.
type User struct {
	*UserInfo
	Whole     int64       // a count, a gauge, or a timer's total
	Real      *float64    // in place of Whole, for a gauge that is a function
	Durations hist.Counts // of a timer
	Absent    string      // why its function gave no figure
}

// User returns the user's counter with a serial number, or nil.
func (p *Process) User(serial int64) *User {
	at, found := slices.BinarySearchFunc(p.Users, serial, func(u User, serial int64) int { return cmp.Compare(u.Serial, serial) })
	if !found {
		return nil
	}
	return &p.Users[at]
}

func usersSince(users []User, earlier *Process) []User {
	delta := slices.Clone(users)
	for i := range delta {
		u := &delta[i]
		old := earlier.User(u.Serial)
		if old == nil || u.Kind == UserGauge {
			continue
		}
		u.Whole -= old.Whole
		u.Durations = u.Durations.Minus(old.Durations)
		if u.Absent == "" && old.Absent != "" {
			u.Absent = "at the start of the span, " + old.Absent
		}
	}
	return delta
}
