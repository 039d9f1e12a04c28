// Package exact sums float64 values without rounding until the end.
//
// It follows the two-level idea of Radford Neal's superaccumulators
// (arXiv:1505.05571). A [Sum] is a fixed-point number wide enough for every
// float64, in digits with room for carries. Long inputs first go into one bin
// for each sign and exponent, which takes a single integer addition.
package exact

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/elem"
)

const (
	fractionBits = 52
	fractionMask = 1<<fractionBits - 1
	topExponent  = 0x7ff // of infinities and NaN
	minusZero    = 1 << 63

	digitBits = 32
	digitMask = 1<<digitBits - 1
	// digits covers the 2,098 bits from the least subnormal to the greatest
	// float64, and 64 more for the number of terms.
	digits = 68
)

// After the digits, a Sum has marks for what digits cannot hold. Each is positive if there was such
// a term. others marks any term but -0, and minusZeros counts only while others is zero.
const (
	nans = digits + iota
	plusInfs
	minusInfs
	minusZeros
	others
	words
)

// A Sum is an exact sum. Adding two as vectors of integers adds their values,
// and up to 2³⁰ may be added in that way.
type Sum [words]int64

// binnedFrom is the length at which bins repay the cost of emptying them.
const binnedFrom = 1000

// Add adds every x.
func (s *Sum) Add(x []float64) {
	s.AddBlocks(len(x), len(x), func(lo, hi int) []float64 { return x[lo:hi] })
}

// AddBlocks adds n values, which get supplies at most size at a time.
func (s *Sum) AddBlocks(n, size int, get func(lo, hi int) []float64) {
	var b *bins
	if n >= binnedFrom {
		b = spareBins.Get().(*bins)
	}
	for lo := 0; lo < n; lo += size {
		x := get(lo, min(lo+size, n))
		if s[others] == 0 && slices.ContainsFunc(x, func(v float64) bool { return math.Float64bits(v) != minusZero }) {
			s[others] = 1
		}
		if b != nil {
			b.add(s, x)
			continue
		}
		for _, v := range x {
			s.addOne(math.Float64bits(v))
		}
	}
	if b != nil {
		b.empty(s)
		spareBins.Put(b)
	}
	if n > 0 && s[others] == 0 {
		s[minusZeros] = 1
	}
	s.carry()
}

// significand returns a float's fraction with its hidden bit, if it has one.
func significand(v uint64) uint64 {
	hidden := (v&(topExponent<<fractionBits) + topExponent<<fractionBits) >> 63
	return v&fractionMask | hidden<<fractionBits
}

func (s *Sum) addOne(v uint64) {
	switch {
	case v>>fractionBits&topExponent != topExponent:
		s.addScaled(significand(v), v>>fractionBits)
	case v&fractionMask != 0:
		s[nans] = 1
	default:
		s[plusInfs+v>>63] = 1
	}
}

// addScaled adds m units in the last place of a float with this sign and exponent.
func (s *Sum) addScaled(m, signAndExponent uint64) {
	place := max(signAndExponent&topExponent, 1) - 1
	sign, digit, shift := 1-2*int64(signAndExponent>>11), place/digitBits, place%digitBits
	s[digit] += sign * int64(m<<shift&digitMask)
	s[digit+1] += sign * int64(m>>(digitBits-shift)&digitMask)
	s[digit+2] += sign * int64(m>>digitBits>>(digitBits-shift))
}

// carry brings every digit but the last, which has the sign, into [0, 2³²).
func (s *Sum) carry() {
	for i := range digits - 1 {
		s[i+1] += s[i] >> digitBits
		s[i] &= digitMask
	}
}

// bins holds sums of significands, by sign and exponent.
type bins struct {
	sums [1 << 12]uint64
	// excess is what a float's bits have over its significand. Subtracting it
	// takes one instruction, where working the significand out takes seven.
	excess [1 << 12]uint64
}

// spareBins holds empty bins.
var spareBins = sync.Pool{New: func() any {
	b := new(bins)
	for bin := range uint64(len(b.excess)) {
		b.excess[bin] = bin<<fractionBits - significand(bin<<fractionBits)
	}
	return b
}}

func (b *bins) add(s *Sum, x []float64) {
	for rest := b.fill(elem.Typed[uint64](elem.Bytes(x))); len(rest) > 0; rest = b.fill(rest[1:]) {
		b.drain(s, rest[0]>>fractionBits)
		s.carry()
	}
	if b.sums[topExponent]|b.sums[topExponent|1<<11] != 0 {
		s.addSpecials(x)
		b.sums[topExponent], b.sums[topExponent|1<<11] = 0, 0
	}
}

// fill adds values until one leaves its bin half full, which takes at least
// 1,024 of them, and returns the rest of x from that value.
//
//go:noinline
func (b *bins) fill(x []uint64) []uint64 {
	sums, excess := &b.sums, &b.excess
	for i, v := range x {
		sum := sums[v>>fractionBits] + (v - excess[v>>fractionBits])
		if sums[v>>fractionBits] = sum; int64(sum) < 0 {
			return x[i:]
		}
	}
	return nil
}

func (b *bins) drain(s *Sum, bin uint64) {
	if bin&topExponent == topExponent {
		b.sums[bin] = 1 // the value means nothing, but add must see the mark
		return
	}
	s.addScaled(b.sums[bin], bin)
	b.sums[bin] = 0
}

func (b *bins) empty(s *Sum) {
	for bin := range b.sums {
		if b.sums[bin] != 0 {
			b.drain(s, uint64(bin))
		}
	}
}

func (s *Sum) addSpecials(x []float64) {
	for _, v := range x {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			s.addOne(math.Float64bits(v))
		}
	}
}

// Round returns the nearest float64, ties to even, and overwrites s. As in IEEE
// addition, a zero is negative only if every term was.
func (s *Sum) Round() float64 {
	switch {
	case s[nans] > 0 || s[plusInfs] > 0 && s[minusInfs] > 0:
		return math.NaN()
	case s[plusInfs] > 0:
		return math.Inf(1)
	case s[minusInfs] > 0:
		return math.Inf(-1)
	case s[others] == 0 && s[minusZeros] > 0:
		return math.Float64frombits(minusZero)
	}
	s.carry()
	sign := 1.0
	if s[digits-1] < 0 {
		for i := range digits {
			s[i] = -s[i]
		}
		s.carry()
		sign = -1
	}
	top := digits - 1
	for top > 2 && s[top] == 0 {
		top--
	}
	// Take the leading 64 bits, with all below folded into the last, and let
	// the conversion round. A subnormal has too few bits to be rounded at all.
	drop := bits.Len64(uint64(s[top]))
	low := uint64(s[top-1])<<digitBits | uint64(s[top-2])
	lead := uint64(s[top])<<(64-drop) | low>>drop
	if low<<(64-drop) != 0 || slices.ContainsFunc(s[:top-2], func(digit int64) bool { return digit != 0 }) {
		lead |= 1
	}
	return sign * math.Ldexp(float64(lead), (top-2)*digitBits+drop-1074)
}
