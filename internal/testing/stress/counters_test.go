package stress

import (
	"fmt"
	"strings"
	"sync"

	"github.com/spindle/spindle/counters"
)

var cumulative = []string{
	"/threads/time/overall", "/threads/time/cumulative*", "/threads/time/overhead/*", "/threads/time/spinning",
	"/threads/time/parked", "/threads/count/cumulative*", "/threads/count/inlined", "/threads/count/cancelled",
	"/threads/count/stolen*", "/threads/count/wake-ups", "/threads/count/spares",
	"/locks/time/wait", "/locks/time/hold", "/locks/time/idle-caused", "/locks/count/contended",
	"/locks/count/acquired@" + mutexName, "/waits/time/wait", "/waits/count/waited",
}

// The time rows on the left of each pair add up to those on the right.
var identities = [][2][]string{
	{{"overall"}, {"cumulative", "cumulative-overhead"}},
	{{"cumulative-overhead"}, {"overhead/scheduling", "overhead/blocked", "overhead/locks", "overhead/no-work"}},
	{{"overhead/locks", "overhead/no-work"}, {"spinning", "parked"}},
}

const total = "{locality#0/total}"

type counts struct{ finished, cancelled, inlined, acquired, spares, stolen int64 }

func (c counts) plus(sign int64, d counts) counts {
	return counts{
		c.finished + sign*d.finished, c.cancelled + sign*d.cancelled, c.inlined + sign*d.inlined,
		c.acquired + sign*d.acquired, c.spares + sign*d.spares, c.stolen + sign*d.stolen,
	}
}

// reader reads a runtime's counters, and checks each reading against the one before.
type reader struct {
	snapshot func() *counters.Snapshot

	mu     sync.Mutex // puts the readings in an order
	latest map[string]int64
}

func (b *reader) read() (counts, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	samples, err := b.snapshot().Select(cumulative...)
	if err != nil {
		return counts{}, err
	}
	values := make(map[string]int64, len(samples))
	for _, sample := range samples {
		values[sample.Name] = int64(sample.Value)
	}
	for name, before := range b.latest {
		if values[name] < before {
			return counts{}, fmt.Errorf("%s fell from %d to %d", name, before, values[name])
		}
	}
	b.latest = values
	count := func(name string) int64 { return values["/threads"+total+"/count/"+name] }
	return counts{
		count("cumulative"), count("cancelled"), count("inlined"),
		values["/locks"+total+"/count/acquired@"+mutexName], count("spares"), count("stolen-to-pending"),
	}, checkSums(values)
}

// checkSums checks that the totals are the sums of their parts, and that the time rows add up.
func checkSums(values map[string]int64) error {
	ofParts := map[string]int64{}
	for name, value := range values {
		from, to := strings.Index(name, "{"), strings.Index(name, "}")+1
		if name[from:to] != total && name != "/threads{locality#0/external/total}/time/cumulative" { // the time rows cover the workers
			ofParts[name[:from]+total+name[to:]] += value
		}
		prefix, isOverall := strings.CutSuffix(name, "/time/overall")
		if !isOverall {
			continue
		}
		for _, identity := range identities {
			var sums [2]int64
			for side, rows := range identity {
				for _, row := range rows {
					sums[side] += values[prefix+"/time/"+row]
				}
			}
			if sums[0] != sums[1] {
				return fmt.Errorf("in %s the rows %v do not add up: %v", prefix, identity, sums)
			}
		}
	}
	for name, sum := range ofParts {
		if values[name] != sum {
			return fmt.Errorf("%s is %d, but its parts add up to %d", name, values[name], sum)
		}
	}
	return nil
}
