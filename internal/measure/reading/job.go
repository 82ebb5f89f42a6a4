package reading

import "slices"

// Each returns the reading of every locality that p holds, its own included, in
// order of number.
func (p *Process) Each() []*Process {
	at := 0
	for at < len(p.Others) && p.Others[at].Locality < p.Locality {
		at++
	}
	return slices.Concat(p.Others[:at], []*Process{p}, p.Others[at:])
}

// Of returns the reading of one locality, or nil if p does not hold it.
func (p *Process) Of(locality int) *Process {
	if locality == p.Locality {
		return p
	}
	if at, found := slices.BinarySearchFunc(p.Others, locality, func(o *Process, n int) int { return o.Locality - n }); found {
		return p.Others[at]
	}
	return nil
}

// With returns p as the holder of the other localities' readings.
func (p *Process) With(others []*Process) *Process {
	holder := *p
	holder.Others = others
	return &holder
}
