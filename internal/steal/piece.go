package steal

// A piece is the units [lo, hi) of one member's share. That member is its origin.
type piece uint64

const (
	unitBits = 24
	// mostUnits is the most that a share is cut into.
	mostUnits = 1<<unitBits - 1
	// MostMembers is how many origins a piece can tell apart.
	MostMembers = 1 << (64 - 2*unitBits)
)

func newPiece(origin, lo, hi int) piece {
	return piece(origin)<<(2*unitBits) | piece(hi)<<unitBits | piece(lo)
}

func (p piece) origin() int { return int(p >> (2 * unitBits)) }
func (p piece) hi() int     { return int(p >> unitBits & mostUnits) }
func (p piece) lo() int     { return int(p & mostUnits) }
func (p piece) len() int    { return p.hi() - p.lo() }

func (p piece) withoutFirst(units int) piece { return p + piece(units) }

// halves gives an odd unit to the back, so that a thief can take a member's last.
func (p piece) halves() (front, back piece) {
	mid := p.lo() + p.len()/2
	return newPiece(p.origin(), p.lo(), mid), newPiece(p.origin(), mid, p.hi())
}
