package cluster

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spindle/spindle/sched/cluster/internal/codec"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A coordinator is how locality 0 starts and ends the job. That and each other locality take
// turns to send a note. Unlike a collective, it goes on without those that are lost.
//
// One goroutine uses it at a time.
type coordinator struct {
	mesh   *mesh.Mesh
	events chan event
	lost   map[int]bool
	ended  atomic.Bool // locality 0 has said so; any goroutine may use this, and end
}

// A note has the fields of every step.
type note struct {
	Affinity       string // the host and the CPUs that a locality may use
	Sharers, Index int    // how many have that affinity, and which of them the receiver is
	Workers        []int  // the sender's, or from locality 0 everybody's
	Sent           bool   // the sender has given others work since it was last asked
	End            bool   // the job has ended
	Failure        []byte // with this error
}

// An event is a note, or without one the loss of a locality.
type event struct {
	from int
	note *note
}

var noteCodec = sync.OnceValue(mustCodec[note])

func mustCodec[T any]() *codec.Codec[T] {
	c, err := codec.For[T]()
	if err != nil {
		panic(err) // the type is this package's own
	}
	return c
}

var coordinators = locality.NewLayer(func(l *locality.Locality) *coordinator {
	m := l.Mesh
	// There is room for a note in turn, the end, and a loss, from each.
	r := &coordinator{mesh: m, events: make(chan event, 3*m.Size()), lost: map[int]bool{}}
	queue := func(e event) {
		if m.Rank() == 0 || e.from == 0 {
			select {
			case r.events <- e:
			default:
			}
		}
	}
	m.Handle(mesh.Job, func(from int, message []byte) {
		if received, err := noteCodec().Decode(nil, message); err == nil {
			if received.End && from == 0 {
				r.ended.Store(true)
			}
			queue(event{from, &received})
		}
	})
	m.OnLost(func(rank int, _ error) { queue(event{from: rank}) })
	return r
})

func (r *coordinator) post(to int, n note) {
	message, _ := noteCodec().Append(nil, nil, n) // no value of this type can fail
	_ = r.mesh.Post(to, mesh.Job, message)        // a loss comes as an event
}

func (r *coordinator) broadcast(n note) {
	for to := 1; to < r.mesh.Size(); to++ {
		r.post(to, n)
	}
}

// end tells the others, once, how the job has ended.
func (r *coordinator) end(failure error) {
	if !r.ended.Swap(true) {
		r.broadcast(note{End: true, Failure: appendError(nil, failure)})
	}
}

// next returns what has come, even if the mesh has failed since.
func (r *coordinator) next(ctx context.Context) (e event, err error) {
	select {
	case e = <-r.events:
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-r.mesh.Done():
		err = r.mesh.Err()
	}
	if err != nil {
		select {
		case e = <-r.events:
			err = nil
		default:
		}
	}
	return e, err
}

// collect waits at locality 0 for a note from each other. That of a lost one is zero.
func (r *coordinator) collect(ctx context.Context, own note) ([]note, error) {
	notes, heard := make([]note, r.mesh.Size()), map[int]bool{0: true}
	notes[0] = own
	for rank := range r.lost {
		heard[rank] = true
	}
	for len(heard) < len(notes) {
		e, err := r.next(ctx)
		if err != nil {
			return nil, err
		}
		if heard[e.from] = true; e.note == nil {
			r.lost[e.from] = true
		} else {
			notes[e.from] = *e.note
		}
	}
	return notes, r.mesh.Err()
}

// await waits for locality 0's next note. The end of a job that failed is an error.
func (r *coordinator) await(ctx context.Context) (note, error) {
	for {
		switch e, err := r.next(ctx); {
		case err != nil:
			return note{}, err
		case e.note != nil:
			return *e.note, endedBy(parseError(e.note.Failure))
		}
	}
}

// exchange sends locality 0 a note, and returns its answer, which it makes from all the notes.
func (r *coordinator) exchange(ctx context.Context, own note, answers func([]note) func(rank int) note) (note, error) {
	if r.mesh.Rank() != 0 {
		r.post(0, own)
		return r.await(ctx)
	}
	notes, err := r.collect(ctx, own)
	if err != nil {
		return note{}, err
	}
	answer := answers(notes)
	for to := 1; to < len(notes); to++ {
		r.post(to, answer(to))
	}
	return answer(0), nil
}
