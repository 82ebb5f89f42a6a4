package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	module        = "github.com/spindle/spindle"
	program       = module + "/bench/sharing/workloads"
	importCounted = `; import "` + module + `/bench/sharing/counted"`
)

// standIns gives the name in package counted that replaces another.
var standIns = map[string]string{
	"sync.Mutex":         "Mutex",
	"atomic.Bool":        "Bool",
	"atomic.Int32":       "Integer[int32]",
	"atomic.Int64":       "Integer[int64]",
	"atomic.Uint32":      "Integer[uint32]",
	"atomic.Uint64":      "Integer[uint64]",
	"atomic.Uintptr":     "Integer[uintptr]",
	"atomic.Pointer":     "Pointer",
	"relaxed.Int64":      "Integer[int64]",
	"relaxed.Pointer":    "Pointer",
	"runtime.GOMAXPROCS": "GOMAXPROCS",
	"time.Sleep":         "Sleep",
}

// keepImport uses a package whose every other use may have been replaced.
var keepImport = map[string]string{
	"sync": "sync.Locker", "atomic": "*atomic.Bool", "relaxed": "*relaxed.Int64", "runtime": "runtime.Error", "time": "time.Duration",
}

// prologues gives the statement that a function begins with. The build fails if one is not found.
var prologues = map[string]string{
	// What a write is for.
	"engine.Worker.carry":      "defer markCarrier(w)()",
	"engine.Worker.stealFrom":  "if _, n := victim.Deque.Top().Look(); n > 0 { defer counted.During(counted.Stealing)() }",
	"engine.loop.stealFor":     "defer counted.During(counted.Stealing)()",
	"engine.Worker.search":     "defer counted.During(counted.Idling)()",
	"engine.Worker.throttle":   "defer counted.During(counted.Idling)()",
	"sleep.Group.wakeOne":      "defer counted.During(counted.Idling)()",
	"engine.Worker.lookAround": "defer counted.During(counted.Working)()",

	// The model's machine, on which no task blocks.
	"engine.newPool":        "rt.cpus, c.Tight = c.Workers, false",
	"clock.Now":             "return counted.Now()",
	"measure.Tick":          "return counted.Latest(tickAfter)",
	"measure.ArmTick":       "return Tick()",
	"spin.For":              "return counted.Pass($1)",
	"goruntime.CanSpin":     "return true",
	"goruntime.Cells.Local": "return c.create(counted.Worker() + 1)",
	"handoff.Guard.Take":    "return false",
}

// whichWorker is a file that is added to the engine.
const whichWorker = `package engine` + importCounted + `
import "sync"
import "` + module + `/internal/goruntime"

var markedCarriers sync.Map

func markCarrier(w *Worker) func() {
	markedCarriers.Store(goruntime.Current(), w.Index)
	return func() { markedCarriers.Delete(goruntime.Current()) }
}

func init() {
	counted.Worker = func() int {
		if r := Caller(); r != nil && r.Worker != nil {
			return r.Worker.Index
		}
		if index, ok := markedCarriers.Load(goruntime.Current()); ok {
			return index.(int)
		}
		return -1
	}
}
`

// build makes the workloads' program in dir. It also returns the root of Spindle's source.
func build(dir string) (binary, root string, err error) {
	listed, err := output(exec.Command("go", "list", "-deps", "-f",
		`{{if and .Module (eq .Module.Path "`+module+`")}}{{.Module.Dir}}{{range .GoFiles}}{{"\n"}}{{$.Dir}}/{{.}}{{end}}{{end}}`, program))
	if err != nil {
		return "", "", err
	}
	texts, missing := map[string]string{}, maps.Clone(prologues)
	for name := range strings.SplitSeq(strings.TrimSpace(string(listed)), "\n") {
		if root == "" || name == root {
			root = name
			continue
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return "", "", err
		}
		if texts[name], err = rewrite(name, string(text), missing); err != nil {
			return "", "", err
		}
	}
	if len(missing) > 0 {
		return "", "", fmt.Errorf("the model needs functions that Spindle no longer has: %v", slices.Sorted(maps.Keys(missing)))
	}
	texts[filepath.Join(root, "internal", "engine", "which_worker.go")] = whichWorker

	replace := map[string]string{}
	for name, text := range texts {
		replace[name] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(replace[name], []byte(text), 0o600); err != nil {
			return "", "", err
		}
	}
	overlay, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "workloads.exe")
	encoded, _ := json.Marshal(struct{ Replace map[string]string }{replace}) // strings cannot fail
	if err := os.WriteFile(overlay, encoded, 0o600); err != nil {
		return "", "", err
	}
	_, err = output(exec.Command("go", "build", "-overlay", overlay, "-o", binary, program))
	return binary, root, err
}

func output(cmd *exec.Cmd) ([]byte, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err)
	}
	return out, nil
}

// rewrite puts in the stand-ins and the prologues, which it deletes from missing. Lines keep their numbers.
func rewrite(name, text string, missing map[string]string) (string, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, text, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	var out, end strings.Builder
	done := 0
	splice := func(from, to token.Pos, with string) {
		out.WriteString(text[done:files.Position(from).Offset] + with)
		done = files.Position(to).Offset
	}
	splice(file.Name.End(), file.Name.End(), importCounted)
	start := done
	// Code in goruntime runs where a goroutine cannot yield.
	counts := !strings.Contains(path.Dir(filepath.ToSlash(name)), "/internal/goruntime")
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if standIn, ok := standIns[types.ExprString(n)]; ok && counts {
				splice(n.Pos(), n.End(), "counted."+standIn)
				fmt.Fprintln(&end, "var _", keepImport[types.ExprString(n.X)])
			}
		case *ast.BlockStmt:
			if key, first := functionOf(file, n); prologues[key] != "" {
				splice(n.Lbrace+1, n.Lbrace+1, strings.ReplaceAll(prologues[key], "$1", first)+";")
				delete(missing, key)
			}
		}
		return true
	})
	if done == start {
		return text, nil
	}
	return out.String() + text[done:] + "\nvar _ = counted.Now\n" + end.String(), nil
}

// functionOf names the function that has a body, as in prologues, and its first parameter.
func functionOf(file *ast.File, body *ast.BlockStmt) (key, first string) {
	for _, decl := range file.Decls {
		f, ok := decl.(*ast.FuncDecl)
		if !ok || f.Body != body {
			continue
		}
		if key = file.Name.Name + "."; f.Recv != nil {
			receiver, _, _ := strings.Cut(types.ExprString(f.Recv.List[0].Type), "[")
			key += strings.TrimPrefix(receiver, "*") + "."
		}
		if params := f.Type.Params.List; len(params) > 0 && len(params[0].Names) > 0 {
			first = params[0].Names[0].Name
		}
		return key + f.Name.Name, first
	}
	return "", ""
}
