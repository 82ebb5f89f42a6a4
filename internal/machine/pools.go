package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// DefaultPool is the name of the workers that belong to no named pool.
const DefaultPool = "default"

// MaxPools is the most named pools that a runtime may have.
const MaxPools = 64

// A Pool asks for further workers, on CPUs that no other pool of the runtime uses.
type Pool struct {
	Name         string
	Threads      int // as in Request, but 0 is one worker unless Bind names more
	Bind, BindTo string
}

// A PoolError is the failure to place a pool.
type PoolError struct {
	Pool string
	Err  error
}

func (e *PoolError) Error() string { return "pool " + e.Pool + ": " + e.Err.Error() }
func (e *PoolError) Unwrap() error { return e.Err }

// CheckPoolName returns an error unless name needs no quoting in a counter's name, a
// file's name or TOML, and is none that a runtime gets by itself.
func CheckPoolName(name string) error {
	const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	if strings.IndexAny(name, letters) != 0 || len(name) > 64 || strings.Trim(name, letters+digits+"-_") != "" {
		return fmt.Errorf("%s cannot name a pool; give up to 64 ASCII letters, digits, - and _, beginning with a letter", quote(name))
	}
	stem := strings.TrimRight(name, digits)
	if name == DefaultPool || name == "shared" || stem != name && (stem == "shared-" || stem == "runtime-") {
		return fmt.Errorf("the name %s is kept for a runtime's own workers", quote(name))
	}
	return nil
}

// A division hands out a machine's CPUs to pools.
type division struct {
	machine *Machine
	others  Neighbours
	owners  map[int]string // of the CPUs so far
}

// divide is Make for a request with pools. Those that name their CPUs go first, then the
// other named pools in order, and the default pool gets the rest.
func divide(r Request, m *Machine, others Neighbours) (*Plan, error) {
	d := division{m, others, map[int]string{}}
	pools := append([]Pool{{DefaultPool, r.Threads, r.Bind, r.BindTo}}, r.Pools...)
	plans := make([]*Plan, len(pools))
	var err error
	for i, pool := range pools {
		if plans[i], err = d.placeIfListed(pool); err != nil {
			return nil, &PoolError{pool.Name, err}
		}
	}
	keep := 0 // CPUs for the default pool
	if plans[0] == nil && r.Bind != "none" {
		keep = 1
	}
	named := 0
	for i := 1; i < len(pools); i++ {
		if pools[i].Threads = cmp.Or(pools[i].Threads, 1); plans[i] == nil {
			if plans[i], err = d.place(pools[i], keep); err != nil {
				return nil, &PoolError{pools[i].Name, err}
			}
		}
		named += plans[i].Workers
	}
	if plans[0] == nil {
		if plans[0], err = d.placeDefault(r, named); err != nil {
			return nil, &PoolError{DefaultPool, err}
		}
	}
	all := named + plans[0].Workers
	if all > MaxWorkers {
		return nil, fmt.Errorf("the pools have %d workers in all; the limit is %d", all, MaxWorkers)
	}
	for i, p := range plans {
		p.name, p.machine = pools[i].Name, m
		d.keepOff(p)
		p.Tight = p.tight() || all > cmp.Or(r.Procs, all)
	}
	plans[0].Pools = plans[1:]
	plans[0].warnOfPools(all, r.Procs)
	return plans[0], nil
}

func (p Pool) request() Request { return Request{Threads: p.Threads, Bind: p.Bind, BindTo: p.BindTo} }

// placeIfListed returns no plan for a pool that leaves its CPUs to a policy.
func (d *division) placeIfListed(pool Pool) (*Plan, error) {
	if b, err := parseBind(cmp.Or(pool.Bind, "auto")); err != nil || b.policy != "" {
		return nil, err
	}
	p, err := placeWorkers(pool.request(), d.machine, d.others)
	if err != nil {
		return nil, err
	}
	for _, cpu := range p.cpus() {
		if owner, taken := d.owners[cpu]; taken {
			return nil, fmt.Errorf("CPU %d belongs to pool %s; %s", cpu, owner, d.describeFree())
		}
	}
	d.grant(pool.Name, p)
	return p, nil
}

// place puts a pool on free CPUs, and leaves some of them.
func (d *division) place(pool Pool, keep int) (*Plan, error) {
	rest := d.rest()
	if pool.Bind == "none" || len(rest.CPUs) == 0 {
		rest = d.machine // to count the workers by
	}
	p, err := placeWorkers(pool.request(), rest, d.others)
	if err != nil || pool.Bind == "none" {
		return p, err
	}
	var short error
	if free := len(d.machine.CPUs) - len(d.owners) - keep; free < max(1, len(p.cpus())) {
		short = fmt.Errorf("there are too few CPUs to give it its own; %s", d.describeFree())
		if keep > 0 {
			short = fmt.Errorf("%w, and the default pool needs one", short)
		}
	}
	if cmp.Or(pool.Bind, "auto") != "auto" && short != nil {
		return nil, short
	}
	if why := cmp.Or(holdBack(d.machine, 0, 0), short); cmp.Or(pool.Bind, "auto") == "auto" && why != nil {
		p.Unpinned, p.Masks, p.homes = why, nil, nil
	}
	d.grant(pool.Name, p)
	return p, nil
}

