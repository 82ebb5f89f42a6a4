package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle/spindle/cmd/spindle/internal/gobuild"
)

// prepare builds the program if the command is go run or go test.
func (s *study) prepare(ctx context.Context) error {
	s.program = &gobuild.Program{Path: s.command[0], Args: s.command[1:]}
	if s.build != nil {
		s.progress.status("building")
		program, err := s.build.Build(ctx, s.dir)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return cannotRun(s.command[0], err)
		}
		if err != nil {
			return err
		}
		if s.program, s.probed = program, program.NoProbe == ""; !s.probed {
			s.warn("The program cannot be traced, so no line is named: %s.", program.NoProbe)
		}
	}
	s.digest = digestOf(s.program.Path)
	return s.fixBenchmarks(ctx)
}

// digestOf tells one build of a program from another. It is empty for a file that cannot be read.
func digestOf(program string) string {
	path, _ := exec.LookPath(program) // the run reports that
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// fixBenchmarks gives every run the same b.N. Left alone, a benchmark takes a second
// however fast it is, and does more work on more CPUs.
func (s *study) fixBenchmarks(ctx context.Context) error {
	args := " " + strings.Join(s.program.Args, " ") + " "
	if !regexp.MustCompile(` --?test\.bench[= ]`).MatchString(args) || regexp.MustCompile(` --?test\.benchtime[= ]\d+x `).MatchString(args) {
		return nil
	}
	s.progress.status("choosing b.N")
	var output strings.Builder
	if _, err := s.execute(ctx, trial{workers: s.workers[0], repeat: 1}, s.dir, &output); err != nil {
		return err
	}
	var counts []int
	for _, match := range regexp.MustCompile(`(?m)(?:^|\s)(\d+)\t\s*[\d.]+ ns/op`).FindAllStringSubmatch(output.String(), -1) {
		n, _ := strconv.Atoi(match[1]) // the largest int, if it is larger
		counts = append(counts, n)
	}
	if len(counts) == 0 {
		return errors.New("no benchmark matches -bench")
	}
	n := slices.Min(counts)
	s.program.Args = append(slices.Clone(s.program.Args), fmt.Sprintf("-test.benchtime=%dx", n)) // the last one counts
	s.remark("Every run had -benchtime=%dx, so that all do the same work. Give that to compare two versions.", n)
	if len(counts) > 1 {
		s.warn("%d benchmarks match, and are measured as one, so the slowest decides. Choose one with -bench.", len(counts))
	}
	return nil
}
