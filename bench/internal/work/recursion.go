package work

// SkynetFanout is the number of children of a [Skynet] task.
const SkynetFanout = 10

// SkynetLeaves returns the number of leaves that lie depth levels down.
func SkynetLeaves(depth int) uint64 {
	leaves := uint64(1)
	for range depth {
		leaves *= SkynetFanout
	}
	return leaves
}

func wantOfSkynet(depth int) (want Answer, tasks int64) {
	leaves := SkynetLeaves(depth)
	return Answer{Checksum: leaves * (leaves - 1) / 2}, int64((leaves*SkynetFanout - 1) / (SkynetFanout - 1))
}

// SerialFib returns Fibonacci number n by plain recursion.
func SerialFib(n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	return SerialFib(n-1) + SerialFib(n-2)
}

func wantOfFib(n int) (want Answer, forks int64) {
	this, next := uint64(0), uint64(1)
	for range n {
		this, next = next, this+next
	}
	return Answer{Checksum: this}, int64(next) - 1
}

// A Board has a queen in each of its first rows. Each field has a bit for a
// column of the next row.
type Board struct {
	open        uint32 // no queen stands above it
	left, right uint32 // a queen attacks it along a diagonal
}

// NewBoard returns an empty board with up to 31 columns.
func NewBoard(size int) Board { return Board{open: 1<<size - 1} }

// Full reports whether every row has its queen.
func (b Board) Full() bool { return b.open == 0 }

// Free returns a bit for each safe square of the next row.
func (b Board) Free() uint32 { return b.open &^ (b.left | b.right) }

// Place returns the board with a queen on the lowest of the free squares.
func (b Board) Place(free uint32) Board {
	queen := free & -free
	return Board{b.open &^ queen, (b.left | queen) << 1, (b.right | queen) >> 1}
}

// Solve counts, by plain recursion, the ways to fill the board and the placements tried.
func (b Board) Solve() (solutions uint64, placements int64) {
	if b.Full() {
		return 1, 0
	}
	for free := b.Free(); free != 0; free &= free - 1 {
		found, tried := b.Place(free).Solve()
		solutions += found
		placements += tried + 1
	}
	return solutions, placements
}