// placeDefault gives the default pool what the named ones have left, of the CPUs and of
// the workers that the process can run at once.
func (d *division) placeDefault(r Request, named int) (*Plan, error) {
	pool, free, why := Pool{DefaultPool, r.Threads, r.Bind, r.BindTo}, len(d.machine.CPUs)-len(d.owners), ""
	if free == 0 && r.Bind != "none" {
		return nil, fmt.Errorf("the named pools leave it none of the allowed CPUs, which are %s; give them fewer, or let it share theirs with --bind=none",
			FormatList(IDs(d.machine.CPUs)))
	}
	if r.Threads == 0 {
		most, quota := count(r, binding{}, d.machine)
		if pool.Threads = most - named; free < pool.Threads && len(d.owners) > 0 {
			pool.Threads = free
		}
		pool.Threads = max(pool.Threads, 1)
		why = fmt.Sprintf("%s, and the named pools have %d of the workers and %d of the CPUs",
			cmp.Or(quota, fmt.Sprint("GOMAXPROCS is ", most)), named, len(d.owners))
	}
	p, err := d.place(pool, 0)
	if err == nil {
		p.Why = why
	}
	return p, err
}

func (d *division) grant(name string, p *Plan) {
	for _, cpu := range p.cpus() {
		d.owners[cpu] = name
	}
}

// rest returns the machine without the CPUs that have an owner. Their siblings count
// as slower than any other core, which they are once the owner works.
func (d *division) rest() *Machine {
	rest, used, slowest := *d.machine, map[int]bool{}, 0
	for _, c := range rest.CPUs {
		used[c.Core], slowest = used[c.Core] || d.owners[c.ID] != "", max(slowest, c.Kind)
	}
	rest.CPUs = slices.DeleteFunc(slices.Clone(rest.CPUs), func(c CPU) bool { return d.owners[c.ID] != "" })
	for i, c := range rest.CPUs {
		if used[c.Core] {
			rest.CPUs[i].Kind += slowest + 1
		}
	}
	return &rest
}

func (d *division) describeFree() string {
	return fmt.Sprintf("of the allowed CPUs, %s, that leaves %s",
		FormatList(IDs(d.machine.CPUs)), cmp.Or(FormatList(IDs(d.rest().CPUs)), "none"))
}

// keepOff confines a pool that has held back to the CPUs that no named pool owns.
func (d *division) keepOff(p *Plan) {
	shared := slices.DeleteFunc(IDs(d.machine.CPUs), func(cpu int) bool { return cmp.Or(d.owners[cpu], DefaultPool) != DefaultPool })
	switch {
	case p.Masks != nil || len(shared) == len(d.machine.CPUs):
	case p.Unpinned == ErrNone || len(shared) == 0: //nolint:errorlint // it is never wrapped
		p.remarks = append(p.remarks, "warning: its workers are unpinned, so they may run on the CPUs of other pools")
	default:
		p.remarks = append(p.remarks, "its workers are only kept off the CPUs of named pools, because "+p.Unpinned.Error())
		p.Masks, p.Unpinned = slices.Repeat([][]int{shared}, p.Workers), nil
	}
}

func (p *Plan) warnOfPools(workers, procs int) {
	if procs > 0 && workers > procs {
		p.remarks = append(p.remarks, fmt.Sprintf(
			"warning: all pools together have %d workers, but Go runs only GOMAXPROCS=%d at once, so one pool can delay another", workers, procs))
	}
	first := map[int]*Plan{} // on each core
	for _, pool := range p.All() {
		for _, home := range pool.homes {
			if other := cmp.Or(first[home.Core], pool); other != pool {
				pool.remarks = append(pool.remarks, fmt.Sprintf("warning: CPU %d shares a core with pool %s", home.ID, other.name))
			} else {
				first[home.Core] = pool
			}
		}
	}
}

// All returns the plan of the default pool, and then those of the named ones.
func (p *Plan) All() []*Plan { return append([]*Plan{p}, p.Pools...) }

// ReportAll is Report for each of All, whose names it shows if there are several.
func (p *Plan) ReportAll(maskOf func(pool, worker int) ([]int, error)) (lines string, remarks []string) {
	var text strings.Builder
	for i, pool := range p.All() {
		own, said := pool.Report(func(worker int) ([]int, error) { return maskOf(i, worker) })
		if len(p.Pools) == 0 {
			return own, slices.Concat(said, pool.remarks)
		}
		for line := range strings.Lines(own) {
			text.WriteString("pool#" + pool.name + "/" + line)
		}
		for _, remark := range slices.Concat(said, pool.remarks) {
			if remark != p.machine.Note {
				remark = "pool " + pool.name + ": " + remark
			}
			if !slices.Contains(remarks, remark) {
				remarks = append(remarks, remark)
			}
		}
	}
	return text.String(), remarks
}
