package gather

import (
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// server is the answering side of a Service, and is guarded by its mutex.
type server struct {
	due       map[int]uint64 // the latest request of each locality that awaits an answer
	answering bool           // a goroutine is at it
	ended     bool           // this locality's work has
	grace     *time.Timer    // runs from locality 0's request for the last reading
}

// Serve is part of [report.Job].
func (s *Service) Serve(own report.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own = own
	s.wake()
}

// read returns this locality's reading: that of the whole process while it has no runtime.
func (s *Service) read() *reading.Process {
	s.mu.Lock()
	source := s.own
	s.mu.Unlock()
	if source == nil {
		source = counters.Read
	}
	p := reading.Open(source())
	if p.Network == nil { // the process is not this locality's alone
		p = s.member.Stamp(p.With(nil))
	}
	return p
}

func (s *Service) owe(to int, request uint64) {
	s.due[to] = max(s.due[to], request)
	s.wake()
}

// oweLast leaves the answer to end, unless tasks go on for too long, as they may after a failure.
func (s *Service) oweLast(to int, request uint64) {
	switch {
	case s.ended:
		s.owe(to, request)
	case s.grace == nil && to == 0:
		s.grace = time.AfterFunc(s.times.Grace, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.owe(to, request)
		})
	}
}

// end sends locality 0 the last reading, if that has asked or is expected to. It
// is queued when end returns, so that it precedes this locality's leaving.
func (s *Service) end(wanted bool) {
	s.mu.Lock()
	s.ended = true
	if s.grace != nil {
		s.grace.Stop()
		wanted = true
	}
	s.mu.Unlock()
	if wanted {
		s.send(last, map[int]uint64{0: 0})
	}
}

func (s *Service) wake() {
	if s.own != nil && !s.answering && len(s.due) > 0 {
		s.answering = true
		go s.answerAll()
	}
}

func (s *Service) answerAll() {
	for {
		s.mu.Lock()
		due := s.due
		s.due, s.answering = map[int]uint64{}, len(due) > 0
		s.mu.Unlock()
		if len(due) == 0 {
			return
		}
		s.send(answer, due)
	}
}

// send answers some requests with one reading.
func (s *Service) send(kind byte, requests map[int]uint64) {
	message, err := encode(header(kind, 0), s.read())
	if err != nil && kind == last {
		return // a request will learn why
	}
	if err != nil {
		kind, message = failure, append(header(failure, 0), err.Error()...)
	}
	for to, request := range requests {
		copy(message, header(kind, request))
		_ = s.mesh.Post(to, mesh.Counters, message) // if it fails, nobody waits there any more
	}
}
