package logs

import (
	"encoding/csv"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/text"
)

// separators are the comma, and what a spreadsheet saves in its place.
const separators = ",;\t"

// splitFields returns the fields of a CSV record, or nil if its quotes are
// wrong or it has too many.
func splitFields(text string, separator rune) []string {
	if len(text) > maxColumns && strings.Count(text, string(separator)) >= maxColumns {
		return nil
	}
	var fields []string
	if strings.Contains(text, `"`) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.TrimLeadingSpace = separator, separator != '\t'
		var err error
		if fields, err = reader.Read(); err != nil {
			return nil
		}
	} else {
		fields = strings.Split(text, string(separator))
	}
	for i, field := range fields {
		if fields[i] = strings.TrimLeft(field, " "); !strings.Contains(field, "@") && !strings.Contains(field, userObject+"{") {
			fields[i] = strings.TrimRight(fields[i], " ")
		}
	}
	return fields
}

// withDecimalPoint undoes a spreadsheet's decimal comma, except in 1,234, which
// may as well be a whole number.
func withDecimalPoint(field string) string {
	if whole, fraction, ok := strings.Cut(field, ","); ok && (len(fraction) != 3 || whole == "0") {
		return whole + "." + fraction
	}
	return field
}

// mayBeGrouped reports whether a cell such as 2.059 may mean 2059, as it does
// where spreadsheets separate by semicolons.
func mayBeGrouped(cell string, separator rune) bool {
	whole, fraction, _ := strings.Cut(cell, ".")
	return separator == ';' && len(fraction) == 3 && len(whole) <= 3 && whole != "0"
}

// setValue reads a number or an array.
func (f *Figure) setValue(content string) error {
	content = strings.TrimSpace(content)
	if n, err := strconv.ParseInt(content, 10, 64); err == nil {
		f.Sample = f.WithInt(n)
		return nil
	}
	if strings.Contains(content, ":") {
		for element := range strings.SplitSeq(content, ":") {
			n, err := strconv.ParseInt(element, 10, 64)
			if err != nil {
				return fmt.Errorf("the value %s is not an array of whole numbers", text.Quote(content))
			}
			f.Array = append(f.Array, n)
		}
		return nil
	}
	value, err := strconv.ParseFloat(strings.Replace(withDecimalPoint(content), "-nan", "nan", 1), 64)
	if err != nil || strings.ContainsAny(content, "xX_") {
		return fmt.Errorf("the value %s is not a number", text.Quote(content))
	}
	if at := strings.IndexAny(content, "eE"); at >= 0 && len(content)-at < len("e+09") {
		return fmt.Errorf("the value %s is cut short in its exponent", text.Quote(content))
	}
	f.Value = value
	return nil
}

func parseSeconds(content string) (time.Duration, error) {
	seconds, err := strconv.ParseFloat(withDecimalPoint(content), 64)
	if d, ok := duration(seconds); ok && err == nil {
		return d, nil
	}
	return 0, fmt.Errorf("the time %s is not a number of seconds", text.Quote(content))
}

// duration refuses what is negative, or so long that sums of it could overflow.
func duration(seconds float64) (time.Duration, bool) {
	if seconds >= 0 && seconds < 4e9 {
		return time.Duration(math.Round(seconds * 1e9)), true
	}
	return 0, false
}
