package exact

import (
	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// This file adds a block of terms in vector registers.
//
// Take a float c = 1.5 × 2⁵² units in its own last place, and a term x of at most 2⁵¹ such units. Then c + x has c's exponent, or is the
// next power of two, so its bits less c's are an integer: x in those units, rounded. The error of that rounding is a float, exactly, and is at most half
// a unit. So it can be added in turn to a c whose exponent is 52 less. Once the unit is the last place of the block's least
// term, no error is left. That splits each term into a few integers, and those of a block add up without overflow.

// block is the most terms that are split at a time. They stay in L1 from the pass that finds their bounds to the one that adds them.
const block = 1024

var loops = asm.For(isa.Chosen)

// addBySplitting adds some of the first terms, and returns how many. That is none if there are too few, if there is no
// assembly, or if the first block has a term that is not finite, is nearly subnormal or huge, or is too far from another.
// Its prologue is where a long sum is preempted.
//
//go:noinline
func (s *sum) addBySplitting(t *terms) int {
	l := &loops.ExactSum
	if t.y != nil {
		l = &loops.ExactDot
	}
	n := min(len(t.x), block) &^ (asm.ExactGrain - 1)
	if n == 0 || l.Bounds == nil {
		return 0
	}
	race.Read(elem.Bytes(t.x[:n]))
	race.Read(elem.Bytes(t.y[:min(n, len(t.y))]))
	x, y := elem.First(t.x), elem.First(t.y)
	greatest, least := l.Bounds(x, y, 8*n)
	high, low := int(greatest>>(fractionBits+1)), int(least>>(fractionBits+1)) // exponents; low passes over zeros
	if low > high {
		return n // all are zero
	}
	// The last part's c must have an exponent of high+2 or more.
	count := 1 + (high+2-low+fractionBits-1)/fractionBits
	// Subnormal errors would be slow, and a host may have set the CPU to flush them.
	if count >= len(l.Split) || low <= fractionBits || low+(count-1)*fractionBits >= topExponent-1 {
		return 0
	}
	var most [asm.MostParts]uint64
	parts := elem.Hidden(most[:count])
	for i := range parts {
		parts[i] = addend(low + i*fractionBits)
	}
	l.Split[count](x, y, 8*n, elem.First(parts))
	for i, total := range parts {
		exponent := low + i*fractionBits
		s.addUnits(int64(total-uint64(n)*addend(exponent)), uint64(exponent))
	}
	if n == block { // so that no length of input can overflow a digit
		s.carry()
	}
	return n
}

// addend returns the bits of the c with this exponent.
func addend(exponent int) uint64 { return uint64(exponent)<<fractionBits | 1<<(fractionBits-1) }
