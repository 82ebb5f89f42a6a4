// Package manual reads the README and the pages under docs, for the tests that
// hold them to the product.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Page is one Markdown file.
type Page struct {
	Path   string // from the working directory
	Prose  []Line // what is outside the blocks
	Blocks []Block
}

// A Line is a line of a page.
type Line struct {
	Path   string
	Number int // from 1
	Text   string
}

// Errorf returns an error that begins with the line's place.
func (l Line) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", l.Path, l.Number, fmt.Errorf(format, args...))
}

// A Block is fenced code.
type Block struct {
	Language string
	Lines    []Line
}

func (b Block) String() string {
	var text strings.Builder
	for _, line := range b.Lines {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}

// Read returns every page of the repository at root.
func Read(t testing.TB, root string) (pages []Page) {
	t.Helper()
	for _, pattern := range []string{"README.md", "bench/README.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			pages = append(pages, Parse(path, string(text)))
		}
	}
	return pages
}

// Parse splits a page into prose and blocks.
func Parse(path, text string) Page {
	page, fenced := Page{Path: path}, false
	for i, text := range strings.Split(text, "\n") {
		line := Line{path, i + 1, strings.TrimSuffix(text, "\r")}
		language, isFence := strings.CutPrefix(strings.TrimSpace(text), "```")
		switch {
		case isFence:
			if fenced = !fenced; fenced {
				page.Blocks = append(page.Blocks, Block{Language: language})
			}
		case fenced:
			block := &page.Blocks[len(page.Blocks)-1]
			block.Lines = append(block.Lines, line)
		default:
			page.Prose = append(page.Prose, line)
		}
	}
	return page
}

// A Command is a line of shell up to its first comment, pipe or redirection.
type Command struct {
	Line
	Words []string // without their quotes
}

var (
	shellWord   = regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
	shellQuotes = strings.NewReplacer(`'`, "", `"`, "")
)

// Commands returns those of the page's sh blocks.
func (p Page) Commands() (commands []Command) {
	for _, block := range p.Blocks {
		if block.Language != "sh" {
			continue
		}
		continued := ""
		for _, line := range block.Lines {
			text, goesOn := strings.CutSuffix(continued+line.Text, `\`)
			if continued = ""; goesOn {
				continued = text
				continue
			}
			var words []string
			for _, word := range shellWord.FindAllString(text, -1) {
				if strings.ContainsAny(word[:1], "#|&>") {
					break
				}
				words = append(words, shellQuotes.Replace(word))
			}
			if len(words) > 0 {
				commands = append(commands, Command{line, words})
			}
		}
	}
	return commands
}
