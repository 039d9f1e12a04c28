package exact

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/testkit/guard"
	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// units returns the sum of x as a multiple of the least subnormal.
func units(x ...float64) *big.Int {
	sum := new(big.Int)
	for _, v := range x {
		f := big.NewFloat(v)
		term, _ := f.SetMantExp(f, 1074).Int(nil)
		sum.Add(sum, term)
	}
	return sum
}

// nearest rounds so many least subnormals.
func nearest(units *big.Int) float64 {
	f := new(big.Float).SetInt(units)
	rounded, _ := f.SetMantExp(f, -1074).Float64()
	return rounded
}

// check holds s to want in every bit, and not only in those that rounding keeps.
func check(t *testing.T, s sum, want *big.Int) {
	t.Helper()
	got := new(big.Int)
	for _, digit := range slices.Backward(s.digits[:]) {
		got.Lsh(got, digitBits).Add(got, big.NewInt(digit))
	}
	if got.Cmp(want) != 0 {
		t.Fatalf("the digits hold %#x, want %#x", got, want)
	}
	if rounded := s.round(); math.Float64bits(rounded) != math.Float64bits(nearest(want)) {
		t.Fatalf("rounded to %x, want %x", rounded, nearest(want))
	}
}

func newSum() (s sum) {
	s.reset()
	return s
}

func sumOf(x ...float64) sum {
	s := newSum()
	s.add(&terms{x: x})
	return s
}

// eachISA runs f once on every instruction set that this CPU has.
func eachISA(t *testing.T, f func(t *testing.T)) {
	defer func(saved asm.Level) { loops = saved }(loops)
	for _, set := range isa.Usable() {
		loops = asm.For(set)
		t.Run(set, f)
	}
}

func TestEveryExponentLandsInItsDigits(t *testing.T) {
	for exponent := range uint64(topExponent) {
		for _, rest := range []uint64{1, fractionMask, minusZero | 1, minusZero | fractionMask} {
			v := math.Float64frombits(exponent<<fractionBits | rest)
			check(t, sumOf(v), units(v))
		}
	}
}

func TestTiesRoundToEvenAtEveryExponent(t *testing.T) {
	const tiny = math.SmallestNonzeroFloat64
	for exponent := -1021; exponent <= 1023; exponent++ {
		sign := float64(1 - exponent&2)
		half := math.Ldexp(sign, exponent-53) // of a unit in the last place
		for _, fraction := range []float64{1, 1 + 0x1p-52, 2 - 0x1p-52} {
			for _, nudge := range []float64{0, tiny, -tiny, half * 0x1p-12} {
				x := []float64{math.Ldexp(sign*fraction, exponent), half, nudge}
				check(t, sumOf(x...), units(x...))
			}
		}
	}
}

func TestBinsThatFillLoseNothing(t *testing.T) {
	const n = 5000 // enough to overflow a bin twice
	for _, v := range []float64{2 - 0x1p-52, -math.MaxFloat64, 0x1p-1022 - math.SmallestNonzeroFloat64, -0x1p-1022} {
		check(t, sumOf(slices.Repeat([]float64{v}, n)...), new(big.Int).Mul(units(v), big.NewInt(n)))
	}
}

// spread returns n values whose exponents are from low to high, and include both if there is room.
func spread(r *rand.Rand, n, low, high int) []float64 {
	x := make([]float64, n)
	for i, at := range r.Perm(n) {
		exponent := []int{low, high, low + r.IntN(high-low+1)}[min(i, 2)]
		fraction := []uint64{0, 1, fractionMask, r.Uint64() & fractionMask}[r.IntN(4)]
		x[at] = math.Float64frombits(r.Uint64()&minusZero | uint64(exponent)<<fractionBits | fraction)
	}
	return x
}

