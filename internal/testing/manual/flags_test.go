package manual_test

import (
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/testing/manual"
	_ "github.com/spindle/spindle/sched/cluster" // for its flags
)

var (
	// The manual's own names for a program, and the examples.
	programName = regexp.MustCompile(`^(?:\./|\./examples/)?(program|mutextree|distuts|histogram|cholesky|service)$`)
	ownFlag     = regexp.MustCompile(`flag\.(Bool)?\w*\((?:&[\w.]+, )?"([\w-]+)"`)
)

// flagsOf returns those that a program defines before it calls Main.
func flagsOf(t *testing.T, program string) *flag.FlagSet {
	t.Helper()
	set := flag.NewFlagSet(program, flag.ContinueOnError)
	if program == "program" {
		set.Int("size", 0, "")
		return set
	}
	source, err := os.ReadFile(filepath.Join(root, "examples", program, "main.go"))
	require.NoError(t, err)
	for _, match := range ownFlag.FindAllStringSubmatch(string(source), -1) {
		if match[1] != "" {
			set.Bool(match[2], false, "")
		} else {
			set.String(match[2], "", "")
		}
	}
	return set
}

// checkFlags parses each command line of a program as Main would, and returns how many there were.
func checkFlags(t *testing.T, page manual.Page) (checked int, errs error) {
	t.Helper()
	for _, command := range page.Commands() {
		at := slices.IndexFunc(command.Words, programName.MatchString)
		if at < 0 || at > 0 && command.Words[0] == "go" && command.Words[1] != "run" {
			continue
		}
		// A file that a command names is the reader's own.
		args := slices.DeleteFunc(command.Words[at+1:], func(arg string) bool { return strings.HasPrefix(arg, "--config=") })
		set := flagsOf(t, programName.FindStringSubmatch(command.Words[at])[1])
		set.SetOutput(io.Discard)
		flags := config.Register(set)
		err := config.Parse(set, args)
		if err == nil {
			var given config.Settings
			if given, err = flags.Resolve(config.Settings{}, args); err == nil {
				err = given.Print.Check(counters.Read)
			}
		}
		if checked++; err != nil && !errors.Is(err, flag.ErrHelp) {
			errs = errors.Join(errs, command.Errorf("%w", err))
		}
	}
	return checked, errs
}

func TestProgramsTakeTheFlagsShown(t *testing.T) {
	commands := 0
	for _, page := range manual.Read(t, root) {
		checked, err := checkFlags(t, page)
		require.NoError(t, err)
		commands += checked
	}
	require.Greater(t, commands, 25)

	for line, want := range map[string]string{
		"./program --thraeds=2":                           "unknown flag",
		"spindle top -- ./program \\\n --idle=nap # wait": "made-up.md:3: --idle",
		"mutextree --print-counter='/locks/time/wiat@*'":  "/locks/time/wait",
	} {
		_, err := checkFlags(t, madeUp("```sh\n"+line+"\n```"))
		require.ErrorContains(t, err, want)
	}
}

// counterName matches a whole type of counter, and not one that is cut short by "...".
var counterName = regexp.MustCompile(`^/(threads|threadqueue|scheduler|classes|span|runtime|locks|waits|parcels|messages|data|serialize|parcelqueue|network)` +
	`(\{.*\})?/[\w*/-]*[\w*](\.\d)?(@.*)?$`)

func checkCounters(page manual.Page) (errs error) {
	for _, line := range page.Prose {
		for _, code := range inlineCode.FindAllStringSubmatch(line.Text, -1) {
			if name := counterName.FindStringSubmatch(code[1]); name != nil {
				// Without the instance, which only a running program has.
				if _, err := new(counters.Snapshot).Select(strings.Replace(name[0], name[2], "", 1)); errors.Is(err, counters.ErrUnknown) {
					errs = errors.Join(errs, line.Errorf("%w", err))
				}
			}
		}
	}
	return errs
}

func TestCountersInProseExist(t *testing.T) {
	for _, page := range manual.Read(t, root) {
		if err := checkCounters(page); err != nil {
			t.Error(err)
		}
	}
	require.ErrorIs(t, checkCounters(madeUp("See `/locks{locality#0/total}/time/wiat@queue`.")), counters.ErrUnknown)
}
