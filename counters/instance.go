package counters

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/text"
)

const (
	firstLocality = "locality#0"
	anyLocality   = "locality#*"
)

// A level is how much of the process a figure covers.
type level int

const (
	levelProcess level = iota
	levelPool
	levelWorker
	levelExternal // whatever is on no worker of the snapshot
)

// An instance is what stands in the braces, before it meets a snapshot.
type instance struct {
	form
	locality int    // or everyLocality
	pool     string // a name or *; "" if workers are numbered through all pools
	worker   string // digits or *
}

// A form is one way to write what follows the locality.
type form struct {
	shape    string // with each pool's name and worker's number written as *
	level    level
	hasParts bool // the parts of the total are selected too
}

const (
	shapeBare        = ""
	shapeTotal       = "/total"
	shapeWorkerTotal = "/worker-thread#*/total"
)

var forms = []form{
	{shapeBare, levelProcess, true},
	{shapeTotal, levelProcess, true},
	{"/total/total", levelProcess, false},
	{"/pool#*", levelPool, true},
	{"/pool#*/total", levelPool, false},
	{"/pool#*/worker-thread#*", levelWorker, false},
	{"/worker-thread#*", levelWorker, false},
	{shapeWorkerTotal, levelWorker, false},
	{"/external", levelExternal, false},
	{"/external/total", levelExternal, false},
}

// instanceSyntax captures the locality, the pool, the worker, and the rest.
var instanceSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^locality#(\d+|\*)(?:/pool#([^/]+))?(?:/worker-thread#(\d+|\*))?(.*)$`)
})

func parseInstance(text string) (instance, error) {
	if text == "*" {
		text = anyLocality
	}
	match := instanceSyntax().FindStringSubmatch(text)
	if match == nil {
		return instance{}, malformedInstance(text)
	}
	locality, pool, worker, shape := match[1], match[2], match[3], match[4]
	number := everyLocality
	if locality != "*" {
		number, _ = strconv.Atoi(locality) // digits; too many give the highest int, which no job has
	}
	if worker != "" {
		shape = "/worker-thread#*" + shape
	}
	if pool != "" {
		shape = "/pool#*" + shape
	}
	for _, f := range forms {
		if f.shape == shape {
			return instance{f, number, pool, worker}, nil
		}
	}
	return instance{}, malformedInstance(text)
}

func malformedInstance(content string) error {
	var examples []string
	fill := strings.NewReplacer("pool#*", "pool#default", "#*", "#0")
	for _, f := range forms {
		examples = append(examples, firstLocality+fill.Replace(f.shape))
	}
	// Without its number, a word cut short (worker#1) is a prefix of the right one.
	nearest := text.Nearest(strings.TrimRight(content, "#*0123456789"), examples)
	return fmt.Errorf("the instance is malformed; the nearest form is {%s}", nearest)
}