// checkBothWays checks the sum of x, and a dot product whose terms are x. Both end at a guard page.
func checkBothWays(t *testing.T, pages [2][]byte, x []float64) {
	t.Helper()
	var ends [2][]float64
	for i, page := range pages {
		ends[i] = elem.Typed[float64](page[len(page)-8*len(x):])
	}
	want := units(x...)
	copy(ends[0], x)
	check(t, sumOf(ends[0]...), want)
	for i, v := range x {
		ends[1][i] = float64(1 - i&2)
		ends[0][i] = v * ends[1][i]
	}
	s := newSum()
	s.add(&terms{ends[0], ends[1]})
	check(t, s, want)
}

func guarded(t *testing.T, n int) [2][]byte {
	return [2][]byte{guard.Pages(t, 8*n), guard.Pages(t, 8*n)}
}

func TestEveryLengthAndSpreadIsExact(t *testing.T) {
	pages := guarded(t, 100)
	eachISA(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 0))
		for width := range 320 { // past what the most parts can hold
			for _, low := range []int{0, 50 + width%6, 1000, topExponent - 1 - width - width%60} {
				checkBothWays(t, pages, spread(r, 8+(width+low)%50, low, low+width))
			}
		}
		for n := range 100 {
			checkBothWays(t, pages, spread(r, n, 1000, 1030))
		}
	})
}

// The greatest terms that each number of parts may take fill a block, and a last bit must survive beside them.
func TestFullBlocksDoNotOverflow(t *testing.T) {
	pages := guarded(t, block)
	eachISA(t, func(t *testing.T) {
		for parts := 1; parts <= asm.MostParts; parts++ {
			for width := parts*fractionBits - 4; width <= parts*fractionBits; width++ {
				x := slices.Repeat([]float64{math.Ldexp(float64(1-width&2)*(2-0x1p-52), width)}, block)
				x[width] = 1 + 0x1p-52
				checkBothWays(t, pages, x)
			}
		}
	})
}

func TestMagnitudesMayJumpAndCancel(t *testing.T) {
	pages := guarded(t, 40*block)
	eachISA(t, func(t *testing.T) {
		for seed := range uint64(6) {
			r := rand.New(rand.NewPCG(seed, 2))
			var x []float64
			for len(x) < 10*block {
				low, n := r.IntN(topExponent-200), []int{block, 2 * block, 1 + r.IntN(2*block)}[seed%3]
				if x = append(x, spread(r, n, low, low+r.IntN(200))...); r.IntN(3) == 0 {
					x = append(x, make([]float64, block)...)
				}
			}
			if seed >= 3 {
				for _, v := range x[1:] {
					x = append(x, -v)
				}
			}
			checkBothWays(t, pages, x)
		}
	})
}

func TestCloseMagnitudesAreSplitAndOthersAreNot(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		if loops.Vector == 0 {
			t.Skip("needs assembly")
		}
		r := rand.New(rand.NewPCG(3, 0))
		for width, want := range map[int]int{0: block, 110: block, 400: 0} {
			x := append(make([]float64, 5), spread(r, block-5, 900, 900+width)...)
			if s := newSum(); s.addBySplitting(&terms{x: x}) != want {
				t.Errorf("of terms over %d binades, it did not take %d", width, want)
			}
		}
	})
}

// totals runs Totals on so many ranks, with a reduction from left to right. It returns the lengths that were reduced.
func totals(dst []float64, shares [][][]float64) (reduced []int) {
	var done sync.WaitGroup
	up, down := make([]chan []int64, len(shares)), make([]chan []int64, len(shares))
	for rank := range shares {
		up[rank], down[rank] = make(chan []int64), make(chan []int64)
	}
	for rank, xs := range shares[1:] {
		done.Go(func() {
			Totals(make([]float64, len(dst)), xs, nil, make([]int64, Scratch(len(dst))), func(words []int64, _ *kernel.Kernel) {
				up[rank+1] <- words
				copy(words, <-down[rank+1])
			})
		})
	}
	Totals(dst, shares[0], nil, make([]int64, Scratch(len(dst))), func(words []int64, op *kernel.Kernel) {
		reduced = append(reduced, len(words))
		for _, from := range up[1:] {
			op.Apply(elem.Bytes(words), elem.Bytes(words), elem.Bytes(<-from))
		}
		for _, to := range down[1:] {
			to <- slices.Clone(words)
		}
	})
	done.Wait()
	return reduced
}

