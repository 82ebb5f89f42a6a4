// Package gobuild builds what a go run or a go test would run, with a probe that can
// trace it. The probe comes in through an overlay, so the module stays untouched.
package gobuild

import (
	"bytes"
	"context"
	_ "embed" // for the probe
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spindle/spindle/cmd/spindle/internal/child"
)

// The probe does nothing unless these variables are set.
const (
	// TraceVariable names a directory, in which it writes TraceFile and AllocationsFile.
	TraceVariable   = "SCALE_PROBE_TRACE"
	TraceFile       = "trace"
	AllocationsFile = "allocs"

	// CountersVariable names a file for the counters of the whole process, if it links Spindle.
	CountersVariable = "SCALE_PROBE_COUNTERS"
)

const spindle = "github.com/spindle/spindle/"

var (
	//go:embed probe.go.txt
	traceProbe string
	//go:embed counters.go.txt
	countersProbe string
)

// A Program is an executable, and how to run it.
type Program struct {
	Path, Dir string
	Args      []string
	NoProbe   string // why it has no probe, if so
}

type listed struct {
	ImportPath, Name, Dir, ForTest string
	DepOnly                        bool
}

// Build builds the program in dir.
func (c *Command) Build(ctx context.Context, dir string) (*Program, error) {
	p := &Program{Path: filepath.Join(dir, "program.exe"), Dir: c.dir, Args: c.args}
	if !c.test && strings.Contains(c.packages[0], "@") {
		return c.install(ctx, p, filepath.Join(dir, "bin"))
	}
	target, linksSpindle, err := c.list(ctx)
	if err != nil {
		return nil, err
	}
	if c.test {
		p.Dir, p.Args = target.Dir, append([]string{"-test.paniconexit0"}, p.Args...)
	}
	probes := map[string]string{"0_spindle_probe": traceProbe}
	if linksSpindle {
		probes["0_spindle_probe_counters"] = countersProbe
	}
	overlay, added, err := c.writeOverlay(dir, target, probes)
	if err != nil {
		return nil, err
	}
	ldflags, err := c.linkerFlags(ctx)
	if err != nil {
		return nil, err
	}
	packages := c.packages
	if len(packages) > 0 && strings.HasSuffix(packages[0], ".go") { // go wants one spelling of their directory
		for i, file := range added {
			added[i] = strings.TrimSuffix(packages[0], filepath.Base(packages[0])) + filepath.Base(file)
		}
		packages = append(added, packages...)
	}
	if withProbe := c.compile(ctx, p.Path, overlay, ldflags+" -w -checklinkname=0", packages); withProbe != nil {
		// Without the probe, an error is the user's own.
		if err := c.compile(ctx, p.Path, c.overlay, ldflags, c.packages); err != nil {
			return nil, err
		}
		lines := strings.Split(withProbe.Error(), "\n")
		p.NoProbe = "it needs Go 1.23 and a package outside the module cache, and go said: " + strings.Trim(lines[len(lines)-1], " |")
	}
	if _, err := os.Stat(p.Path); err != nil {
		return nil, fmt.Errorf("%s has no tests", target.ImportPath)
	}
	return p, nil
}

func (c *Command) install(ctx context.Context, p *Program, bin string) (*Program, error) {
	if _, err := c.run(ctx, []string{"GOBIN=" + bin}, slices.Concat([]string{"install", "-ldflags=" + c.ldflags}, c.flags, c.packages)...); err != nil {
		return nil, err
	}
	built, err := os.ReadDir(bin)
	if len(built) != 1 {
		return nil, errors.Join(fmt.Errorf("%s is not one program", c.packages[0]), err)
	}
	p.Path, p.NoProbe = filepath.Join(bin, built[0].Name()), "go allows no overlay in the module cache; run it from a clone"
	return p, nil
}

func (c *Command) list(ctx context.Context) (target listed, linksSpindle bool, err error) {
	args := []string{"list", "-deps", "-json=ImportPath,Name,Dir,ForTest,DepOnly", fmt.Sprint("-test=", c.test), "-overlay=" + c.overlay}
	output, err := c.run(ctx, nil, slices.Concat(args, c.flags, c.packages)...)
	if err != nil {
		return target, false, err
	}
	var targets []listed
	for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); {
		var p listed
		if err := packages.Decode(&p); err != nil {
			return target, false, fmt.Errorf("read what go list printed: %w", err)
		}
		linksSpindle = linksSpindle || p.ImportPath == spindle+"counters/explain"
		if !p.DepOnly && p.ForTest == "" && (!c.test || !strings.HasSuffix(p.ImportPath, ".test")) {
			targets = append(targets, p)
		}
	}
	if len(targets) != 1 {
		return target, false, fmt.Errorf("%q matches %d packages, and scale measures one at a time", strings.Join(c.packages, " "), len(targets))
	}
	if target = targets[0]; !c.test && target.Name != "main" {
		return target, false, fmt.Errorf("%s is not a main package", target.ImportPath)
	}
	return target, linksSpindle && (!c.test || !strings.HasPrefix(target.ImportPath, spindle)), nil // or it would import itself
}

// writeOverlay adds the probes to the user's overlay, if there is one.
func (c *Command) writeOverlay(dir string, target listed, probes map[string]string) (path string, added []string, err error) {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	if own := c.overlay; own != "" {
		if !filepath.IsAbs(own) {
			own = filepath.Join(c.dir, own)
		}
		text, err := os.ReadFile(own)
		if err = errors.Join(err, json.Unmarshal(text, &overlay)); err != nil {
			return "", nil, fmt.Errorf("-overlay: %w", err)
		}
	}
	for name, source := range probes {
		if c.test {
			name += "_test"
		}
		actual, apparent := filepath.Join(dir, name+".go"), filepath.Join(target.Dir, name+".go")
		if err := os.WriteFile(actual, []byte(strings.Replace(source, "PACKAGE", target.Name, 1)), 0o600); err != nil {
			return "", nil, err
		}
		overlay.Replace[apparent], added = actual, append(added, apparent)
	}
	text, err := json.Marshal(overlay)
	path = filepath.Join(dir, "overlay.json")
	return path, added, errors.Join(err, os.WriteFile(path, text, 0o600))
}

// linkerFlags returns the user's, which a later -ldflags would replace.
func (c *Command) linkerFlags(ctx context.Context) (string, error) {
	if c.ldflags != "" {
		return c.ldflags, nil
	}
	output, err := c.run(ctx, nil, "env", "GOFLAGS")
	var flags string
	for flag := range strings.FieldsSeq(string(output)) {
		if value, ok := strings.CutPrefix(flag, "-ldflags="); ok {
			flags = value
		}
	}
	return flags, err
}

func (c *Command) compile(ctx context.Context, output, overlay, ldflags string, packages []string) error {
	args := []string{"build"}
	if c.test {
		args = []string{"test", "-c", "-vet=off"}
	}
	// As under go run, there is no stamp of version control.
	args = append(args, "-o", output, "-buildvcs=false", "-overlay="+overlay, "-ldflags="+strings.TrimSpace(ldflags))
	_, err := c.run(ctx, nil, slices.Concat(args, c.flags, packages)...)
	return err
}

func (c *Command) run(ctx context.Context, env []string, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	var stderr child.Excerpt
	cmd := exec.Command(c.tool, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, &stdout, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	err := child.Run(ctx, cmd, nil)
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		err = fmt.Errorf("the build failed\n  | %s", strings.Join(stderr.Lines(), "\n  | "))
	}
	return stdout.Bytes(), err
}
