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

// Settings returns the flags, variables, keys and words that the test's own program takes, which
// depends on what it imports. It finds them by trying each. It also tries the words in a record.
func Settings(t *testing.T, record string) (facts []string) {
	clearEnvironment(t)
	file, recorded := filepath.Join(t.TempDir(), "probe.toml"), Recorded(t, record)
	set := flag.NewFlagSet("", flag.ContinueOnError)
	config.Register(set)
	set.VisitAll(func(f *flag.Flag) {
		value := "=VALUE"
		if optional, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && optional.IsBoolFlag() {
			value = "[=VALUE]"
		}
		facts = append(facts, "flag --"+f.Name+value)
		if strings.HasPrefix(f.Name, "hpx:") {
			return
		}
		if variable := "SPINDLE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_")); isHeeded(t, variable) {
			facts = append(facts, "variable "+variable)
		}
		facts = append(append(facts, words(f, recorded)...), keyTypes(t, file, f.Name)...)
	})
	for key := range values(declared().Describe(nil), true) {
		if key == "version" || strings.HasPrefix(key, "class.batch.") || strings.HasPrefix(key, "pool.io.") {
			facts = append(facts, keyTypes(t, file, key)...)
		}
	}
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
	for key, value := range values(loaded.Describe(nil), false) {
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

// isHeeded reports whether a variable is named as the origin of a value, or of a mistake.
func isHeeded(t *testing.T, variable string) bool {
	t.Setenv(variable, "1")
	defer t.Setenv(variable, "")
	s, err := config.FromEnv(config.Settings{})
	if err != nil {
		return strings.HasPrefix(err.Error(), variable+":")
	}
	return strings.Contains(s.Describe(nil), "variable "+variable)
}

var aWord = regexp.MustCompile(`[a-z][a-z0-9_-]+`)

// words returns those that a flag takes, unless it takes any.
func words(f *flag.Flag, recorded []string) (facts []string) {
	takes := func(word string) bool { return new(config.Settings).Set(f.Name, word) == nil }
	if takes("no-such-word") {
		return nil
	}
	prefix := "word --" + f.Name + "="
	candidates := aWord.FindAllString(f.Usage+" auto minimal full", -1)
	for _, fact := range recorded {
		if word, ok := strings.CutPrefix(fact, prefix); ok {
			candidates = append(candidates, word)
		}
	}
	for _, word := range candidates {
		if takes(word) {
			facts = append(facts, prefix+word)
		}
	}
	return facts
}

var refusesType = regexp.MustCompile(`wrong type|unknown key|cannot name another`)

// keyTypes returns the types of TOML that a key takes, whatever it makes of the value.
func keyTypes(t *testing.T, file, key string) (facts []string) {
	code := declared()
	code.Config = file
	for kind, value := range map[string]string{"a boolean": "true", "an integer": "1", "a string": `"x"`, "integers": "[1]", "strings": `["x"]`} {
		require.NoError(t, os.WriteFile(file, []byte(key+" = "+value), 0o644))
		if _, err := config.FromEnv(code); err == nil || !refusesType.MatchString(err.Error()) {
			facts = append(facts, "key "+strings.NewReplacer(".batch.", ".NAME.", ".io.", ".NAME.").Replace(key)+" takes "+kind)
		}
	}
	return facts
}

var anAssignment = regexp.MustCompile(`^(# )?([\w-]+) = (.*?)(?: +# .*)?$`)

// values returns the keys in full, with their values, from the text of --print-config.
func values(text string, withDefaults bool) map[string]string {
	all, table := map[string]string{}, ""
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, "[") {
			table = strings.Trim(line, "[]") + "."
		} else if m := anAssignment.FindStringSubmatch(line); m != nil && (withDefaults || m[1] == "") {
			all[table+m[2]] = m[3]
		}
	}
	return all
}
