package compat_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/compat"
	"github.com/spindle/spindle/internal/testing/testenv"
)

const module = "github.com/spindle/spindle/"

func TestReleasedAPI(t *testing.T) {
	if testenv.Slow() {
		t.Skip("the ordinary build runs this")
	}
	var facts []string
	for _, pkg := range publicPackages(t) {
		a := api{pkg: pkg}
		for _, name := range pkg.Scope().Names() {
			if a.at = name; token.IsExported(name) {
				a.object(pkg.Scope().Lookup(name))
			}
		}
		for _, leak := range slices.Compact(a.leaks) {
			t.Error(leak)
		}
		facts = append(facts, a.facts...)
	}
	compat.Check(t, "api", facts, *update && !t.Failed())
}

// publicPackages loads what the compiler exports of each package that a user can import.
func publicPackages(t *testing.T) (packages []*types.Package) {
	var public []string
	for _, line := range goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}} {{.Dir}}{{end}}`, module+"...") {
		if name, dir, _ := strings.Cut(line, " "); !isInternal(name) {
			public = append(public, name)
			_, err := os.ReadDir(dir) // so that go test's cache sees a change there
			require.NoError(t, err)
		}
	}
	exports := map[string]string{}
	for _, line := range goList(t, append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...) {
		name, file, _ := strings.Cut(line, " ")
		exports[name] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) })
	for _, name := range public {
		pkg, err := compiled.Import(name)
		require.NoError(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

func goList(t *testing.T, args ...string) []string {
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	command.Stderr = &stderr
	out, err := command.Output()
	require.NoError(t, err, stderr.String())
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

func isInternal(importPath string) bool {
	return slices.Contains(strings.Split(importPath, "/"), "internal")
}

// An api gathers the facts of one package. They leave out what a caller cannot depend on:
// the names of parameters and type parameters, and whatever is not exported.
type api struct {
	pkg          *types.Package
	at           string // the name that is being described
	facts, leaks []string
}

func (a *api) add(format string, args ...any) {
	a.facts = append(a.facts, strings.TrimPrefix(a.pkg.Path(), module)+": "+fmt.Sprintf(format, args...))
}

func (a *api) object(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		a.add("const %s %s = %s", o.Name(), a.spell(o.Type()), o.Val().ExactString())
	case *types.Var:
		a.add("var %s %s", o.Name(), a.spell(o.Type()))
	case *types.Func:
		a.add("func %s%s%s", o.Name(), a.typeParameters(o.Signature().TypeParams()), a.signature(o.Signature()))
	case *types.TypeName:
		switch t := o.Type().(type) {
		case *types.Alias:
			if named, ok := t.Rhs().(*types.Named); ok && named.Obj().Name() == o.Name() && isInternal(named.Obj().Pkg().Path()) {
				a.named(named) // this is its public name
				return
			}
			a.add("type %s%s = %s", o.Name(), a.typeParameters(t.TypeParams()), a.spell(t.Rhs()))
		case *types.Named:
			a.named(t)
		}
	}
}

func (a *api) named(t *types.Named) {
	name := t.Obj().Name()
	if s, ok := t.Underlying().(*types.Struct); ok {
		a.add("type %s%s struct", name, a.typeParameters(t.TypeParams()))
		a.fields(name, s)
		// A caller may compare such plain data, or key a map with it.
		if isPlain(s) && types.Comparable(t) {
			a.add("type %s is comparable", name)
		}
	} else {
		a.add("type %s%s %s", name, a.typeParameters(t.TypeParams()), a.spell(t.Underlying()))
	}
	// A value's methods are a pointer's too, and are listed as both, so that one may move to the value.
	for receiver, methods := range map[string]*types.MethodSet{name: types.NewMethodSet(t), "*" + name: types.NewMethodSet(types.NewPointer(t))} {
		for m := range methods.Methods() {
			if f, ok := m.Obj().(*types.Func); ok && f.Exported() {
				a.add("method (%s) %s%s", receiver, f.Name(), a.signature(f.Signature()))
			}
		}
	}
}

func isPlain(s *types.Struct) bool {
	return !slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool { return !f.Exported() })
}

func (a *api) fields(owner string, s *types.Struct) {
	for i := range s.NumFields() {
		switch f := s.Field(i); {
		case f.Exported() && f.Embedded():
			a.add("field %s embeds %s", owner, a.spell(f.Type()))
		case f.Exported():
			a.add("field %s.%s %s", owner, f.Name(), strings.TrimSpace(a.spell(f.Type())+" "+s.Tag(i)))
		case f.Embedded(): // its fields are promoted
			inner := f.Type().Underlying()
			if pointer, ok := inner.(*types.Pointer); ok {
				inner = pointer.Elem().Underlying()
			}
			if inner, ok := inner.(*types.Struct); ok {
				a.fields(owner, inner)
			}
		}
	}
}

func (a *api) typeParameters(list *types.TypeParamList) string {
	var parts []string
	for p := range list.TypeParams() {
		parts = append(parts, a.spell(p)+" "+a.spell(p.Constraint()))
	}
	return bracketed(parts)
}

func bracketed(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (a *api) signature(s *types.Signature) string {
	each := func(tuple *types.Tuple) (parts []string) {
		for v := range tuple.Variables() {
			parts = append(parts, a.spell(v.Type()))
		}
		return parts
	}
	in, out := each(s.Params()), each(s.Results())
	if last := len(in) - 1; s.Variadic() {
		in[last] = "..." + strings.TrimPrefix(in[last], "[]")
	}
	results := strings.Join(out, ", ")
	if len(out) > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace("(" + strings.Join(in, ", ") + ") " + results)
}

func (a *api) spell(typ types.Type) string {
	switch t := typ.(type) {
	case *types.Named:
		return a.reference(t.Obj(), t.TypeArgs())
	case *types.Alias:
		return a.reference(t.Obj(), t.TypeArgs())
	case *types.TypeParam:
		return fmt.Sprint("$", t.Index())
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), a.spell(t.Elem()))
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + a.spell(t.Elem())
	case *types.Signature:
		return "func" + a.signature(t)
	case *types.Struct:
		var parts []string
		for f := range t.Fields() {
			parts = append(parts, f.Name()+" "+a.spell(f.Type()))
		}
		return "struct{" + strings.Join(parts, "; ") + "}"
	case *types.Interface:
		return a.spellInterface(t)
	case *types.Union:
		var parts []string
		for term := range t.Terms() {
			parts = append(parts, map[bool]string{true: "~"}[term.Tilde()]+a.spell(term.Type()))
		}
		return strings.Join(parts, " | ")
	default:
		return t.String()
	}
}

// spellInterface makes a new method a change, unless no user can implement the interface.
func (a *api) spellInterface(t *types.Interface) string {
	var parts []string
	for embedded := range t.EmbeddedTypes() {
		parts = append(parts, a.spell(embedded))
	}
	for m := range t.ExplicitMethods() {
		if !m.Exported() {
			return "interface{unexported methods}"
		}
		parts = append(parts, m.Name()+a.signature(m.Signature()))
	}
	switch {
	case len(parts) == 0:
		return "any"
	case t.IsImplicit():
		return parts[0]
	}
	return "interface{" + strings.Join(parts, "; ") + "}"
}

func (a *api) reference(o *types.TypeName, arguments *types.TypeList) string {
	var parts []string
	for argument := range arguments.Types() {
		parts = append(parts, a.spell(argument))
	}
	name := o.Name() + bracketed(parts)
	if o.Pkg() == nil { // such as error
		return name
	}
	if !o.Exported() || isInternal(o.Pkg().Path()) {
		a.leaks = append(a.leaks, fmt.Sprintf("%s.%s shows %s.%s, which no user can name", a.pkg.Name(), a.at, o.Pkg().Path(), o.Name()))
	}
	if o.Pkg() == a.pkg {
		return name
	}
	if strings.HasPrefix(o.Pkg().Path(), module) {
		return path.Base(o.Pkg().Path()) + "." + name
	}
	return o.Pkg().Path() + "." + name
}
