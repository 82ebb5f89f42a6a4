package explain

import "io"

// String returns the report as a short text, safe for a terminal.
func (r *Report) String() string { return r.Verdict.Summary + "\n" }

// WriteTo writes what [Report.String] returns, in one call of w.
func (r *Report) WriteTo(w io.Writer) (int64, error) {
	n, err := io.WriteString(w, r.String())
	return int64(n), err
}
