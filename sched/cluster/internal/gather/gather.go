// Package gather reads the counters of a job's localities from any one of them.
//
// A locality numbers its requests. Each other one answers from a goroutine, so it
// needs no worker, with a reading taken after the request came. One answer settles
// all earlier requests, so nothing queues up behind a locality that is slow.
//
// Reading order: gather.go (asking), serve.go (answering), wire.go (a reading as bytes).
package gather

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/snapshot"
	"github.com/spindle/spindle/internal/text"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A message is its kind, a number of 8 bytes, and in an answer the reading.
const (
	ask     byte = iota // the number is the request's
	askLast             // answer once your work has ended
	answer              // to the requests up to the number
	last                // an answer to every request, whenever it is made
	failure             // an answer whose text says why there is no reading

	headerSize = 9
)

// Times are the bounds on waiting.
type Times struct {
	Prompt time.Duration // for an answer, in a print while the job runs
	Grace  time.Duration // for this locality's work to end, once locality 0's has
	Last   time.Duration // for the last answer of a locality that is not lost
}

// Usual keeps a print within the printer's patience.
var Usual = Times{Prompt: time.Second, Grace: 2 * time.Second, Last: 30 * time.Second}

// A Service is one locality's part. Any number of goroutines may use it.
type Service struct {
	mesh   *mesh.Mesh
	member snapshot.Member
	times  Times
	final  atomic.Pointer[counters.Snapshot] // set by Finish, on locality 0

	mu       sync.Mutex // guards the rest
	own      report.Source
	peers    []peer // by locality; its own is unused
	requests uint64
	waiting  map[*round]struct{}
	server
}

// A peer is what is known of another locality.
type peer struct {
	answered uint64                  // the latest request that it has answered
	reading  func() *reading.Process // of that answer; it decodes once, and outside the handler
	ended    bool                    // the answer is its last
	lost     error
	late     bool // a print has given up on it, and nothing has come since
}

// A round is one request, while somebody waits for its answers.
type round struct {
	request uint64
	awaited map[int]bool
	done    chan struct{} // closed when nobody is awaited
}

// Start takes over the mesh's channel for counters. Requests wait for [Service.Serve].
func Start(m *mesh.Mesh, network func() *reading.Network, times Times) *Service {
	s := &Service{
		mesh: m, times: times, member: snapshot.Member{Locality: m.Rank(), Localities: m.Size(), Network: network},
		peers: make([]peer, m.Size()), waiting: map[*round]struct{}{}, server: server{due: map[int]uint64{}},
	}
	m.Handle(mesh.Counters, s.receive)
	m.OnLost(s.lose)
	return s
}

// SpeakForProcess puts the locality's number and traffic into every snapshot of
// the process.
func (s *Service) SpeakForProcess() {
	snapshot.Join(s.member)
}

// Resign undoes SpeakForProcess, once the job has ended or has failed to start.
func Resign() {
	snapshot.Leave()
}

// Gather returns the counters of all localities. Those that are lost, or have not
// answered when ctx ends, are absent.
func (s *Service) Gather(ctx context.Context) *counters.Snapshot { return s.gather(ctx, ask, false) }

// Sample is Gather for a print. It gives a locality one chance to hold it up, and
// says so on standard error.
func (s *Service) Sample() *counters.Snapshot {
	if final := s.final.Load(); final != nil {
		return final
	}
	ctx, cancel := within(s.times.Prompt)
	defer cancel()
	return s.gather(ctx, ask, true)
}

func within(limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("it was given %v", limit))
}

// Finish is part of [report.Job].
func (s *Service) Finish(wanted bool) {
	switch {
	case s.mesh.Rank() != 0:
		s.end(wanted)
	case wanted:
		ctx, cancel := within(s.times.Last)
		defer cancel()
		s.final.Store(s.gather(ctx, askLast, false))
	}
}

