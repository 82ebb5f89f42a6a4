package config

import (
	"fmt"
	"slices"

	"github.com/spindle/spindle/internal/text"
)

// The ranges of a class's keys.
const (
	MinPriority = -100
	MaxPriority = 100
	MinWeight   = 1
	MaxWeight   = 10000
)

// A Class is a class of tasks. The program's code declares it, and a [class.NAME]
// table adjusts it key by key. What was not given is nil.
type Class struct {
	Name                            string
	Priority, Weight, MaxConcurrent *int // a MaxConcurrent of 0 is no cap
	Workers, Exclude                []int
	Pool                            string // the named pool that declares it, or ""
	SameWorker                      *bool
	Where                           string // the table's file:line, for messages; "" if there is none
}

// Check returns an error if a value is out of range.
func (c Class) Check() error {
	switch {
	case c.Priority != nil && (*c.Priority < MinPriority || *c.Priority > MaxPriority):
		return fmt.Errorf("the priority is %d; give %d to %d", *c.Priority, MinPriority, MaxPriority)
	case c.Weight != nil && (*c.Weight < MinWeight || *c.Weight > MaxWeight):
		return fmt.Errorf("the weight is %d; give %d to %d", *c.Weight, MinWeight, MaxWeight)
	case c.MaxConcurrent != nil && *c.MaxConcurrent < 0:
		return fmt.Errorf("the cap is %d; give 1 or more, or 0 for none", *c.MaxConcurrent)
	}
	for _, w := range slices.Concat(c.Workers, c.Exclude) {
		if w < 0 || w >= MaxWorkers {
			return fmt.Errorf("there is no worker %d; they are numbered from 0 to at most %d", w, MaxWorkers-1)
		}
	}
	return nil
}

// A Pool is a named set of workers. The program's code declares it, and a [pool.NAME]
// table adjusts it key by key. What was not given is zero.
type Pool struct {
	Name               string
	Threads            int // as in Settings
	Bind, BindTo, Idle string
	Where              string // the table's file:line, for messages; "" if there is none
}

// CheckIdle returns an error if mode is no way for a worker to wait for work.
func CheckIdle(mode string) error {
	if modes := []string{"adaptive", "spin", "sleep"}; !slices.Contains(modes, mode) {
		return text.NoSuch("idle mode", mode, modes)
	}
	return nil
}
