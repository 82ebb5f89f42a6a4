package main

import (
	"context"
	"errors"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// A packageGraph holds some packages of the standard library, and all that they import.
type packageGraph struct {
	positions *token.FileSet
	byPath    map[string]*sourcePackage
	sorted    []*sourcePackage // each after its imports
}

type sourcePackage struct {
	*build.Package
	root    bool // only a root's function bodies are checked, as in tools that analyse code
	files   []*ast.File
	info    *types.Info
	checked *types.Package
}

func listPackages(tiny bool) (*packageGraph, error) {
	roots := []string{
		"go/types", "go/parser", "go/printer", "go/doc", "go/ast", "text/template", "text/template/parse",
		"encoding/json", "encoding/xml", "encoding/gob", "regexp", "regexp/syntax", "math/big", "compress/flate",
	}
	if tiny {
		roots = []string{"container/list", "unicode/utf8", "math/cmplx"}
	}
	g := &packageGraph{positions: token.NewFileSet(), byPath: map[string]*sourcePackage{}}
	for _, path := range roots {
		if err := g.add(path); err != nil {
			return nil, err
		}
		g.byPath[path].root = true
	}
	return g, nil
}

func (g *packageGraph) add(path string) error {
	if g.byPath[path] != nil {
		return nil
	}
	listed, err := build.ImportDir(filepath.Join(build.Default.GOROOT, "src", path), 0)
	for _, imported := range listed.Imports {
		err = errors.Join(err, g.add(imported))
	}
	g.byPath[path] = &sourcePackage{Package: listed, files: make([]*ast.File, len(listed.GoFiles))}
	g.sorted = append(g.sorted, g.byPath[path])
	return err
}

// Import makes the graph a types.Importer. The package must have been checked.
func (g *packageGraph) Import(path string) (*types.Package, error) {
	return g.byPath[path].checked, nil
}

func (g *packageGraph) parse(p *sourcePackage, file int) (err error) {
	p.files[file], err = parser.ParseFile(g.positions, filepath.Join(p.Dir, p.GoFiles[file]), nil, parser.SkipObjectResolution)
	return err
}

func (g *packageGraph) check(p *sourcePackage) (err error) {
	if p.ImportPath == "unsafe" {
		p.checked, p.files = types.Unsafe, nil
		return nil
	}
	config := types.Config{Importer: g, IgnoreFuncBodies: !p.root, Sizes: types.SizesFor("gc", runtime.GOARCH)}
	p.checked, err = config.Check(p.ImportPath, g.positions, p.files, p.info)
	if !p.root {
		p.files = nil
	}
	return err
}

// checkOnGoroutines has the shape of golang.org/x/tools/go/packages: a goroutine for each package
// and for each file, and a semaphore that lets one for each CPU compute.
func (g *packageGraph) checkOnGoroutines() error {
	cpus := make(chan struct{}, runtime.GOMAXPROCS(0))
	limited := func(f func() error) error {
		cpus <- struct{}{}
		defer func() { <-cpus }()
		return f()
	}
	results := map[string]func() error{}
	for _, p := range g.sorted {
		results[p.ImportPath] = sync.OnceValue(func() error {
			failures := make([]error, len(p.files))
			var parsers sync.WaitGroup
			for i := range p.files {
				parsers.Go(func() { failures[i] = limited(func() error { return g.parse(p, i) }) })
			}
			parsers.Wait()
			for _, imported := range p.Imports {
				failures = append(failures, results[imported]())
			}
			if err := errors.Join(failures...); err != nil {
				return err
			}
			return limited(func() error { return g.check(p) })
		})
	}
	failures := make([]error, len(g.sorted))
	var wg sync.WaitGroup
	for i, p := range g.sorted {
		wg.Go(func() { failures[i] = results[p.ImportPath]() })
	}
	wg.Wait()
	return errors.Join(failures...)
}

func (g *packageGraph) checkOnSpindle(t *sched.Task) error {
	type done = struct{}
	checked := map[string]*sched.Future[done]{}
	var all []*sched.Future[done]
	for _, p := range g.sorted {
		needs := []*sched.Future[done]{sched.Async(t, func(t *sched.Task) (done, error) {
			return done{}, par.TryFor(t.Context(), len(p.files), func(_ context.Context, i int) error { return g.parse(p, i) })
		})}
		for _, imported := range p.Imports {
			needs = append(needs, checked[imported])
		}
		checked[p.ImportPath] = sched.Then(t, sched.WhenAll(needs...), func(*sched.Task, []done) (done, error) {
			return done{}, g.check(p)
		})
		all = append(all, checked[p.ImportPath])
	}
	_, err := sched.WhenAll(all...).Get(t.Context())
	return err
}

func prepareTypeCheck(tiny bool) (work, error) {
	g, err := listPackages(tiny)
	return work{
		plain:   []func() error{g.checkOnGoroutines},
		spindle: g.checkOnSpindle,
		result: func() string {
			var objects []int32
			for _, p := range g.sorted {
				objects = append(objects, countObjects(p.checked.Scope()))
			}
			return digest(objects)
		},
	}, err
}

func countObjects(scope *types.Scope) int32 {
	n := int32(scope.Len())
	for child := range scope.Children() {
		n += countObjects(child)
	}
	return n
}
