package main

import (
	"fmt"
	"strings"
)

var markdownText = strings.NewReplacer("<=", "≤", ">=", "≥", "<", "&lt;", "|", `\|`, "*", `\*`, "`", "\\`", "[", `\[`, "\n", " ")

// formatMarkdown gives a line to each target and case, with its worker counts side by side.
func formatMarkdown(verdicts []verdict) string {
	var text strings.Builder
	text.WriteString("| Case | Measure | Target | Workers | Measured |\n|---|---|---|---|---|\n")
	for len(verdicts) > 0 {
		first := verdicts[0]
		var workers, values []string
		for ; len(verdicts) > 0 && verdicts[0].Case == first.Case && verdicts[0].Claim == first.Claim; verdicts = verdicts[1:] {
			workers, values = append(workers, verdicts[0].workersText()), append(values, verdicts[0].markdownValue())
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s |\n", markdownText.Replace(first.Case), markdownText.Replace(first.Claim),
			markdownText.Replace(first.Bound), strings.Join(workers, "; "), strings.Join(values, "; "))
	}
	return text.String()
}

func (v *verdict) markdownValue() string {
	switch v.Outcome {
	case missed:
		return "**" + v.valueText() + ", missed**"
	case notMeasured:
		return string(notMeasured)
	default:
		return v.valueText()
	}
}
