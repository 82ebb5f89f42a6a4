package cluster_test

import (
	"flag"
	"testing"

	"github.com/spindle/spindle/internal/launch"
	"github.com/spindle/spindle/internal/testing/compat"
)

var update = flag.Bool("update", false, "add what is new to the records in internal/testing/compat")

// The record has what importing this package adds to every program's settings.
func TestReleasedSettings(t *testing.T) {
	facts := compat.Without(compat.Flags(), compat.Recorded(t, "settings"))
	for _, name := range []string{
		launch.RankVariable, launch.SizeVariable, launch.LocalRankVariable, launch.LocalSizeVariable, launch.JobVariable, launch.SecretVariable,
	} {
		facts = append(facts, "variable "+name)
	}
	for _, name := range compat.Saved(t, "cluster-*.toml") {
		facts = append(facts, compat.Configuration(t, name)...)
	}
	compat.Check(t, "cluster", facts, *update)
}
