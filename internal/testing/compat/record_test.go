package compat

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFactMayGoOnlyWithAnUpgradeStep(t *testing.T) {
	const changelog = "## Unreleased\n### Upgrading\n- Spin down `--parker`, `(*Mutex).TryLock`, `sched.Run(ctx)`, `Class.Weight`,\n" +
		"`/threads/count/spares` and `spindle_spares` in `old.log`.\n### Added\n- `--bind`\n## v1\n### Upgrading\n- `--idle`\n"
	for fact, excused := range map[string]bool{
		"flag --parker=VALUE":                         true,
		"spindle run --parker string":                 true,
		"lock: method (*Mutex) TryLock() bool":        true,
		"sched: func Run[$0 any](context.Context)":    true,
		"sched: field Class.Weight int":               true,
		"/threads/count/spares per pool":              true,
		"metric spindle_spares{pool} is /threads/x":   true,
		"flag --park=VALUE":                           false,
		"flag --bind=VALUE":                           false,
		"flag --idle=VALUE":                           false,
		"lock: method (*Mutex) Lock()":                false,
		"sched: func Spin()":                          false,
		"/threads/count [] cumulative":                false,
		"v1/old.log run 1 ends with --parker figures": false,
	} {
		require.Equal(t, excused, hasUpgradeStep(changelog, fact), fact)
	}
}
