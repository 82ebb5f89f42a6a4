package main

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// prepareSSA builds the SSA form of checked packages: by the library's own parallel Build, or by a loop over them.
func prepareSSA(tiny bool) (work, error) {
	g, err := listPackages(tiny)
	if err != nil {
		return work{}, err
	}
	for _, p := range g.sorted {
		if p.root {
			p.info = newInfo()
		}
	}
	if err := g.checkOnGoroutines(); err != nil {
		return work{}, err
	}
	program := ssa.NewProgram(g.positions, ssa.InstantiateGenerics)
	var packages []*ssa.Package
	for _, p := range g.sorted {
		packages = append(packages, program.CreatePackage(p.checked, p.files, p.info, true))
	}
	return work{
		plain: []func() error{func() error {
			program.Build()
			return nil
		}},
		spindle: func(t *sched.Task) error { return par.ForEach(t.Context(), packages, (*ssa.Package).Build) },
		result: func() string {
			instructions := make([]int32, len(packages))
			for i, p := range packages {
				for _, member := range p.Members {
					if f, ok := member.(*ssa.Function); ok {
						for _, block := range f.Blocks {
							instructions[i] += int32(len(block.Instrs))
						}
					}
				}
			}
			return digest(instructions)
		},
	}, nil
}

func newInfo() *types.Info {
	return &types.Info{
		Types:        map[ast.Expr]types.TypeAndValue{},
		Defs:         map[*ast.Ident]types.Object{},
		Uses:         map[*ast.Ident]types.Object{},
		Implicits:    map[ast.Node]types.Object{},
		Instances:    map[*ast.Ident]types.Instance{},
		Scopes:       map[ast.Node]*types.Scope{},
		Selections:   map[*ast.SelectorExpr]*types.Selection{},
		FileVersions: map[*ast.File]string{},
	}
}
