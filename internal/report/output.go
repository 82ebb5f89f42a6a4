package report

import (
	"bytes"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

// An output turns snapshots into bytes, and keeps those until they are written.
// One goroutine uses it at a time, except where a comment says otherwise.
type output struct {
	// Fixed.
	name     string // of the destination, for messages
	standard bool   // the destination is standard output or error

	plan      Plan
	latest    atomic.Pointer[counters.Snapshot] // the reader sets it, from its own goroutine too
	reader    *counters.Reader
	writer    *logs.Writer // into unwritten
	to        *destination
	abandoned atomic.Bool // any goroutine may set it

	samples     []counters.Sample // of the latest snapshot; the next overwrites them
	unwritten   bytes.Buffer
	header      string // of the CSV formats, once the first snapshot has given it
	last        bool   // no snapshot will follow the next
	unavailable error  // what the latest snapshot lacked
}

func openOutput(plan Plan, source Source) (*output, error) {
	o := &output{plan: plan}
	remembered := func() *counters.Snapshot { // another would cost a job a round trip
		s := source()
		o.latest.Store(s)
		return s
	}
	var err error
	if o.to, err = openDestination(plan.Destination, plan.Locally, &o.abandoned); err != nil {
		return nil, fmt.Errorf("cannot print the counters: %w", err)
	}
	if plan.Format == "" && plan.Standard && !plan.Types && o.to.isTerminal() {
		o.plan.Format = logs.Table
	}
	if o.reader, err = counters.NewReader(remembered, o.plan.requests()...); err != nil {
		return nil, errors.Join(err, o.to.close())
	}
	o.name, o.standard = o.to.name(), o.to.path == ""
	return o, nil
}

// printing returns the step that prints one snapshot.
func (o *output) printing(caption string) step {
	return func(took func()) error {
		if err := o.flush(took); err != nil {
			return err
		}
		o.take(caption)
		took() // the destination is not to blame for the time since
		return o.flush(took)
	}
}

// take reads the counters into unwritten.
func (o *output) take(caption string) {
	o.samples, o.unavailable = o.reader.Append(o.samples[:0])
	first := o.writer == nil
	if first {
		options := logs.Options{NoHeader: o.plan.NoHeader, Growing: !o.last && o.plan.mayGrow(o.latest.Load())}
		o.writer = logs.NewWriter(&o.unwritten, o.plan.Format, options)
	}
	if o.plan.Types && (o.plan.Format == "" || o.plan.Format == logs.Normal) {
		o.encodeWithTypes(caption, o.samples)
		return
	}
	tellEach(o.writer.WriteCaptioned(caption, o.samples)) // a buffer cannot fail, so it is a warning
	if first && o.plan.hasHeader() {
		o.header, _ = o.unwritten.ReadString('\n')
	}
}

func (o *output) encodeWithTypes(caption string, samples []counters.Sample) {
	tellEach(o.writer.WriteCaptioned(caption, nil))
	for i, s := range samples {
		tellEach(o.writer.Write(samples[i : i+1]))
		o.unwritten.Truncate(o.unwritten.Len() - len("\n"))
		if s.Unit == "" {
			o.unwritten.WriteString(",[]")
		}
		o.unwritten.WriteString(",counter_type::" + hpxKind(s) + "\n")
	}
}

func (o *output) flush(took func()) error {
	if o.unwritten.Len() > 0 {
		defer o.unwritten.Reset()
		o.to.queue(o.header, o.unwritten.Bytes())
	}
	return o.to.flush(took)
}

// abandon ends any wait for the destination. Any goroutine may call it.
func (o *output) abandon() {
	o.abandoned.Store(true)
	o.reader.Close()
}

func (o *output) close() error {
	o.reader.Close()
	return o.to.close()
}

// shortfall says why the latest snapshot gave less than was asked for, or is nil.
func (o *output) shortfall() error {
	if len(o.plan.Patterns) == 0 {
		return o.unavailable
	}
	return errors.Join(o.unavailable, o.plan.missing(o.latest.Load()))
}
