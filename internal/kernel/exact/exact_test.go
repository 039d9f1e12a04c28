package exact

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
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

// check holds s to want in every bit, and not only in those that rounding keeps.
func check(t *testing.T, s Sum, want *big.Int) {
	t.Helper()
	got := new(big.Int)
	for _, digit := range slices.Backward(s[:digits]) {
		got.Lsh(got, digitBits).Add(got, big.NewInt(digit))
	}
	if got.Cmp(want) != 0 {
		t.Fatalf("the digits hold %#x, want %#x", got, want)
	}
	f := new(big.Float).SetInt(want)
	nearest, _ := f.SetMantExp(f, -1074).Float64()
	if rounded := s.Round(); math.Float64bits(rounded) != math.Float64bits(nearest) {
		t.Fatalf("rounded to %x, want %x", rounded, nearest)
	}
}

func sumOf(x ...float64) (s Sum) {
	s.Add(x)
	return s
}

// merged adds sums as vectors, as a reduction does.
func merged(sums ...Sum) (total Sum) {
	for _, s := range sums {
		for i, word := range s {
			total[i] += word
		}
	}
	return total
}

// draws returns n finite values of any sign and exponent.
func draws(seed uint64, n int) []float64 {
	r, x := rand.New(rand.NewPCG(seed, 0)), make([]float64, n)
	for i := range x {
		x[i] = math.Float64frombits(r.Uint64()&^(topExponent<<fractionBits) | r.Uint64N(topExponent)<<fractionBits)
	}
	return x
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

func TestBlocksOfAnySizeGiveOneSum(t *testing.T) {
	for _, n := range []int{0, 1, binnedFrom - 1, binnedFrom, 5000} {
		x := draws(uint64(n), n)
		want := units(x...)
		for _, size := range []int{1, 7, binnedFrom, n + 1} {
			var s Sum
			next, buffer := 0, make([]float64, size)
			s.AddBlocks(n, size, func(lo, hi int) []float64 {
				if lo != next || hi <= lo || hi > min(lo+size, n) {
					t.Fatalf("asked for [%d, %d) after %d of %d values, in blocks of %d", lo, hi, next, n, size)
				}
				next = hi
				return buffer[:copy(buffer, x[lo:hi])] // each block overwrites the last
			})
			check(t, s, want)
		}
	}
}

func TestSumsAddAsVectors(t *testing.T) {
	x := draws(1, 3000)
	check(t, merged(sumOf(x[:5]...), sumOf(), sumOf(x[5:2000]...), sumOf(x[2000:]...)), units(x...))
	again := sumOf(x[:1500]...)
	again.Add(x[1500:])
	check(t, again, units(x...))
}

func TestTwoToTheThirtySumsDoNotOverflow(t *testing.T) {
	for _, x := range [][]float64{
		{-math.SmallestNonzeroFloat64}, // every digit is full
		slices.Repeat([]float64{math.MaxFloat64}, binnedFrom-1),
		slices.Repeat([]float64{2 - 0x1p-52}, binnedFrom-1),
		draws(2, 3000),
	} {
		s, want := sumOf(x...), units(x...)
		for range 30 {
			s = merged(s, s)
		}
		check(t, s, want.Lsh(want, 30))
	}
}

// The machine's own addition is the oracle, since no pair of these rounds twice.
func TestSpecialValuesMergeAsIEEEAdds(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	values := []float64{0, negativeZero, 1, -1, math.Inf(1), math.Inf(-1), math.NaN()}
	padding := slices.Repeat([]float64{negativeZero}, binnedFrom)
	for _, a := range values {
		for _, b := range values {
			binned := sumOf(append(slices.Clone(padding), a)...)
			for i, s := range []Sum{sumOf(a, b), merged(sumOf(a), sumOf(), sumOf(b)), merged(binned, sumOf(b))} {
				if got := s.Round(); math.Float64bits(got) != math.Float64bits(a+b) && (!math.IsNaN(got) || !math.IsNaN(a+b)) {
					t.Errorf("way %d: %v + %v is %v", i, a, b, got)
				}
			}
		}
	}
}
