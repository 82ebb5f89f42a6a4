package snapshot

// This file asks Go and the kernel about the process and its threads.

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/reading"
)

const (
	// fileLag is how old the figures from files may be. Reading them takes longer than
	// the rest of a small snapshot, so only burst readings in a row get new ones.
	fileLag = int64(50 * time.Millisecond)
	burst   = 8
)

// A systemReader reads the figures of the process. Its user serializes the calls.
type systemReader struct {
	latest    reading.System
	paidUntil int64 // each reading of the files moves it on by fileLag
	metrics   []metrics.Sample
	stolen    machine.StolenTime
	throttled machine.ThrottledTime
	gc        debug.GCStats
}

// Forget makes the next Read open the files again.
func (s *systemReader) Forget() { s.paidUntil -= fileLag }

// Read returns every figure but CPUOutsideWorkers.
func (s *systemReader) Read(now int64) *reading.System {
	readUsage(&s.latest)
	s.readGo()
	if s.paidUntil-now <= (burst-1)*fileLag {
		s.paidUntil = max(s.paidUntil, now) + fileLag
		s.readFiles()
	}
	if err := emulated(); err != nil {
		for _, f := range hostFigures {
			s.latest.Set(f, 0, err)
		}
	}
	return new(s.latest)
}

var emulated = sync.OnceValue(func() error { return machine.CheckKernel(machine.Root()) })

// hostFigures are those that only the kernel on the hardware knows.
var hostFigures = [...]reading.Figure{
	reading.CPUUser, reading.CPUSystem, reading.VoluntarySwitches, reading.InvoluntarySwitches, reading.Stolen, reading.Throttled,
	reading.ReadBytesTransferred, reading.WriteBytesTransferred, reading.WriteBytesCancelled,
}

// goFigures gives the metrics that add up to each figure.
var goFigures = [...]struct {
	figure reading.Figure
	metric string
}{
	{reading.GCTime, "/cpu/classes/gc/mark/assist:cpu-seconds"},
	{reading.GCTime, "/cpu/classes/gc/mark/dedicated:cpu-seconds"},
	{reading.GCTime, "/cpu/classes/gc/pause:cpu-seconds"},
	{reading.GCAssist, "/cpu/classes/gc/mark/assist:cpu-seconds"},
	{reading.GCIdle, "/cpu/classes/gc/mark/idle:cpu-seconds"},
	{reading.GCCycles, "/gc/cycles/total:gc-cycles"},
	{reading.AllocatedBytes, "/gc/heap/allocs:bytes"},
	{reading.HeapBytes, "/memory/classes/heap/objects:bytes"},
	{reading.StackBytes, "/memory/classes/heap/stacks:bytes"},
	{reading.Goroutines, "/sched/goroutines:goroutines"},
	{reading.MaxProcs, "/sched/gomaxprocs:threads"},
}

type missingMetric string

func (m missingMetric) Error() string { return "this release of Go lacks the metric " + string(m) }

func (s *systemReader) readGo() {
	if s.metrics == nil {
		for _, g := range goFigures {
			s.metrics = append(s.metrics, metrics.Sample{Name: g.metric})
		}
	}
	metrics.Read(s.metrics)
	for _, g := range goFigures {
		s.latest.Set(g.figure, 0, nil)
	}
	for i, g := range goFigures {
		sum, missing := s.latest.Get(g.figure)
		switch value := s.metrics[i].Value; value.Kind() {
		case metrics.KindUint64:
			sum += int64(value.Uint64())
		case metrics.KindFloat64:
			sum += int64(value.Float64() * float64(time.Second))
		default:
			missing = missingMetric(g.metric)
		}
		s.latest.Set(g.figure, sum, missing)
	}
	// The metrics have the pauses only as a histogram, or times GOMAXPROCS.
	if cycles, _ := s.latest.Get(reading.GCCycles); cycles != s.gc.NumGC {
		debug.ReadGCStats(&s.gc)
	}
	s.latest.Set(reading.GCPause, int64(s.gc.PauseTotal), nil)
}