func (s *Service) gather(ctx context.Context, kind byte, skipLate bool) *counters.Snapshot {
	r, asked := s.begin(skipLate)
	for _, to := range asked {
		if err := s.mesh.Post(to, mesh.Counters, header(kind, r.request)); err != nil && !errors.Is(err, mesh.ErrLost) {
			s.lose(to, err) // the mesh reports a loss itself, after the locality's last message
		}
	}
	own := s.read()
	select {
	case <-r.done:
	case <-ctx.Done():
	case <-s.mesh.Done():
	}
	var others []*reading.Process
	for locality, p := range s.conclude(r, skipLate) {
		switch {
		case locality == own.Locality:
		case p.ended || p.answered >= r.request:
			others = append(others, p.reading())
		case p.lost != nil:
			others = append(others, absent(locality, p.lost.Error()))
		case s.mesh.Err() != nil:
			others = append(others, absent(locality, s.mesh.Err().Error()))
		case ctx.Err() != nil:
			others = append(others, absent(locality, "it has not answered: "+context.Cause(ctx).Error()))
		default:
			others = append(others, absent(locality, "it has not answered an earlier request either"))
		}
	}
	return reading.Seal[counters.Snapshot](own.With(others))
}

func (s *Service) begin(skipLate bool) (r *round, asked []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	r = &round{request: s.requests, awaited: map[int]bool{}, done: make(chan struct{})}
	for locality, p := range s.peers {
		if locality != s.mesh.Rank() && !p.ended && p.lost == nil && (!skipLate || !p.late) {
			r.awaited[locality], asked = true, append(asked, locality)
		}
	}
	if len(asked) == 0 {
		close(r.done)
	}
	s.waiting[r] = struct{}{}
	return r, asked
}

// conclude ends a round, and returns a copy of what is known.
func (s *Service) conclude(r *round, markLate bool) []peer {
	var late []int
	s.mu.Lock()
	delete(s.waiting, r)
	for locality := range r.awaited {
		if p := &s.peers[locality]; markLate && !p.late && s.mesh.Err() == nil {
			p.late, late = true, append(late, locality)
		}
	}
	peers := append([]peer(nil), s.peers...)
	s.mu.Unlock()
	for _, locality := range late {
		report.Tell(fmt.Sprintf("spindle: locality#%d has not sent its counters within %v; prints leave it out until it does", locality, s.times.Prompt))
	}
	return peers
}

func absent(locality int, why string) *reading.Process {
	return &reading.Process{Locality: locality, Absent: text.Printable(why)}
}

func header(kind byte, number uint64) []byte {
	return binary.LittleEndian.AppendUint64([]byte{kind}, number)
}

// receive drops what it cannot understand.
func (s *Service) receive(from int, message []byte) {
	if len(message) < headerSize || from == s.mesh.Rank() {
		return
	}
	kind, number, body := message[0], binary.LittleEndian.Uint64(message[1:]), message[headerSize:]
	s.mu.Lock()
	defer s.mu.Unlock()
	switch p := &s.peers[from]; kind {
	case ask:
		s.owe(from, number)
	case askLast:
		s.oweLast(from, number)
	case answer, last, failure:
		if p.ended || number > s.requests { // an answer from the future would pass for current for ever
			return
		}
		p.answered, p.ended, p.late = max(p.answered, number), kind == last, false
		p.reading = sync.OnceValue(func() *reading.Process { return open(from, kind, body) })
		s.settle(from)
	}
}

func open(from int, kind byte, body []byte) *reading.Process {
	if kind == failure {
		return absent(from, fmt.Sprintf("it cannot send its reading: %.200s", body))
	}
	p, err := decode(body, from)
	if err != nil {
		return absent(from, fmt.Sprintf("its answer is malformed: %.200s", err))
	}
	return p
}

func (s *Service) lose(locality int, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.peers[locality].lost = cause
	s.settle(locality)
}

// settle ends the wait for a locality in each round that has all it will get.
func (s *Service) settle(locality int) {
	p := &s.peers[locality]
	for r := range s.waiting {
		if r.awaited[locality] && (p.ended || p.lost != nil || p.answered >= r.request) {
			if delete(r.awaited, locality); len(r.awaited) == 0 {
				close(r.done)
			}
		}
	}
}
