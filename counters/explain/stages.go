package explain

import (
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// stageWait begins the name under /waits of a source or a serial stage of a par.Pipeline.
const stageWait = "pipeline stage "

// slowestStage returns the stage that was occupied for the longest.
func (s *split) slowestStage() Step {
	for _, step := range s.ranked("/waits/time/wait") {
		if name, found := strings.CutPrefix(step.Name, stageWait); found {
			return Step{name, step.Time}
		}
	}
	return Step{}
}

func (s *split) findStage() {
	if stage := s.slowestStage(); stage.Time >= crowded*s.wall {
		s.move(stage.Time*float64(s.workers), Stage, Serial, Blocking)
	}
}

func (s *split) stage(c *Cause) {
	stage := s.slowestStage()
	c.Where = stage.Name
	c.say("It takes one item at a time, and was occupied for %s of the run.", text.Percent(min(1, stage.Time/s.wall)))
	c.Try = "Make it parallel, move some of its work to a parallel stage, or give it larger items."
}