func TestRanksAddShortAndWideSumsAlike(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 0))
	for _, count := range []int{0, 1, 23, batch + 50} {
		shares, all := make([][][]float64, 3), make([][]float64, count)
		for i := range all {
			low, width := []int{0, 40, r.IntN(1700)}[i%3], r.IntN(300)
			for rank := range shares {
				x := spread(r, r.IntN(4), low, low+r.IntN(width+1))
				if rank == 2 && i%2 == 0 && len(all[i]) > 1 { // the digits that decide the rounding come to the top
					x = append(x, -slices.MaxFunc(all[i], func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) }))
				}
				shares[rank], all[i] = append(shares[rank], x), append(all[i], x...)
			}
		}
		dst := make([]float64, count)
		totals(dst, shares)
		for i, got := range dst {
			if want := nearest(units(all[i]...)); got != want {
				t.Fatalf("sum %d of %d, of %x, is %x, want %x", i, count, all[i], got, want)
			}
		}
	}
}

func TestOnlyWideSumsSendAllTheirDigits(t *testing.T) {
	for _, c := range []struct {
		mine, theirs [][]float64
		want         []int
	}{
		{[][]float64{{0.1, 1e9}, {-1e-300}}, [][]float64{{-1e-9, 0}, {3e-310}}, []int{6}},
		{[][]float64{{1}, {1e300}, {1, 1e-300}}, [][]float64{{2}, {1}, {}}, []int{9, 2 * digits}},
		{[][]float64{{1, 1e300}}, [][]float64{{math.Inf(1)}}, []int{3}},
	} {
		if got := totals(make([]float64, len(c.mine)), [][][]float64{c.mine, c.theirs}); !slices.Equal(got, c.want) {
			t.Errorf("%v and %v took reductions of %v words, want %v", c.mine, c.theirs, got, c.want)
		}
	}
}

func TestTwoToTheThirtySumsDoNotOverflow(t *testing.T) {
	for _, x := range [][]float64{{-math.SmallestNonzeroFloat64}, slices.Repeat([]float64{2 - 0x1p-52}, 999), {0x1p900, -0x1p-900}, {-0x1.fffp900, 1}} {
		var got [1]float64
		Totals(got[:], [][]float64{x}, nil, make([]int64, Scratch(1)), func(words []int64, op *kernel.Kernel) {
			for range 30 {
				op.Apply(elem.Bytes(words), elem.Bytes(words), elem.Bytes(words))
			}
		})
		if want := nearest(new(big.Int).Lsh(units(x...), 30)); got[0] != want {
			t.Errorf("from %x: got %x, want %x", x[0], got[0], want)
		}
	}
}

// The machine's own addition is the oracle, since no pair of these rounds twice.
func TestSpecialValuesMergeAsIEEEAdds(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	values := []float64{0, negativeZero, 1, -1, math.Inf(1), math.Inf(-1), math.NaN()}
	eachISA(t, func(t *testing.T) {
		for _, a := range values {
			for _, b := range values {
				for _, padding := range []int{0, 15, 2 * binnedFrom} {
					padded := slices.Insert(slices.Repeat([]float64{negativeZero}, padding), padding/3, a)
					for i, shares := range [][][][]float64{{{append(padded, b)}}, {{padded}, {nil}, {{b}}}} {
						var got [1]float64
						if totals(got[:], shares); math.Float64bits(got[0]) != math.Float64bits(a+b) && (!math.IsNaN(got[0]) || !math.IsNaN(a+b)) {
							t.Errorf("way %d, among %d zeros: %v + %v is %v", i, padding, a, b, got[0])
						}
					}
				}
			}
		}
	})
}
