package explain

import "slices"

// A Process is one run of a program as the system and Go's tracer saw it,
// whether or not it uses Spindle. Times are in seconds.
type Process struct {
	CPUs int     `json:"cpus"` // GOMAXPROCS
	Wall float64 `json:"wall_s"`
	CPU  float64 `json:"cpu_s"`

	// Taken is the part of CPUs × Wall that the machine could not have given it:
	// other processes or a hypervisor had the CPUs.
	Taken float64 `json:"taken_s,omitempty"`

	// Limit is how many CPUs its affinity mask and its quota allow, or 0 if unknown.
	Limit float64 `json:"limit,omitempty"`

	Program string `json:"program,omitempty"` // a digest of the executable

	// Profile is nil unless the run was traced.
	Profile *Profile `json:"profile,omitempty"`

	// Span tells that the run measured its span.
	Span bool `json:"span,omitempty"`
}

// Timed reports whether no measurement slowed the run.
func (p *Process) Timed() bool { return p.Profile == nil && !p.Span }

// A Profile says what the CPUs did during a trace, and where in the program.
type Profile struct {
	Sampled bool    `json:"sampled"` // the trace has CPU samples
	CPU     float64 `json:"cpu_s"`   // the time of all samples, or else for which goroutines ran

	// Running divides the time in which a CPU ran one of the program's goroutines,
	// and Idle the rest of CPUs × wall time.
	Running []Entry `json:"running"`
	Idle    []Entry `json:"idle"`

	StartUp float64 `json:"start_up_s,omitempty"` // before the trace began; it is part of the wall time
	Lines   []Place `json:"lines,omitempty"`      // those sampled most, which tell the function of a line that counters name
}

// An Entry is the time of one kind that is charged to one function.
type Entry struct {
	Kind  Kind    `json:"kind"`
	Time  float64 `json:"time_s"`
	Count int64   `json:"count,omitempty"` // of waits, where the kind has them
	Location
}

// A Location is where in the program a loss arises.
type Location struct {
	Place   *Place    `json:"place,omitempty"`   // the line to change; nil if unknown
	Callers []Place   `json:"callers,omitempty"` // the program's own frames that led there, innermost first
	Related []Related `json:"related,omitempty"`
}

// A Place is a line of the program's own code.
type Place struct {
	Function string `json:"function,omitempty"` // empty if only counters tell of the line
	File     string `json:"file"`
	Line     int    `json:"line"`
	Library  string `json:"library,omitempty"` // the function of another module that was running beneath it
}

// A Related is another line that has a part in a loss.
type Related struct {
	Role Role `json:"role"`
	Place
}

// A Role is what a [Related] line does.
type Role string

// The roles.
const (
	Waits     Role = "waits"     // for the lock
	Holds     Role = "holds"     // the lock, and unlocks there
	Executes  Role = "runs"      // while the other CPUs are idle
	Starts    Role = "starts"    // the goroutine or the loop
	Allocates Role = "allocates" // next most
	Also      Role = "also"      // has a smaller part of the same loss
)

// valid keeps a damaged file's figures from the rules.
func (p *Process) valid() bool {
	const longest = 1e9
	sound := func(times ...float64) bool {
		return !slices.ContainsFunc(times, func(t float64) bool { return !(t >= 0 && t < longest) })
	}
	if p == nil || p.CPUs < 1 || p.CPUs > maxWorkers || p.Wall < nanosecond || !sound(p.Wall, p.CPU, p.Taken, p.Limit) {
		return false
	}
	return p.Profile == nil || sound(p.Profile.CPU, p.Profile.StartUp) &&
		!slices.ContainsFunc(slices.Concat(p.Profile.Running, p.Profile.Idle), func(e Entry) bool { return !sound(e.Time) })
}
