package manual_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/manual"
	"github.com/spindle/spindle/internal/testing/testenv"
)

const module = "github.com/spindle/spindle/"

// given is what a fragment may use without declaring it. Fragments get its imports too.
const given = "testdata/given.go"

// A checker type-checks the manual's Go against the compiled packages.
type checker struct {
	files    *token.FileSet
	importer types.Importer
	given    *ast.File
	imports  string                    // those of given, as source
	ours     map[string]*types.Package // by name
}

func newChecker(t *testing.T) *checker {
	t.Helper()
	if testenv.Slow() {
		t.Skip("the ordinary build runs this")
	}
	c := &checker{files: token.NewFileSet(), ours: map[string]*types.Package{}}
	var err error
	c.given, err = parser.ParseFile(c.files, given, nil, 0)
	require.NoError(t, err)
	var paths []string
	for _, spec := range c.given.Imports {
		path, err := strconv.Unquote(spec.Path.Value)
		require.NoError(t, err)
		paths = append(paths, path)
		c.imports += "import " + spec.Path.Value + "\n"
	}

	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)
	list.Stderr = t.Output()
	out, err := list.Output()
	require.NoError(t, err)
	compiled := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	c.importer = importer.ForCompiler(c.files, "gc", func(path string) (io.ReadCloser, error) {
		if compiled[path] == "" {
			return nil, fmt.Errorf("add it to the imports of %s", given)
		}
		return os.Open(compiled[path])
	})
	for _, path := range paths {
		if strings.HasPrefix(path, module) {
			pkg, err := c.importer.Import(path)
			require.NoError(t, err)
			c.ours[pkg.Name()] = pkg
		}
	}
	return c
}

var unused = regexp.MustCompile(`(declared|imported) and not used`)

// checkBlock takes a whole file, or a fragment: declarations, or else the body of a
// function that returns an error. Only a fragment may leave names unused.
func (c *checker) checkBlock(block manual.Block) (errs error) {
	start := block.Lines[0]
	source := fmt.Sprintf("//line %s:%d\n%s", start.Path, start.Number, block)
	whole := strings.HasPrefix(start.Text, "package ")
	var files []*ast.File
	forms := []string{source}
	if !whole {
		files = append(files, c.given)
		head := "package given\n" + c.imports
		forms = []string{head + source, head + "func _() error {\n" + source + "return nil\n}"}
	}
	var file *ast.File
	for _, form := range forms {
		if file, errs = parser.ParseFile(c.files, "", form, 0); errs == nil {
			break
		}
	}
	if errs != nil {
		return errs
	}
	config := types.Config{Importer: c.importer, Error: func(err error) {
		if whole || !unused.MatchString(err.Error()) {
			errs = errors.Join(errs, err)
		}
	}}
	_, _ = config.Check(file.Name.Name, c.files, append(files, file), nil) // Error gets them all
	return errs
}

var qualifiedName = regexp.MustCompile(`\b([a-z]+)\.([A-Z]\w*)(?:\.([A-Z]\w*))?`)

// checkNames looks up what prose calls sched.Main or sched.Task.Apply.
func (c *checker) checkNames(line manual.Line) (errs error) {
	for _, code := range inlineCode.FindAllString(line.Text, -1) {
		for _, name := range qualifiedName.FindAllStringSubmatch(code, -1) {
			pkg := c.ours[name[1]]
			if pkg == nil {
				continue
			}
			found := pkg.Scope().Lookup(name[2])
			if found != nil && name[3] != "" {
				found, _, _ = types.LookupFieldOrMethod(found.Type(), true, pkg, name[3])
			}
			if found == nil {
				errs = errors.Join(errs, line.Errorf("there is no %s", name[0]))
			}
		}
	}
	return errs
}

func (c *checker) check(page manual.Page) (errs error) {
	for _, block := range page.Blocks {
		if block.Language == "go" {
			errs = errors.Join(errs, c.checkBlock(block))
		}
	}
	for _, line := range page.Prose {
		errs = errors.Join(errs, c.checkNames(line))
	}
	return errs
}

func TestGoCodeCompiles(t *testing.T) {
	c := newChecker(t)
	for _, page := range manual.Read(t, root) {
		if err := c.check(page); err != nil {
			t.Errorf("%v\n(a fragment may use the names in %s)", err, filepath.Join("internal", "testing", "manual", given))
		}
	}

	for text, want := range map[string]string{
		"```go\nerr := par.Four(ctx, n, row)\n```":                  "made-up.md:2: undefined: par.Four",
		"```go\n\nerr := par.For(n, ctx, row)\n```":                 "made-up.md:3: cannot use n",
		"```go\nfunc f(t *sched.Task) { t.Spawn(nil) }\n```":        "t.Spawn undefined",
		"```go\nif n > 0 {\n```":                                    "expected '}'",
		"```go\npackage main\nimport \"fmt\"\nfunc main() {}\n```":  `"fmt" imported and not used`,
		"```go\npackage main\nfunc main() { sched.Main(nil) }\n```": "undefined: sched",
		"Call `sched.Mane`.":                                        "made-up.md:1: there is no sched.Mane",
		"Call `sched.Task.Spawn`.":                                  "there is no sched.Task.Spawn",
	} {
		require.ErrorContains(t, c.check(madeUp(text)), want)
	}
}
