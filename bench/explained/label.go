package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// reportedAs maps each kind of label to the kind under which a report should list it.
var reportedAs = map[string]string{
	"serial":        "serial",
	"straggler":     "long-task",
	"lock":          "lock",
	"stage":         "stage",
	"blocking":      "blocking",
	"allocation":    "gc",
	"atomic":        "interference",
	"false-sharing": "interference",
	"spinning":      "interference",
	"bandwidth":     "interference",
}

// A program is a member of the suite. One without labels is healthy.
type program struct {
	part, name  string
	usesSpindle bool
	labels      []label
}

// A label is one cause of a program's poor scaling: all its lines that end in "// cause: KIND".
// The labels are a model's, which wrote them with the programs and had not seen the explainer.
type label struct {
	kind  string
	marks []mark
}

// A mark is a line at which a cause is right to be reported, with the function that it is in.
type mark struct {
	line        int
	function    string
	first, last int // the function's lines
}

func (p program) path() string { return path.Join(p.part, p.name) }

func (p program) kinds() string {
	if len(p.labels) == 0 {
		return "healthy"
	}
	var kinds []string
	for _, l := range p.labels {
		kinds = append(kinds, l.kind)
	}
	return strings.Join(kinds, "+")
}

// readPart reads the programs in a directory of the current one.
func readPart(part string) ([]program, error) {
	files, err := filepath.Glob(filepath.Join(part, "*", "main.go"))
	if err != nil || len(files) == 0 {
		return nil, fmt.Errorf("no programs in %q: run this in bench/explained, with -parts open, heldout or both", part)
	}
	programs := make([]program, len(files))
	for i, file := range files {
		if programs[i], err = readProgram(part, file); err != nil {
			return nil, err
		}
	}
	return programs, nil
}

func readProgram(part, file string) (program, error) {
	p := program{part: part, name: filepath.Base(filepath.Dir(file))}
	positions := token.NewFileSet()
	source, err := parser.ParseFile(positions, file, nil, parser.ParseComments)
	if err != nil {
		return p, err
	}
	p.usesSpindle = slices.ContainsFunc(source.Imports, func(i *ast.ImportSpec) bool {
		return strings.Contains(i.Path.Value, "/spindle/")
	})
	line := func(pos token.Pos) int { return positions.Position(pos).Line }
	for _, comment := range source.Comments {
		kind, ok := strings.CutPrefix(strings.TrimSpace(comment.Text()), "cause: ")
		if !ok {
			continue
		}
		function := enclosing(source, comment.Pos())
		if function == nil || reportedAs[kind] == "" {
			return p, fmt.Errorf("%s:%d: a label needs a known kind, and a function around it", file, line(comment.Pos()))
		}
		i := slices.IndexFunc(p.labels, func(l label) bool { return l.kind == kind })
		if i < 0 {
			i, p.labels = len(p.labels), append(p.labels, label{kind: kind})
		}
		p.labels[i].marks = append(p.labels[i].marks,
			mark{line(comment.Pos()), function.Name.Name, line(function.Pos()), line(function.End())})
	}
	return p, nil
}

func enclosing(source *ast.File, pos token.Pos) *ast.FuncDecl {
	for _, d := range source.Decls {
		if f, ok := d.(*ast.FuncDecl); ok && f.Pos() <= pos && pos < f.End() {
			return f
		}
	}
	return nil
}
