package explain

import "github.com/spindle/spindle/internal/text"

// heldBack returns the class that had queued tasks at its limit for the longest, and the
// worker time that it could not use meanwhile.
func (s *split) heldBack() (class Step, denied float64) {
	for _, step := range s.ranked("/classes/time/held-back") {
		if cost := step.Time * (float64(s.workers) - s.at("/classes/count/limit", step.Name)); cost > denied {
			class, denied = step, cost
		}
	}
	return class, denied
}

func (s *split) findClassLimit() {
	_, denied := s.heldBack()
	s.move(denied, ClassLimit, Serial)
}

func (s *split) classLimit(c *Cause) {
	class, _ := s.heldBack()
	c.Where = class.Name
	c.say("It may use %.0f of %s.", s.at("/classes/count/limit", class.Name), text.Count(s.workers, "worker"))
	c.say("For %s of the run it had tasks queued while a worker was idle.", text.Percent(min(1, class.Time/s.wall)))
	c.Try = "If that is not meant, raise its max-concurrent or allow it more workers; --print-config shows both."
}
