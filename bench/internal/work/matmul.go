package work

// leafSide is the longest side of a product that is not split further.
const leafSide = 64

// A Product is a block of the work of adding a×b to c, for square matrices of the job's Size.
type Product struct {
	*matrices
	rows, columns, inner span
}

// The entries are small whole numbers, so the result is exact in any order of adding.
type matrices struct {
	side    int
	a, b, c []float64
}

type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

func (s span) halves() (span, span) {
	middle := s.lo + s.len()/2
	return span{s.lo, middle}, span{middle, s.hi}
}

// An Order says how the halves of a [Product] may run.
type Order int

// The orders.
const (
	Done     Order = iota // there are no halves
	Together              // they write different entries
	InTurn                // they write the same entries
)

// Multiplying returns a run of a recursive matrix product.
func Multiplying(multiply func(Product) error) Run {
	return func(job Job, m *Meter) (Answer, error) {
		all := span{0, job.Size}
		p := Product{newMatrices(job.Size), all, all, all}
		err := m.Time(func() error { return multiply(p) })
		var sum uint64
		for i, x := range p.c {
			sum += scramble(i/p.side) * uint64(x) * scramble(p.side+i%p.side)
		}
		return Answer{Checksum: sum}, err
	}
}

func newMatrices(side int) *matrices {
	n := side * side
	m := &matrices{side, make([]float64, n), make([]float64, n), make([]float64, n)}
	for i := range n {
		m.a[i], m.b[i], m.c[i] = float64(scramble(i)>>60), float64(scramble(n+i)>>60), 0
	}
	return m
}

// wantOfMatmul needs no product: the checksum is u·(a×b)·v for two fixed vectors, which is (u·a)·(b·v).
func wantOfMatmul(side int) Answer {
	m := newMatrices(side)
	var sum uint64
	for k := range side {
		var ua, bv uint64
		for i := range side {
			ua += scramble(i) * uint64(m.a[i*side+k])
			bv += uint64(m.b[k*side+i]) * scramble(side+i)
		}
		sum += ua * bv
	}
	return Answer{Checksum: sum}
}

// Step does a small product, or splits a large one across its longest side.
func (p Product) Step() (first, second Product, order Order) {
	first, second = p, p
	switch longest := max(p.rows.len(), p.columns.len(), p.inner.len()); {
	case longest <= leafSide:
		p.multiply()
		return first, second, Done
	case longest == p.rows.len():
		first.rows, second.rows = p.rows.halves()
	case longest == p.columns.len():
		first.columns, second.columns = p.columns.halves()
	default:
		first.inner, second.inner = p.inner.halves()
		return first, second, InTurn
	}
	return first, second, Together
}

func (p Product) multiply() {
	for i := p.rows.lo; i < p.rows.hi; i++ {
		c := p.c[i*p.side:][p.columns.lo:p.columns.hi]
		for k := p.inner.lo; k < p.inner.hi; k++ {
			a, b := p.a[i*p.side+k], p.b[k*p.side+p.columns.lo:][:len(c)]
			for j := range c {
				c[j] += a * b[j]
			}
		}
	}
}
