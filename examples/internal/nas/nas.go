// Package nas is the random number generator of NASA's NAS Parallel Benchmarks.
package nas

const (
	multiplier = 1220703125 // 5¹³
	modulus    = 1 << 46
)

// A Random is the generator's state, which starts as the seed.
type Random uint64

// Next advances the state, and returns a number in (0, 1).
func (r *Random) Next() float64 {
	*r = *r * multiplier % modulus // the modulus divides 2⁶⁴, so overflow is harmless
	return float64(*r) / modulus
}

// Skip advances the state by n draws, in log n steps.
func (r *Random) Skip(n uint64) {
	for power := Random(multiplier); n > 0; n, power = n/2, power*power {
		if n%2 == 1 {
			*r = *r * power % modulus
		}
	}
}
