package diff

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// changesShown is for people; the JSON has all.
const changesShown = 15

// Text returns the comparison for a terminal.
func (c *Comparison) Text() string { return c.write(quoted, aligned) }

// Markdown returns the comparison for a pull request.
func (c *Comparison) Markdown() string { return c.write(code, piped) }

// write takes how a user's text is shown, and how a table is. A table's last column is words.
func (c *Comparison) write(literal func(string) string, table func([][]string) string) string {
	parts := []string{fmt.Sprintf("From %s to %s\n", literal(c.Before), literal(c.After))}
	rows := [][]string{{"workers", "before", "after", "change", "noise", "speed-up", "verdict"}}
	for _, w := range c.Walls {
		speedUp, verdict := "-", "noise"
		if w.SpeedUp[0] > 0 {
			speedUp = fmt.Sprintf("%.2f to %.2f", w.SpeedUp[0], w.SpeedUp[1])
		}
		if w.Real && w.After > w.Before {
			verdict = "slower"
		} else if w.Real {
			verdict = "faster"
		}
		rows = append(rows, []string{
			strconv.Itoa(w.Workers), text.Duration(w.Before), text.Duration(w.After),
			fmt.Sprintf("%+.1f%%", 100*(w.ratio()-1)), fmt.Sprintf("%.1f%%", 100*w.Noise/w.Before), speedUp, verdict,
		})
	}
	parts = append(parts, table(rows))

	rows = [][]string{{"before", "after", "change", "what changed on " + workers(c.Workers)}}
	for _, change := range c.Changes[:min(len(c.Changes), changesShown)] {
		what, sign := fmt.Sprintf("%s %s: %s", change.Of, literal(change.Name), change.Measure), "+"
		if change.Of == ofCause {
			what = change.Name
		}
		if change.After < change.Before {
			sign = "-"
		}
		rows = append(rows, []string{duration(change.Before), duration(change.After), sign + text.Duration(change.size()), what})
	}
	switch more := len(c.Changes) - changesShown; {
	case len(c.Changes) == 0:
		parts = append(parts, "No cause, lock or task name changed by more than noise.\n")
	case more > 0:
		parts = append(parts, table(rows), fmt.Sprintf("--json lists %d more.\n", more))
	default:
		parts = append(parts, table(rows))
	}
	for _, note := range c.Notes {
		parts = append(parts, note+"\n")
	}
	if c.Gate != nil {
		parts = append(parts, c.Gate.Summary+"\n")
	}
	return strings.Join(parts, "\n")
}

func workers(n int) string { return text.Count(n, "worker") }

func duration(seconds float64) string {
	if seconds == 0 {
		return "0"
	}
	return text.Duration(seconds)
}

func quoted(name string) string { return `"` + text.Printable(name) + `"` }

// code makes a span in which nothing is markup, a link or a mention.
func code(name string) string {
	name = strings.NewReplacer("`", `\x60`, "|", `\x7c`).Replace(text.Printable(name))
	if strings.TrimSpace(name) == "" {
		name = quoted(name)
	}
	return "`" + name + "`"
}

func aligned(rows [][]string) string {
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], text.Width(row[i]))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		for i, width := range widths {
			fmt.Fprintf(&out, "%*s  ", width, row[i])
		}
		out.WriteString(row[last] + "\n")
	}
	return out.String()
}

func piped(rows [][]string) string {
	var out strings.Builder
	for i, row := range rows {
		out.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			out.WriteString("|" + strings.Repeat("--:|", len(row)-1) + "---|\n")
		}
	}
	return out.String()
}
