package machine

import (
	"sync"
)

// mostClaims is how many workers on one CPU other processes can tell apart.
const mostClaims = 64

var inProcess struct {
	sync.Mutex
	workers map[int]int // on each CPU
}

// Claim decides the placement on this machine, and makes it known to the runtimes
// that start later, here or in other processes, until release is called.
func Claim(r Request) (p *Plan, release func(), err error) {
	if !r.Cooperate {
		return claim(r, Host(), "")
	}
	return claim(r, Host(), lockFile)
}

func claim(r Request, m *Machine, file string) (p *Plan, release func(), err error) {
	if r.Bind == "none" && len(r.Pools) == 0 {
		p, err = Make(r, m, Neighbours{})
		return p, func() {}, err
	}
	inProcess.Lock()
	defer inProcess.Unlock()
	locks := openLocks(file, m.CPUs)
	if p, err = Make(r, m, Neighbours{Everyone: locks.workers(m.CPUs), InProcess: inProcess.workers}); err != nil || p.allHomes() == nil {
		locks.close()
		return p, func() {}, err
	}
	locks.take(p.allHomes())
	p.tally(1)
	return p, func() {
		inProcess.Lock()
		defer inProcess.Unlock()
		p.tally(-1)
		locks.close()
	}, nil
}

func (p *Plan) allHomes() (homes []CPU) {
	for _, pool := range p.All() {
		homes = append(homes, pool.homes...)
	}
	return homes
}

func (p *Plan) tally(change int) {
	if inProcess.workers == nil {
		inProcess.workers = map[int]int{}
	}
	for _, home := range p.allHomes() {
		inProcess.workers[home.ID] += change
	}
}
