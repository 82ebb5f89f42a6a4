package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spindle/spindle/sched"
)

const (
	untimedTag   = "notiming"
	probeCommand = "check-untimed"
	benchPackage = "github.com/spindle/spindle/bench"
)

// untimedProgram builds this program again with timing off, from the sources around the working directory.
var untimedProgram = sync.OnceValues(func() (string, error) {
	cache, cacheErr := cacheDir()
	here, err := os.Getwd()
	if err = errors.Join(err, cacheErr); err != nil {
		return "", err
	}
	// Each checkout has its own, and go build replaces it when it is stale.
	checkout := sha256.Sum256([]byte(here))
	path := filepath.Join(cache, fmt.Sprintf("untimed-%x.exe", checkout[:8]))
	for _, command := range [][]string{
		{"go", "build", "-buildvcs=false", "-tags", strings.Join(append(buildTags(), untimedTag), ","), "-o", path, benchPackage},
		{path, probeCommand},
	} {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			firstLine, _, _ := strings.Cut(string(out), "\n")
			return "", fmt.Errorf("no build with -tags=%s from this directory: %w: %.200q", untimedTag, err, firstLine)
		}
	}
	return path, nil
})

func buildTags() []string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-tags" {
				return strings.Split(setting.Value, ",")
			}
		}
	}
	return nil
}

func builtUntimed() bool { return slices.Contains(buildTags(), untimedTag) }

// checkUntimed keeps a tag that does nothing from making the counters look free.
func checkUntimed() error {
	rt, err := newRuntime(1, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(runRoot(rt, func(*sched.Task) { time.Sleep(time.Millisecond) }), rt.Close()); err != nil {
		return err
	}
	if spent, err := rt.Snapshot().Value("/threads/time/cumulative"); err == nil && spent > 0 {
		return errors.New("tasks are still timed")
	}
	return nil
}
