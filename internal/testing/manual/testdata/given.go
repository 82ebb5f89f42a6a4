// Package given declares what the manual's fragments of Go take for granted.
package given

import (
	"context"
	"crypto/sha256"
	"errors"
	"expvar"
	"flag"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/counters/prom"
	"github.com/spindle/spindle/counters/web"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/rma"
	"github.com/spindle/spindle/sched/par"
	"github.com/spindle/spindle/sched/schedtest"
)

// Any page.
var (
	ctx context.Context
	t   *sched.Task
	rt  *sched.Runtime
	n   int
)

// classes.md, placement.md and debugging.md
var (
	rebuild, parse func(*sched.Task)
	thumbnail, row func(int)
	mix            func(*sched.Task) error
	photos         []string
)

// monitoring.md, configuration.md and counters.md
var (
	mux         *http.ServeMux
	root        *cobra.Command
	file, input *os.File
	reader      *counters.Reader
	load, solve func()
)

// loops.md
var (
	pixels  []uint32
	trace   func(int) uint32
	paths   iter.Seq[string]
	shrink  func(context.Context, string) ([]byte, error)
	archive interface{ Add([]byte) }

	readBlocks iter.Seq2[[]byte, error]
	compress   func(context.Context, []byte) ([]byte, error)
	write      func(context.Context, []byte) error
	hits       []Request
	imports    func(path string) []string
	compile    func(path string, needed []Archive) (Archive, error)
)

type (
	Request struct{ Path string }
	Archive []byte
)

// cluster.md
var (
	countMine            func(*sched.Task) int64
	mine, target, offset int
	ticket               int64
)
