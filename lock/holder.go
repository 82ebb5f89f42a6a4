package lock

import (
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/wait"
)

// Hold is part of [wait.Held].
func (c *contention) Hold() wait.Hold {
	hold := wait.Hold{Kind: "mutex", Firm: true}
	if next, ok := c.leadsTo.(wait.Held); ok {
		hold = next.Hold() // the writer ahead, or a reader that it waits for
	}
	if holder, serial := c.meter.Holder(); holder != 0 {
		hold.Holder, hold.Serial = holder, serial
	}
	return hold
}

// Hold is part of [wait.Held].
func (g *gauge) Hold() wait.Hold {
	// A writer that gives up lets in the readers behind it.
	hold := wait.Hold{Kind: "RWMutex", Firm: g.impatient.Load() == 0}
	if g.semaphore.Load() {
		hold = wait.Hold{Kind: "semaphore"}
	}
	if holder, serial := g.holder.Load(), g.serial.Load(); g.holder.Load() == holder {
		hold.Holder, hold.Serial = goruntime.ID(holder), serial
	}
	return hold
}

func (g *gauge) setHolder(holder goruntime.ID) {
	g.holder.Store(0) // so that Hold never pairs one holder with another's serial
	g.serial.Store(wait.SerialOf(holder))
	g.holder.Store(uint64(holder))
}
