package rewrite_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/explore/rewrite"
)

func file(body string) string {
	return "package p\nimport (\"sync\"; a \"sync/atomic\")\nfunc f() {\n" + body + "\nlast()\n}\n"
}

func TestStandInsTakeThePlaceOfEachOperation(t *testing.T) {
	for body, want := range map[string]string{
		"var n a.Int32":    "var n explore.Integer[int32]",
		"var m sync.Mutex": `_ "sync"`,
		"c <- <-d":         "explore.Sending(c) <- <-explore.Receiving(d)",
		"close(c)":         "close(explore.Closing(c))",
		"select { case v := <-c: use(v); case d <- 1: ; default: }": "switch explore.Select(true, explore.ReceiveCase(c), " +
			"explore.SendCase(d)) { case 0: v := <-c; use(v); case 1: d <- 1; ; default: }",
	} {
		got, err := rewrite.File("/p.go", file(body), nil)
		require.NoError(t, err)
		require.Contains(t, got, want)
	}
}

func TestWhatCouldEscapeTheExplorerIsRefused(t *testing.T) {
	for body, want := range map[string]string{
		"var m sync.RWMutex": "/p.go:4:7: the explorer has no stand-in for sync.RWMutex",
		"a.AddInt32(&n, 1)":  "sync/atomic.AddInt32",
		"go f()":             "a go statement",
	} {
		_, err := rewrite.File("/p.go", file(body), nil)
		require.ErrorContains(t, err, want)
	}
}

func TestABugMustApplyOnceWithinAFunction(t *testing.T) {
	for old, want := range map[string]string{"gone()": "0 times", "twice()": "2 times", "package p": "not within one function"} {
		_, err := rewrite.File("/p.go", file("twice(); twice()"), []rewrite.Bug{{Number: 1, Old: old}})
		require.ErrorContains(t, err, want)
	}
}

func TestEachCopyOfABodyKeepsItsLines(t *testing.T) {
	got, err := rewrite.File("/p.go", file("one()\ntwo()"), []rewrite.Bug{
		{Number: 1, Old: "one() two()", New: "two(); one()"}, {Number: 2, Old: "one()"},
	})
	require.NoError(t, err)
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, "", got, 0)
	require.NoError(t, err)
	var lines []int
	ast.Inspect(syntax, func(n ast.Node) bool {
		if name, ok := n.(*ast.Ident); ok && name.Name == "last" {
			lines = append(lines, files.Position(name.Pos()).Line)
		}
		return true
	})
	require.Equal(t, []int{6, 6, 6}, lines)
}
