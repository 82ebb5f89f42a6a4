package top

import (
	"fmt"
	"math"
	"strconv"

	"github.com/spindle/spindle/internal/text"
)

func (r row) label() string {
	if r.name == "" || r.name == "default" {
		return r.where() + strconv.Itoa(r.worker)
	}
	return fmt.Sprint(r.where(), r.name, "/", r.worker)
}

// where begins the label of a worker or a lock in a job.
func (r row) where() string {
	if !r.inJob {
		return ""
	}
	return fmt.Sprint("L", r.locality, " ")
}

// format writes a figure over a divisor, or a dash if the source lacks either.
func (r row) format(m measure, divisor float64, write func(float64) string) string {
	if value, known := r.figures[m]; known && divisor > 0 {
		return write(value / divisor)
	}
	return "-"
}

func (r row) level(m measure) string             { return r.format(m, 1, count) }
func (v *Interval) rate(r row, m measure) string { return r.format(m, v.length.Seconds(), count) }
func (v *Interval) share(r row, m measure) string {
	return r.format(m, float64(v.length), text.Percent)
}

// mean writes a time as how many were at it, on average.
func (v *Interval) mean(r row, m measure) string {
	return r.format(m, float64(v.length), func(x float64) string { return fmt.Sprintf("%.2f", x) })
}

func count(n float64) string {
	switch {
	case n >= 999.95e6:
		return fmt.Sprintf("%.1fG", n/1e9)
	case n >= 999.95e3:
		return fmt.Sprintf("%.1fM", n/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.1fk", n/1e3)
	case n < 10 && n != math.Trunc(n):
		return fmt.Sprintf("%.1f", n)
	}
	return fmt.Sprintf("%.0f", n)
}
