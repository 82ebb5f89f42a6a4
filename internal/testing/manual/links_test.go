package manual_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/manual"
)

const root = "../../.."

var (
	inlineCode  = regexp.MustCompile("`([^`]+)`")
	link        = regexp.MustCompile(`\]\(([^)]+)\)`)
	heading     = regexp.MustCompile(`^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// madeUp returns a page that stands beside the real ones.
func madeUp(text string) manual.Page {
	return manual.Parse(filepath.Join(root, "docs", "made-up.md"), text)
}

// anchors returns the names that GitHub gives the page's headings.
func anchors(page manual.Page) (names []string) {
	for _, line := range page.Prose {
		if title := heading.FindStringSubmatch(line.Text); title != nil {
			names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
		}
	}
	return names
}

func checkLinks(pages []manual.Page) (errs error) {
	known := map[string][]string{}
	for _, page := range pages {
		known[page.Path] = anchors(page)
	}
	for _, page := range pages {
		for _, line := range page.Prose {
			for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(line.Text, ""), -1) {
				if strings.Contains(match[1], "://") {
					continue
				}
				file, anchor, _ := strings.Cut(match[1], "#")
				target := page.Path
				if file != "" {
					target = filepath.Join(filepath.Dir(page.Path), file)
				}
				if _, err := os.Stat(target); err != nil {
					errs = errors.Join(errs, line.Errorf("the link %s leads nowhere: %w", match[1], err))
				} else if anchor != "" && !slices.Contains(known[target], anchor) {
					errs = errors.Join(errs, line.Errorf("the link %s names none of the headings %v", match[1], known[target]))
				}
			}
		}
	}
	return errs
}

func TestLinksResolve(t *testing.T) {
	pages := manual.Read(t, root)
	require.NoError(t, checkLinks(pages))

	err := checkLinks(append(pages, madeUp("[a](absent.md)\n[b](tasks.md#absent)")))
	require.ErrorContains(t, err, "made-up.md:1: the link absent.md leads nowhere")
	require.ErrorContains(t, err, "made-up.md:2: the link tasks.md#absent names none")
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	require.NoError(t, err)
	_, table, found := strings.Cut(string(readme), "## Docs")
	require.True(t, found)
	for _, page := range manual.Read(t, root)[1:] {
		path, err := filepath.Rel(root, page.Path)
		require.NoError(t, err)
		require.Contains(t, table, "]("+filepath.ToSlash(path)+")")
	}
}
