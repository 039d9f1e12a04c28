package steal

import "github.com/lockstep/lockstep/topo"

// This file cuts a loop into shares, a share into units, and units into ranges.
// No product in it is more than n, so none overflows.

// A loop is what the members agree on.
type loop struct {
	members  int
	n, grain int
	// The shares are whole steps. A step is a range, or an index if the grain is 0.
	step, steps int
	// finest is the most units in a share.
	finest int
}

// With a grain of 0, a unit is the least that is worth a steal. A share has at most the
// greater of unitsInAShare and unitsForEachMember × members, and at least half as many if it is long enough.
const (
	// If a tenth of the shares have all the work, a unit is 2 to 4% of a member's time.
	unitsInAShare = 512
	// If one share has all the work, a unit is under 4% of a member's time.
	unitsForEachMember = 64

	_ = uint(mostUnits - unitsForEachMember*MostMembers)
)

func (l *loop) cut(n, grain int) {
	l.n, l.grain = n, grain
	if grain == 0 {
		l.step, l.steps, l.finest = 1, n, max(unitsInAShare, unitsForEachMember*l.members)
	} else {
		l.step, l.steps, l.finest = grain, ceil(n, grain), mostUnits
	}
}

// start returns the first index of a step, or n for the one after the last.
func (l *loop) start(step int) int {
	if step == l.steps {
		return l.n
	}
	return step * l.step
}

// rangeEnd returns the end of the range that starts at lo, in a claim that ends at end.
func (l *loop) rangeEnd(lo, end int) int {
	if l.grain == 0 {
		return end
	}
	return lo + min(l.grain, end-lo)
}

// A share is the indices [lo, hi), in units of which only the last may be short.
// A unit is one step, unless the share has too many for that.
type share struct{ lo, hi, unit, units int }

func (l *loop) share(rank int) share {
	first, end := topo.Block(l.steps, l.members, rank)
	s := share{lo: l.start(first), hi: l.start(end), unit: l.step, units: end - first}
	if s.units > l.finest {
		steps := ceil(s.units, l.finest)
		s.unit, s.units = steps*l.step, ceil(s.units, steps)
	}
	return s
}

// start returns the first index of a unit, or hi for the one after the last.
func (s *share) start(unit int) int {
	if unit == s.units {
		return s.hi
	}
	return s.lo + unit*s.unit
}

// What is claimed cannot be stolen, but each claim costs an atomic operation and a call.
// The limits on a claim were chosen on the counted time of balance_test.go. With them a share that nobody
// steals from takes about 90 claims, or up to 135 if there are 256 members.
const (
	claimsInAShare = 64 // at least, so that none holds much of a heavy tenth
	shortClaim     = 4  // units are allowed however short the share; with 16, uneven work takes up to half as long again
	claimsInAPiece = 8  // at least, so that the members end together
	slowStart      = 8  // a claim is longer than the last by a unit, and by 1/slowStart of the last
)

// nextClaim returns how many of the units left to claim when the grain is 0. Claims start
// at one unit and grow slowly, so thieves have time to come before a heavy piece is tied up.
func (s *share) nextClaim(last, left int) int {
	return max(1, min(last+1+last/slowStart, max(shortClaim, s.units/claimsInAShare), left/claimsInAPiece))
}

// ceil is a / b, rounded up.
func ceil(a, b int) int { return a/b + min(1, a%b) }
