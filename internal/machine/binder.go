package machine

import (
	"errors"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/engine/fiber"
)

// The name of the binder that pins, and of its tunable.
const (
	KernelBinder = "affinity"
	Cooperate    = "cooperate"
)

// Binder is what pins the workers. A candidate's value says whether it does.
var Binder = parts.Part[bool]{
	Name: "binder", Usage: "pin workers with",
	Candidates: []parts.Candidate[bool]{
		{
			Name: KernelBinder, Priority: 50, Value: true,
			Probe: func(parts.Values) error {
				if !fiber.CanLock {
					return errors.New("a purego build cannot pin workers")
				}
				return mayPin()
			},
			Tunables: []parts.Tunable{
				parts.Switch(Cooperate, true, "tell other Spindle programs which CPUs are taken, and avoid theirs"),
			},
		},
		{Name: "none"},
	},
}
