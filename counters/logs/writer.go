package logs

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/spindle/spindle/counters"
)

// ErrNoColumn means that a CSV row was written, but without a counter that has
// appeared since the header. It is a warning: writing may go on, and each
// counter is reported once. [Options.Growing] prevents it.
var ErrNoColumn = errors.New("the CSV header has no column for it")

// Options adjust the two CSV formats. The zero value gives HPX's layout.
type Options struct {
	// NoHeader leaves out the header row.
	NoHeader bool

	// Growing says that counters may appear after the first snapshot, as those
	// of a lock do. The rows then end in a column "later", which holds such
	// counters as lines of the normal format, joined by " | ". It is implied if
	// the first snapshot is empty.
	Growing bool
}

// An encoder holds what a format must remember between snapshots. Its error is
// a warning: the output is still to be written.
type encoder interface {
	encode(out []byte, caption string, samples []counters.Sample) ([]byte, error)
}

// A Writer writes the snapshots of one run. Any number of goroutines may use it.
type Writer struct {
	mu      sync.Mutex // makes snapshots take turns, and guards the rest
	to      io.Writer
	encoder encoder
	invalid error // of the format
	buffer  []byte
}

// NewWriter returns a writer of the given format, where "" means [Normal]. If
// there is no such format, every Write says so. For [CSVShort], the labels are
// those of the samples: see [counters.Request].
func NewWriter(to io.Writer, format Format, options Options) *Writer {
	w := &Writer{to: to}
	switch format {
	case Normal, "":
		w.encoder = &normalEncoder{}
	case CSV, CSVShort:
		w.encoder = &csvEncoder{Options: options, short: format == CSVShort}
	case JSON:
		w.encoder = jsonEncoder{}
	case Table:
		w.encoder = tableEncoder{}
	case HDR:
		w.encoder = &hdrEncoder{}
	default:
		_, w.invalid = ParseFormat(string(format))
	}
	return w
}

// Write writes the samples of one snapshot, in at most one call of the
// destination. The error is the destination's, or else wraps [ErrNoColumn].
func (w *Writer) Write(samples []counters.Sample) error { return w.WriteCaptioned("", samples) }

// WriteCaptioned is Write under a caption, such as HPX's "startup". The CSV
// formats leave it out, since it would be a row of another length.
func (w *Writer) WriteCaptioned(caption string, samples []counters.Sample) error {
	if w.invalid != nil {
		return w.invalid
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var warning error
	if w.buffer, warning = w.encoder.encode(w.buffer[:0], caption, samples); len(w.buffer) == 0 {
		return warning
	}
	switch n, err := w.to.Write(w.buffer); {
	case err != nil:
		return err
	case n < len(w.buffer):
		return io.ErrShortWrite
	}
	return warning
}

// takenAt returns the time of a snapshot.
func takenAt(samples []counters.Sample) (latest time.Duration) {
	for i := range samples {
		latest = max(latest, samples[i].Time)
	}
	return latest
}
