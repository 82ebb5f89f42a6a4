//go:build amd64 && !race && !purego

package models

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spindle/spindle/internal/testing/explore/rewrite"
)

const rewrittenVariable = "SPINDLE_EXPLORE_REWRITTEN"

// explored lists the packages to rewrite, each with the files that it keeps if
// not all.
var explored = map[string][]string{
	"internal/engine/deque":   nil,
	"internal/engine/sleep":   nil,
	"internal/engine/handoff": nil,
	"internal/wait":           nil,
	"lock":                    {"mutex.go", "contention.go", "spin.go", "holder.go", "name.go", "waiting.go", "misuse.go"},
}

// replaced gives the file that stands in for a whole package.
var replaced = map[string]string{"internal/measure": "testdata/lockstat.go"}

func TestMain(m *testing.M) {
	if os.Getenv(rewrittenVariable) != "" {
		os.Exit(m.Run())
	}
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") != "true" {
		fmt.Println("skipped: needs go")
		return
	}
	if err := runRewritten(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runRewritten() error {
	scratch, err := os.MkdirTemp("", "explore")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	files, err := overlay(scratch)
	if err != nil {
		return err
	}
	list, binary := filepath.Join(scratch, "overlay.json"), filepath.Join(scratch, "models.exe")
	text, err := json.Marshal(map[string]map[string]string{"Replace": files})
	if err := errors.Join(err, os.WriteFile(list, text, 0o600)); err != nil {
		return err
	}
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", list, "-o", binary).CombinedOutput(); err != nil {
		return fmt.Errorf("build the rewritten source: %w\n%s", err, out)
	}
	tests := exec.Command(binary, os.Args[1:]...)
	tests.Env = append(os.Environ(), rewrittenVariable+"=1")
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	return tests.Run()
}

// overlay maps each real file to the one to compile in its place, or to "".
func overlay(scratch string) (map[string]string, error) {
	root, err := filepath.Abs("../../../..")
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for folder, standIn := range replaced {
		for _, file := range sourcesIn(root, folder) {
			files[file] = ""
		}
		files[filepath.Join(root, folder, "standin.go")] = standIn
	}
	for folder, kept := range explored {
		for _, file := range sourcesIn(root, folder) {
			if files[file] = ""; kept != nil && !slices.Contains(kept, filepath.Base(file)) {
				continue
			}
			files[file] = filepath.Join(scratch, strings.ReplaceAll(folder, "/", "-")+"-"+filepath.Base(file))
			if err := rewriteFile(file, files[file], editsOf(folder+"/"+filepath.Base(file))); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func sourcesIn(root, folder string) []string {
	names, _ := filepath.Glob(filepath.Join(root, folder, "*.go")) // with no files, no bug is caught
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
}

func rewriteFile(from, to string, edits []rewrite.Bug) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	rewritten, err := rewrite.File(from, string(text), edits)
	if err != nil {
		return err
	}
	return os.WriteFile(to, []byte(rewritten), 0o600)
}

func editsOf(file string) (edits []rewrite.Bug) {
	for i, b := range bugs {
		if b.file == file {
			edits = append(edits, rewrite.Bug{Number: i + 1, Old: b.old, New: b.new})
		}
	}
	return edits
}
