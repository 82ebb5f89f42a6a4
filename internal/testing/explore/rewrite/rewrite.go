// Package rewrite turns real source into source that package explore can
// schedule, with seeded bugs that are switched on at run time. Lines keep their
// numbers, so a schedule points into the real files.
package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	internal = "github.com/spindle/spindle/internal/"
	keep     = ""
)

// standIns gives the text that replaces a name from another package.
var standIns = map[string]string{
	"sync.Mutex":                           "explore.Mutex",
	"sync.Map":                             "explore.Map",
	"sync.OnceValue":                       keep, // only for call sites
	"sync/atomic.Bool":                     "explore.Bool",
	"sync/atomic.Int32":                    "explore.Integer[int32]",
	"sync/atomic.Int64":                    "explore.Integer[int64]",
	"sync/atomic.Uint32":                   "explore.Integer[uint32]",
	"sync/atomic.Uint64":                   "explore.Integer[uint64]",
	"sync/atomic.Uintptr":                  "explore.Integer[uintptr]",
	"sync/atomic.Pointer":                  "explore.Pointer",
	internal + "goruntime/relaxed.Int64":   "explore.RelaxedInt64",
	internal + "goruntime/relaxed.Pointer": "explore.RelaxedPointer",
	internal + "measure/clock.Now":         "explore.Now",
	internal + "goruntime/spin.For":        "explore.Spin",
	internal + "wait.CallSite":             `func() string { return "site" }`,
	internal + "goruntime.CanSpin":         "func() bool { return true }",
	"context.AfterFunc":                    "explore.AfterFunc",
	"context.Background":                   keep,
	"context.Cause":                        keep,
	"context.Context":                      keep,
	"runtime.NumCPU":                       "func() int { return 2 }",
	"runtime.Gosched":                      "explore.Yield",
	"time.Duration":                        keep,
	"time.Nanosecond":                      keep,
	"time.Microsecond":                     keep,
	"time.Millisecond":                     keep,
	"time.Second":                          keep,
}

// watched are the packages through which code could synchronize or tell the time
// behind the explorer's back. Each name that is used must be in standIns.
var watched = []string{
	"sync", "sync/atomic", "go.uber.org/atomic", "context", "time", "syscall", "golang.org/x/sys/unix",
	internal + "goruntime/relaxed", internal + "measure/clock", internal + "goruntime/spin", internal + "config/park",
}

// A source is a parsed file, and the changes to make to its text.
type source struct {
	text    string
	lines   *token.File
	syntax  *ast.File
	splices []splice
	errs    []error
}

type splice struct {
	from, to int
	text     string
}

func parse(name, text string) (*source, error) {
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, name, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	return &source{text: text, lines: files.File(syntax.Pos()), syntax: syntax}, nil
}

func (s *source) textOf(n ast.Node) string {
	return s.text[s.lines.Offset(n.Pos()):s.lines.Offset(n.End())]
}

func (s *source) replace(from, to token.Pos, text string) {
	s.splices = append(s.splices, splice{s.lines.Offset(from), s.lines.Offset(to), text})
}

func (s *source) insert(at token.Pos, text string) { s.replace(at, at, text) }

func (s *source) wrap(n ast.Node, function string) {
	s.insert(n.Pos(), function+"(")
	s.insert(n.End(), ")")
}

func (s *source) refuse(n ast.Node, what string) {
	s.errs = append(s.errs, fmt.Errorf("%s: the explorer has no stand-in for %s", s.lines.Position(n.Pos()), what))
}

func (s *source) result() (string, error) {
	slices.SortStableFunc(s.splices, func(a, b splice) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var out strings.Builder
	done := 0
	for _, change := range s.splices {
		out.WriteString(s.text[done:change.from] + change.text)
		done = change.to
	}
	return out.String() + s.text[done:], errors.Join(s.errs...)
}

// File returns a Go file with the bugs seeded and the stand-ins in place.
func File(name, text string, bugs []Bug) (string, error) {
	text, err := seed(name, text, bugs)
	if err != nil {
		return "", err
	}
	s, err := parse(name, text)
	if err != nil {
		return "", err
	}
	s.insert(s.syntax.Name.End(), `; import "`+internal+`testing/explore"`)
	for _, spec := range s.syntax.Imports {
		s.replaceNames(spec)
	}
	s.replaceChannelOperations()
	text, err = s.result()
	return text + "\nvar _ = explore.Yield\n", err
}

func (s *source) replaceNames(spec *ast.ImportSpec) {
	imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
	local := path.Base(imported)
	if spec.Name != nil {
		local = spec.Name.Name
	}
	replaced, kept := false, false
	ast.Inspect(s.syntax, func(n ast.Node) bool {
		if use, ok := n.(*ast.SelectorExpr); ok && s.textOf(use.X) == local {
			name := imported + "." + use.Sel.Name
			standIn, listed := standIns[name]
			switch {
			case standIn != keep:
				s.replace(use.Pos(), use.End(), standIn)
				replaced = true
			case listed || !slices.Contains(watched, imported):
				kept = true
			default:
				s.refuse(use, name)
			}
		}
		return true
	})
	if replaced && !kept {
		s.replace(spec.Pos(), spec.Path.Pos(), "_ ")
	}
}

func (s *source) replaceChannelOperations() {
	selected := map[ast.Node]bool{}
	ast.Inspect(s.syntax, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectStmt:
			s.replaceSelect(n, selected)
		case *ast.SendStmt:
			if !selected[n] {
				s.wrap(n.Chan, "explore.Sending")
			}
		case *ast.UnaryExpr:
			if n.Op == token.ARROW && !selected[n] {
				s.wrap(n.X, "explore.Receiving")
			}
		case *ast.CallExpr:
			if s.textOf(n.Fun) == "close" {
				s.wrap(n.Args[0], "explore.Closing")
			}
		case *ast.GoStmt:
			s.refuse(n, "a go statement")
		}
		return true
	})
}

// replaceSelect makes a switch, each case of which begins with its operation.
// The channel is thus evaluated twice.
func (s *source) replaceSelect(n *ast.SelectStmt, selected map[ast.Node]bool) {
	var cases []string
	for _, statement := range n.Body.List {
		clause := statement.(*ast.CommClause)
		if clause.Comm == nil {
			continue
		}
		s.replace(clause.Case, clause.Comm.Pos(), fmt.Sprintf("case %d: ", len(cases)))
		s.replace(clause.Colon, clause.Colon+1, ";")
		switch operation := operationOf(clause.Comm).(type) {
		case *ast.SendStmt:
			selected[operation] = true
			cases = append(cases, "explore.SendCase("+s.textOf(operation.Chan)+")")
		case *ast.UnaryExpr:
			selected[operation] = true
			cases = append(cases, "explore.ReceiveCase("+s.textOf(operation.X)+")")
		}
	}
	hasDefault := len(cases) < len(n.Body.List)
	s.replace(n.Select, n.Body.Lbrace, fmt.Sprintf("switch explore.Select(%t, %s) ", hasDefault, strings.Join(cases, ", ")))
	if !hasDefault {
		s.insert(n.Body.Lbrace+1, `default: panic("unreachable");`) // so that it can end a function, as the select could
	}
}

func operationOf(comm ast.Stmt) ast.Node {
	switch comm := comm.(type) {
	case *ast.ExprStmt:
		return ast.Unparen(comm.X)
	case *ast.AssignStmt:
		return ast.Unparen(comm.Rhs[0])
	}
	return comm
}
