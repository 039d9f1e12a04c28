package exact

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// This file adds the ranks' sums. Nearly every sum uses five digits or fewer, so they are first reduced in a short form, which
// travels in a rendezvous's own cache line. Those that prove too wide for it, on any rank or on the way, are then reduced in full.

// A short is the top five digits of a sum: two pairs, and a word with the top digit, its place and the marks.
// It is also the record of both reductions, so that one call's steps are alike.
type short [3]int64

// tooWide marks a short whose digits mean nothing.
const tooWide marks = 1 << 7

func (r *short) marks() marks { return marks(r[2]) }

// shorten sets r to the short form of a sum that has carried.
func (s *sum) shorten(r *short) {
	if s.usesMoreThan(5) {
		*r = short{2: int64(s.marks | tooWide)}
		return
	}
	r[0], r[1] = int64(s.below(3)), int64(s.below(1))
	r[2] = s.digits[s.top]<<(64-topBits) | int64(s.top)<<8 | int64(s.marks)
}

func (s *sum) addShort(r *short) {
	s.marks |= r.marks()
	top, topDigit := int(uint8(r[2]>>8)), r[2]>>(64-topBits)
	if r[0]|r[1]|topDigit == 0 {
		return
	}
	low := max(0, top-4)
	for i, digit := range [...]int64{topDigit, int64(uint64(r[1]) >> digitBits), r[1] & digitMask, int64(uint64(r[0]) >> digitBits), r[0] & digitMask} {
		s.digits[max(low, top-i)] += digit // any below the first place are zero
	}
	s.low, s.top = min(s.low, low), max(s.top, top)
}

// The operators of the two reductions, on int64s.
var (
	addShorts = &kernel.Kernel{Name: "exact sums", Width: len(short{}), Plain: func(dst, a, b []byte) {
		out, x, y := elem.Typed[short](dst), elem.Typed[short](a), elem.Typed[short](b)
		var s sum
		for i := range out {
			s.reset()
			s.addShort(&x[i])
			s.addShort(&y[i])
			s.carry()
			s.shorten(&out[i])
		}
	}}
	addDigits = &kernel.Kernel{Name: "exact sums", Width: len(short{}), Plain: func(dst, a, b []byte) {
		out, x, y := elem.Typed[int64](dst), elem.Typed[int64](a), elem.Typed[int64](b)
		for i := range out {
			out[i] = x[i] + y[i]
		}
	}}
)

// batch is the most sums that are reduced at a time. It bounds the scratch.
const batch = 1024

// Scratch returns how many int64s [Totals] needs for so many sums.
func Scratch(sums int) int { return min(sums, batch)*(len(short{})+digits) + sums }

// An Allreduce reduces words over the ranks, in place.
type Allreduce func(words []int64, op *kernel.Kernel)

// Totals sets dst[i] to the true sum over all ranks of the values of xs[i], rounded once. If ys is not nil, the terms are
// their rounded products with those of ys[i]. It writes dst last, so that may overlap them.
func Totals(dst []float64, xs, ys [][]float64, scratch []int64, allreduce Allreduce) {
	results := elem.Typed[float64](elem.Bytes(scratch[len(scratch)-len(dst):]))
	var s sum
	for first := 0; first == 0 || first < len(dst); first += batch { // even with no sums, the ranks must meet
		n := min(batch, len(dst)-first)
		shortWords, fullWords := scratch[:n*len(short{})], scratch[n*len(short{}):]
		shorts, full := elem.Typed[short](elem.Bytes(shortWords)), elem.Typed[[digits]int64](elem.Bytes(fullWords))
		for i := range shorts {
			s.reset()
			t := terms{x: xs[first+i]}
			if ys != nil {
				t.y = ys[first+i]
			}
			s.add(&t)
			s.shorten(&shorts[i])
			full[i] = s.digits
			// With no digit over 32 bits, 2³⁰ sums can be added digit by digit.
			full[i][s.top], full[i][s.top+1] = s.digits[s.top]&digitMask, s.digits[s.top]>>digitBits
		}
		allreduce(shortWords, addShorts)
		wide := 0
		for i := range shorts {
			if shorts[i].needsAllDigits() {
				full[wide] = full[i]
				wide++
			}
		}
		if wide > 0 { // every rank has the same shorts, and so agrees
			allreduce(fullWords[:wide*digits], addDigits)
		}
		for i := range shorts {
			s.reset()
			s.addShort(&shorts[i])
			if shorts[i].needsAllDigits() {
				s.digits, s.low, s.top = full[0], 0, digits-1
				full = full[1:]
			}
			results[first+i] = s.round()
		}
	}
	copy(dst, results)
}

func (r *short) needsAllDigits() bool { return r.marks()&(tooWide|notFinite) == tooWide }
