package manual_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A layer is a folder, with those below it that are no layers themselves. Its packages may import
// each other, and those of the layers that it names.
type layer struct {
	folder  string
	imports string
	without string // packages from elsewhere that it must not link, even through others
}

const leaves = "internal/goruntime internal/machine internal/text "

// layers names only earlier rows in each row, so imports point one way.
var layers = []layer{
	{folder: "internal/goruntime"},
	{folder: "internal/machine"},
	{folder: "internal/text"},
	{folder: "internal/launch"},
	{folder: "internal/config", imports: leaves},
	{folder: "internal/measure", imports: leaves},

	// Reading what was measured.
	{folder: "internal/snapshot", imports: leaves + "internal/measure"},
	{folder: "counters", imports: leaves + "internal/measure internal/snapshot"},
	{folder: "internal/report", imports: leaves + "internal/measure internal/snapshot counters"},
	{folder: "counters/web", imports: leaves + "counters internal/report", without: "expvar github.com/prometheus/client_golang/prometheus"},

	// Doing the work. The engine registers its pools with snapshot, and takes plain structs from config.
	{folder: "internal/wait", imports: leaves + "internal/measure"},
	{folder: "lock", imports: "internal/goruntime internal/measure internal/wait"},
	{folder: "internal/engine", imports: leaves + "internal/measure internal/wait internal/snapshot internal/config"},

	{folder: "sched", imports: leaves + "internal/config internal/measure internal/snapshot counters internal/report internal/wait internal/engine",
		without: "net/http encoding/gob html/template testing github.com/spf13/pflag"},
	{folder: "sched/par", imports: leaves + "internal/measure internal/wait internal/engine sched"},
	{folder: "sched/schedtest", imports: "counters sched"},
	{folder: "sched/cluster", imports: leaves + "internal/launch internal/config internal/measure internal/snapshot counters internal/report internal/wait internal/engine sched"},

	{folder: "cmd/spindle", imports: leaves + "internal/launch counters internal/report",
		without: "github.com/nats-io/nats.go github.com/nats-io/nats-server/v2/server"},
	{folder: "examples", imports: "counters counters/web lock sched sched/par sched/cluster"},
	{folder: "", imports: "counters lock sched sched/par"}, // the module's doc

	// Only tests import these.
	{folder: "internal/testing", imports: "internal/config counters"},
	{folder: "sched/cluster/internal/jobtest", imports: "internal/config internal/measure sched/cluster internal/testing"},
}

// exceptions are the imports that run against the table. The list may only shrink.
var exceptions = []string{
	"internal/config → counters",
	"internal/config → counters/logs",
	"internal/config → internal/measure/clock",
	"internal/config → internal/report",
	"internal/goruntime/spin → internal/measure/clock",
}

// layerOf returns the index of a package's layer, or -1.
func layerOf(name string) int {
	for ; name != "."; name = path.Dir(name) {
		if at := slices.IndexFunc(layers, func(l layer) bool { return l.folder == name }); at >= 0 {
			return at
		}
	}
	return -1
}

func TestEveryPackageKeepsToItsLayer(t *testing.T) {
	const module = "github.com/spindle/spindle"
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs go")
	}
	for i, l := range layers {
		for _, name := range strings.Fields(l.imports) {
			assert.True(t, slices.ContainsFunc(layers[:i], func(l layer) bool { return l.folder == name }), "%s is no layer before %s", name, l.folder)
		}
	}
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-json=ImportPath,Imports,Deps", module+"/...").Output()
	require.NoError(t, err)
	var against []string
	used := map[int]bool{}
	for packages := json.NewDecoder(strings.NewReader(string(listed))); packages.More(); {
		var p struct {
			ImportPath    string
			Imports, Deps []string
		}
		require.NoError(t, packages.Decode(&p))
		name := strings.TrimPrefix(strings.TrimPrefix(p.ImportPath, module), "/")
		own := layerOf(name)
		require.NotEqual(t, -1, own, "%s is in no layer", name)
		used[own] = true
		for _, imported := range p.Imports {
			imported, ours := strings.CutPrefix(imported, module+"/")
			if at := layerOf(imported); ours && at != own && (at < 0 || !slices.Contains(strings.Fields(layers[own].imports), layers[at].folder)) {
				against = append(against, name+" → "+imported)
			}
		}
		for _, barred := range strings.Fields(layers[own].without) {
			assert.False(t, slices.Contains(p.Deps, barred), "%s links %s", name, barred)
		}
	}
	assert.ElementsMatch(t, exceptions, against, "the exceptions (A), and the imports that run against the table (B)")
	for i, l := range layers {
		assert.True(t, used[i], "%s has no package", l.folder)
	}
}
