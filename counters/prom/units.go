package prom

// A conversion takes a unit to Prometheus's base unit. It divides, because
// 1e-9 is not exact in binary and 1e9 is.
type conversion struct {
	base    string
	perBase float64
}

var conversions = map[string]conversion{
	"ns": {"seconds", 1e9}, "us": {"seconds", 1e6}, "µs": {"seconds", 1e6}, "ms": {"seconds", 1e3}, "s": {"seconds", 1},
	"%": {"ratio", 100}, "0.1%": {"ratio", 1000}, "0.01%": {"ratio", 10000},
	"B": {"bytes", 1}, "KiB": {"bytes", 1.0 / (1 << 10)}, "MiB": {"bytes", 1.0 / (1 << 20)}, "GiB": {"bytes", 1.0 / (1 << 30)},
}

func baseUnit(unit string) string {
	if c, known := conversions[unit]; known {
		return c.base
	}
	return unit
}

func inBaseUnit(value float64, unit string) float64 {
	if c, known := conversions[unit]; known {
		return value / c.perBase
	}
	return value
}
