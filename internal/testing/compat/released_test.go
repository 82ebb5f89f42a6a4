package compat_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/testing/compat"
	_ "github.com/spindle/spindle/sched" // and so any setting that it adds
)

var update = flag.Bool("update", false, "rewrite the records")

func TestReleasedSettings(t *testing.T) {
	compat.Check(t, "settings", compat.Flags(), *update)
}

func TestReleasedCounters(t *testing.T) {
	defer counters.Must(counters.NewCount("COUNT", "UNIT", "")).Remove()
	defer counters.Must(counters.NewGauge("GAUGE", "UNIT", "")).Remove()
	defer counters.Must(counters.NewTimer("TIMER", "")).Remove()
	var facts []string
	for _, typ := range counters.Types() {
		fact := typ.Name + " [" + typ.Unit + "]"
		if typ.Cumulative {
			fact += " cumulative"
		}
		facts = append(facts, fact)
		for per := range strings.SplitSeq(strings.TrimSuffix(typ.Per, " (no total)"), ", ") {
			if per != "" {
				facts = append(facts, typ.Name+" per "+per)
			}
		}
	}
	for _, typ := range counters.DerivedTypes() {
		facts = append(facts, typ.Name)
	}
	compat.Check(t, "counters", facts, *update)
}

func TestReleasedLogs(t *testing.T) {
	var facts []string
	for _, name := range compat.Saved(t, "*.log") {
		text, err := os.ReadFile(compat.SavedPath(t, name))
		require.NoError(t, err)
		log, err := logs.Read(strings.NewReader(string(text)))
		require.NoError(t, err, "this is a BREAK: %s no longer opens", name)
		require.Empty(t, log.Problems, "this is a BREAK: %s no longer opens whole", name)
		for i, run := range log.Runs {
			where := fmt.Sprintf("%s run %d", name, i+1)
			facts = append(facts, fmt.Sprintf("%s is %s, with %d readings", where, run.Format, len(run.Readings)))
			for j, reading := range run.Readings {
				facts = append(facts, fmt.Sprintf("%s reading %d %q has %s", where, j+1, reading.Caption, fingerprint(reading.Figures)))
			}
			final, _ := run.Final()
			facts = append(facts, where+" ends with "+fingerprint(final))
		}
	}
	compat.Check(t, "logs", facts, *update)
}

// fingerprint counts each element of an array as a figure.
func fingerprint(figures []logs.Figure) string {
	var samples []counters.Sample
	for _, f := range figures {
		samples = append(samples, f.Sample)
		for _, n := range f.Array {
			samples = append(samples, counters.Sample{}.WithInt(n))
		}
	}
	return compat.Fingerprint(samples)
}

func TestReleasedConfigurations(t *testing.T) {
	var facts []string
	for _, name := range compat.Saved(t, "config-*.toml") {
		facts = append(facts, compat.Configuration(t, name)...)
	}
	compat.Check(t, "configurations", facts, *update)
}
