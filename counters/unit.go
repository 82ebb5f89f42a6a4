package counters

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A unit is the power of each simple unit in a product. A count has none.
type unit map[string]int

// finerUnits says what a unit becomes where it meets a finer one.
var finerUnits = map[string]struct {
	name  string
	ratio int64
}{
	unitSeconds: {unitNanos, 1e9},
	unitPercent: {unitRate, 100},
}

func (t *term) unit() unit {
	switch {
	case t.factors != nil:
		return maps.Clone(t.factors)
	case t.Unit == unitCount:
		return unit{}
	}
	return unit{t.Unit: 1}
}

// multiply multiplies u by a power of another unit.
func (u unit) multiply(other unit, power int) {
	for name, n := range other {
		if u[name] += power * n; u[name] == 0 {
			delete(u, name)
		}
	}
}

// String returns a text such as ns, ns^2, 1/s or bytes/s.
func (u unit) String() string {
	var above, below []string
	for _, name := range slices.Sorted(maps.Keys(u)) {
		power := u[name]
		if strings.Contains(name, "/") && (len(u) > 1 || power != 1) {
			name = "(" + name + ")"
		}
		if size := max(power, -power); size > 1 {
			name += "^" + strconv.Itoa(size)
		}
		if power > 0 {
			above = append(above, name)
		} else {
			below = append(below, "/"+name)
		}
	}
	if above == nil && below != nil {
		above = []string{"1"}
	}
	return strings.Join(above, "*") + strings.Join(below, "")
}
