package reading

// A Figure is something that Go or the kernel knows about the whole process.
type Figure int

// The figures that only grow. Times are in nanoseconds.
const (
	CPUUser Figure = iota
	CPUSystem
	CPUOutsideWorkers // outside the workers of the reading
	VoluntarySwitches
	InvoluntarySwitches
	Throttled
	GCTime
	GCAssist
	GCIdle
	GCPause
	GCCycles
	AllocatedBytes
	ReadBytesIssued
	WriteBytesIssued
	ReadCalls
	WriteCalls
	ReadBytesTransferred
	WriteBytesTransferred
	WriteBytesCancelled
	Stolen

	firstGauge
)

// The figures that say how things are now.
const (
	ResidentBytes Figure = firstGauge + iota
	VirtualBytes
	HeapBytes
	StackBytes
	Goroutines
	MaxProcs
	AllowedCPUs
	CPUQuota // in 0.01% of a CPU

	figures
)

// Grows reports whether f only grows.
func (f Figure) Grows() bool { return f < firstGauge }

// A System holds each Figure, or why it is missing.
type System struct {
	values  [figures]int64
	missing [figures]error
}

// Get returns a figure, or why there is none.
func (s *System) Get(f Figure) (int64, error) { return s.values[f], s.missing[f] }

// Set stores a figure, unless missing says why there is none.
func (s *System) Set(f Figure, value int64, missing error) {
	s.values[f], s.missing[f] = value, missing
}

func (s *System) since(earlier *System) *System {
	if s == nil || earlier == nil {
		return s
	}
	delta := *s
	for f := range firstGauge {
		if delta.values[f] -= earlier.values[f]; delta.missing[f] == nil {
			delta.missing[f] = earlier.missing[f]
		}
	}
	return &delta
}
