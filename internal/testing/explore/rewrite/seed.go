package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"strings"
)

// A Bug is an edit within one function. It is in force while explore.Seeded is
// its number.
type Bug struct {
	Number int
	Old    string // must be in the file once; any white space matches any other
	New    string
}

// seed puts an edited copy of a function's body in front of the real one.
func seed(name, text string, bugs []Bug) (string, error) {
	s, err := parse(name, text)
	if err != nil {
		return "", err
	}
	for _, bug := range bugs {
		pattern := strings.Join(strings.Fields(regexp.QuoteMeta(bug.Old)), `\s+`)
		places := regexp.MustCompile(pattern).FindAllStringIndex(text, -1)
		if len(places) != 1 {
			return "", fmt.Errorf("%s: a seeded bug no longer applies: %q is there %d times, not once", name, bug.Old, len(places))
		}
		from, to := places[0][0], places[0][1]
		body := s.bodyAround(s.lines.Pos(from), s.lines.Pos(to))
		if body == nil {
			return "", fmt.Errorf("%s: the seeded bug at %q is not within one function", name, bug.Old)
		}
		edited := text[s.lines.Offset(body.Lbrace)+1:from] + bug.New +
			s.lineDirective(s.lines.Pos(to)) + text[to:s.lines.Offset(body.Rbrace)]
		s.insert(body.Lbrace+1, fmt.Sprintf("if explore.Seeded == %d {%s} else {%s", bug.Number, edited, s.lineDirective(body.Lbrace)))
		s.insert(body.Rbrace, "}")
	}
	return s.result()
}

func (s *source) bodyAround(from, to token.Pos) *ast.BlockStmt {
	for _, declaration := range s.syntax.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok && f.Body != nil && f.Body.Lbrace < from && to <= f.Body.Rbrace {
			return f.Body
		}
	}
	return nil
}

func (s *source) lineDirective(at token.Pos) string {
	return fmt.Sprintf("/*line %s:%d*/", s.lines.Name(), s.lines.Line(at))
}
