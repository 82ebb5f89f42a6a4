package compat

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/config"
)

// Flags returns those of the test's own program, which depend on what it imports. Each
// stands for its alias, its variable and its key too.
func Flags() (facts []string) {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	config.Register(set)
	set.VisitAll(func(f *flag.Flag) {
		value := "=VALUE"
		if optional, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && optional.IsBoolFlag() {
			value = "[=VALUE]"
		}
		if !strings.HasPrefix(f.Name, "hpx:") {
			facts = append(facts, "flag --"+f.Name+value)
		}
	})
	return facts
}

// Configuration returns what one of the files of [Saved] sets.
func Configuration(t *testing.T, name string) (facts []string) {
	clearEnvironment(t)
	code := declared()
	code.Config = SavedPath(t, name)
	loaded, err := config.FromEnv(code)
	require.NoError(t, err, "this is a BREAK: a released configuration file no longer loads")
	folder := strings.NewReplacer(filepath.ToSlash(filepath.Dir(code.Config)), "FOLDER")
	for key, value := range values(loaded.Describe(nil)) {
		if key != "version" { // the printed text's, not the file's
			facts = append(facts, fmt.Sprintf("%s sets %s = %s", name, key, folder.Replace(strings.ReplaceAll(value, `\\`, "/"))))
		}
	}
	return facts
}

// declared returns the classes and pools of testdata/sample.
func declared() config.Settings {
	return config.Settings{
		Classes: []config.Class{{Name: "default"}, {Name: "batch"}, {Name: "front end"}},
		Pools:   []config.Pool{{Name: "io"}},
	}
}

func clearEnvironment(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "SPINDLE_") {
			t.Setenv(name, "")
		}
	}
}

var anAssignment = regexp.MustCompile(`^([\w-]+) = (.*?)(?: +# .*)?$`)

// values returns the keys in full, with their values, from the text of --print-config.
func values(text string) map[string]string {
	all, table := map[string]string{}, ""
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, "[") {
			table = strings.Trim(line, "[]") + "."
		} else if m := anAssignment.FindStringSubmatch(line); m != nil {
			all[table+m[1]] = m[2]
		}
	}
	return all
}
