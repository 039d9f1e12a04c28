package topo

import (
	"math"
	"slices"
)

// Dims returns dims with its zeros filled so that the product is n. The filled
// entries do not increase, and are as even as can be: the first is the smallest
// possible, then the second, and so on. It is MPI_Dims_create.
//
// It fails with [ErrDims] if an entry is negative, if no filling exists, or if n
// is outside [1, 2³¹), the limit that keeps factoring instant.
func Dims(n int, dims ...int) ([]int, error) {
	if n < 1 || n > math.MaxInt32 {
		return nil, fail("Dims", ErrDims, "%d ranks are outside [1, %d]", n, math.MaxInt32)
	}
	rest, zeros := n, 0
	for i, d := range dims {
		switch {
		case d < 0:
			return nil, fail("Dims", ErrDims, "dimension %d has size %d", i, d)
		case d == 0:
			zeros++
		case rest%d != 0:
			return nil, fail("Dims", ErrDims, "%v does not divide %d ranks", dims, n)
		default:
			rest /= d
		}
	}
	factors, ok := factor(rest, zeros, divisors(rest))
	if !ok {
		return nil, fail("Dims", ErrDims, "%v does not make %d ranks; a 0 stands for a size to be chosen", dims, n)
	}
	out := slices.Clone(dims)
	for i := range out {
		if out[i] == 0 {
			out[i], factors = factors[0], factors[1:]
		}
	}
	return out, nil
}

// factor writes n as k non-increasing factors taken from the ascending
// candidates, the smallest possible first.
func factor(n, k int, candidates []int) ([]int, bool) {
	if n == 1 {
		return slices.Repeat([]int{1}, k), true
	}
	for i, d := range candidates {
		// The 0.5 keeps Pow's rounding from ruling out an exact power.
		if n%d != 0 || math.Pow(float64(d), float64(k))+0.5 < float64(n) {
			continue
		}
		if rest, ok := factor(n/d, k-1, candidates[:i+1]); ok {
			return slices.Insert(rest, 0, d), true
		}
	}
	return nil, false
}

func divisors(n int) []int {
	var all []int
	for d := 1; d <= n/d; d++ {
		if n%d == 0 {
			all = append(all, d, n/d)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
