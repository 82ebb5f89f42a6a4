package config

import (
	"fmt"
	"time"

	"github.com/spindle/spindle/internal/text"
)

// The special values of Settings.StuckAfter.
const (
	DefaultStuckAfter               = 10 * time.Second // what 0 stands for
	Never             time.Duration = -1
)

// SetStuckAfter sets the time before a report of stuck tasks. 0 is never.
func (s *Settings) SetStuckAfter(d time.Duration) error {
	switch {
	case d == 0:
		d = Never
	case d < time.Millisecond:
		return fmt.Errorf("%v is too short; give 1ms or more, or 0 for never", d)
	}
	s.StuckAfter = d
	return nil
}

func setStuckAfter(s *Settings, a assignment) error {
	if a.value == "off" {
		return s.SetStuckAfter(0)
	}
	d, err := time.ParseDuration(a.value)
	if err != nil {
		return fmt.Errorf("%s is not a time; give one such as 30s, or off", text.Quote(a.value))
	}
	return s.SetStuckAfter(d)
}

func showStuckAfter(s *Settings) []string {
	if s.StuckAfter == Never {
		return []string{"off"}
	}
	return showNonZero(s.StuckAfter)
}
