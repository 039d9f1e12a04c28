package exact

import (
	"math"
	"sync"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
)

const (
	// binnedFrom is the length at which bins repay the cost of emptying them.
	binnedFrom = 1000
	// binnedRun is how many terms go into the bins once a block could not be split. The next
	// blocks are probably like it, and to look at each would cost a tenth more.
	binnedRun = 8 * block
)

// bins holds sums of significands, by sign and exponent.
type bins struct {
	sums [1 << 12]uint64
	// excess is what a float's bits have over its significand. Subtracting it
	// takes one instruction, where working the significand out takes seven.
	excess [1 << 12]uint64
	// products holds a block of the terms of a dot product.
	products [block / 2]float64
}

// spareBins holds empty bins.
var spareBins = sync.Pool{New: func() any {
	b := new(bins)
	for bin := range uint64(len(b.excess)) {
		b.excess[bin] = bin<<fractionBits - significand(bin<<fractionBits)
	}
	return b
}}

func (b *bins) add(s *sum, t *terms) {
	if t.y == nil {
		b.addValues(s, t.x)
		return
	}
	for len(t.x) > 0 {
		x, y := t.take(len(b.products))
		products := b.products[:len(x)]
		_ = combine.Into(products, x, y, combine.Prod) // the lengths are equal, and products is ours
		b.addValues(s, products)
	}
}

func (b *bins) addValues(s *sum, x []float64) {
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
		total := sums[v>>fractionBits] + (v - excess[v>>fractionBits])
		if sums[v>>fractionBits] = total; int64(total) < 0 {
			return x[i:]
		}
	}
	return nil
}

func (b *bins) drain(s *sum, bin uint64) {
	if bin&topExponent == topExponent {
		b.sums[bin] = 1 // the value means nothing, but add must see the mark
		return
	}
	s.addScaled(b.sums[bin], bin)
	b.sums[bin] = 0
}

// empty moves what the bins hold to s. None is half full, so the two of an exponent can be subtracted first.
func (b *bins) empty(s *sum) {
	for exponent := range uint64(topExponent) {
		if plus, minus := &b.sums[exponent], &b.sums[exponent|1<<11]; *plus|*minus != 0 {
			s.addUnits(int64(*plus-*minus), exponent)
			*plus, *minus = 0, 0
		}
	}
}

func (s *sum) addSpecials(x []float64) {
	for _, v := range x {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			s.addOne(math.Float64bits(v))
		}
	}
}
