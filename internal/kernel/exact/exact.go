// Package exact sums float64 values without rounding until the end.
//
// A sum is a fixed-point number wide enough for every float64, in digits with room for carries, as
// in Radford Neal's superaccumulators (arXiv:1505.05571). Terms reach it in one of three ways:
//
//   - Vector code splits a block of terms into a few integers, if their magnitudes are close enough: split.go.
//   - Other terms of a long input go into a bin for each sign and exponent: bins.go.
//   - Those of a short one are added one by one.
//
// Ranks then add their sums: totals.go.
package exact

import (
	"math"
	"math/bits"
	"slices"
)

const (
	fractionBits = 52
	fractionMask = 1<<fractionBits - 1
	topExponent  = 0x7ff // of infinities and NaN
	minusZero    = 1 << 63

	digitBits = 32
	digitMask = 1<<digitBits - 1
	// digits covers the 2,098 bits from the least subnormal to the greatest float64, and
	// 64 more for the number of terms. It is rounded up to whole records.
	digits = 69
	// topBits is the most bits, with the sign, that a sum's top digit has once it has carried.
	topBits = 48
)

// Marks record the terms that digits cannot hold.
type marks uint8

const (
	nan marks = 1 << iota
	plusInf
	minusInf
	someTerm     // there was a term
	notMinusZero // there was one other than -0

	notFinite = nan | plusInf | minusInf
)

// A sum is an exact sum. A digit of 1 in the first place is the least subnormal.
type sum struct {
	digits [digits]int64
	// low and top are the first and the last digit that may be other than zero. Most sums use a few.
	low, top int
	marks    marks
}

// reset makes s the sum of no terms. A new sum needs it too.
func (s *sum) reset() {
	for i := s.low; i <= s.top; i++ {
		s.digits[i] = 0
	}
	s.low, s.top, s.marks = digits-1, 0, 0
}

// terms are the values of x or, if y is not nil, their rounded products with those of y.
// They are passed by pointer: Go copies them through memory, which would be a fifth of a short sum.
type terms struct{ x, y []float64 }

func (t *terms) at(i int) float64 {
	if t.y != nil {
		return t.x[i] * t.y[i]
	}
	return t.x[i]
}

// take removes the first n terms, or all if there are fewer, and returns their operands.
func (t *terms) take(n int) (x, y []float64) {
	n = min(n, len(t.x))
	x, t.x = t.x[:n], t.x[n:]
	if t.y != nil {
		y, t.y = t.y[:n], t.y[n:]
	}
	return x, y
}

// add adds the terms, and carries. It overwrites t.
func (s *sum) add(t *terms) {
	for i := 0; i < len(t.x) && s.marks&notMinusZero == 0; i++ {
		if s.marks |= someTerm; math.Float64bits(t.at(i)) != minusZero {
			s.marks |= notMinusZero
		}
	}
	var b *bins
	for len(t.x) > 0 {
		if added := s.addBySplitting(t); added > 0 {
			t.take(added)
			continue
		}
		if b == nil && len(t.x) < binnedFrom {
			for i := range t.x {
				s.addOne(math.Float64bits(t.at(i)))
			}
			break
		}
		if b == nil {
			b = spareBins.Get().(*bins)
		}
		x, y := t.take(binnedRun)
		b.add(s, &terms{x, y})
	}
	if b != nil {
		b.empty(s)
		spareBins.Put(b)
	}
	s.carry()
}

// significand returns a float's fraction with its hidden bit, if it has one.
func significand(v uint64) uint64 {
	hidden := (v&(topExponent<<fractionBits) + topExponent<<fractionBits) >> 63
	return v&fractionMask | hidden<<fractionBits
}

func (s *sum) addOne(v uint64) {
	switch {
	case v<<1 == 0: // a zero would widen the digits in use for nothing
	case v>>fractionBits&topExponent != topExponent:
		s.addScaled(significand(v), v>>fractionBits)
	case v&fractionMask != 0:
		s.marks |= nan
	default:
		s.marks |= plusInf << (v >> 63)
	}
}

// addScaled adds m units in the last place of a float with this sign and exponent.
// It may be called 2³⁰ times between carries.
func (s *sum) addScaled(m, signAndExponent uint64) {
	place := max(signAndExponent&topExponent, 1) - 1
	sign, digit, shift := 1-2*int64(signAndExponent>>11), int(place/digitBits), place%digitBits
	s.digits[digit] += sign * int64(m<<shift&digitMask)
	s.digits[digit+1] += sign * int64(m>>(digitBits-shift)&digitMask)
	s.digits[digit+2] += sign * int64(m>>digitBits>>(digitBits-shift))
	s.low, s.top = min(s.low, digit), max(s.top, digit+2)
}

// addUnits adds a signed number of units in the last place of a float with this exponent.
func (s *sum) addUnits(units int64, exponent uint64) {
	s.addScaled(uint64(max(units, -units)), uint64(units)>>63<<11|exponent)
}

// fits reports whether v is a signed number of so many bits.
func fits(v int64, bits int) bool { return v == v<<(64-bits)>>(64-bits) }

// carry brings every digit below the top one into [0, 2³²). It makes the top one, which has the sign, the lowest that
// fits topBits, or the low one.
func (s *sum) carry() {
	d, top := &s.digits, min(s.low, s.top)
	s.low = top
	for ; top < s.top || !fits(d[top], topBits); top++ {
		d[top+1] += d[top] >> digitBits
		d[top] &= digitMask
	}
	for ; top > s.low && fits(d[top], topBits-digitBits); top-- {
		d[top-1] += d[top] << digitBits
		d[top] = 0
	}
	s.top = top
}

// below returns the two digits that lie so many places and one more below the top one, as one number. The sum has carried.
func (s *sum) below(places int) (pair uint64) {
	if at := s.top - places; at > 0 {
		return uint64(s.digits[at])<<digitBits | uint64(s.digits[at-1])
	} else if at == 0 {
		return uint64(s.digits[0]) << digitBits
	}
	return 0
}

// usesMoreThan reports whether any digit but the top so many is other than zero.
func (s *sum) usesMoreThan(count int) bool {
	return slices.ContainsFunc(s.digits[s.low:max(s.low, s.top+1-count)], func(digit int64) bool { return digit != 0 })
}

// round returns the nearest float64, ties to even, and overwrites s. As in IEEE
// addition, a zero is negative only if every term was.
func (s *sum) round() float64 {
	switch {
	case s.marks&nan != 0 || s.marks&(plusInf|minusInf) == plusInf|minusInf:
		return math.NaN()
	case s.marks&plusInf != 0:
		return math.Inf(1)
	case s.marks&minusInf != 0:
		return math.Inf(-1)
	case s.marks == someTerm:
		return math.Float64frombits(minusZero)
	}
	s.carry()
	sign := 1.0
	if s.digits[s.top] < 0 {
		for i := s.low; i <= s.top; i++ {
			s.digits[i] = -s.digits[i]
		}
		s.carry()
		sign = -1
	}
	// Take the leading 64 bits, with all below folded into the last, and let
	// the conversion round. A subnormal has too few bits to be rounded at all.
	top, next := uint64(s.digits[s.top]), s.below(1)
	drop := bits.Len64(top)
	lead := top<<(64-drop) | next>>drop
	if next<<(64-drop) != 0 || s.usesMoreThan(3) {
		lead |= 1
	}
	return sign * math.Ldexp(float64(lead), (s.top-2)*digitBits+drop-1074)
}
