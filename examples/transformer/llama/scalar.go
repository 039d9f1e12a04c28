package llama

import "math"

// This file is the arithmetic that no kernel does.

// NormScale returns the factor of an RMS norm, given the sum of the squares of n elements.
func NormScale(squares float32, n int) float32 {
	return float32(1 / math.Sqrt(float64(squares)/float64(n)+1e-5))
}

// Turns sets dst to a cosine and a sine for each pair of a head's elements, at a position.
func Turns(dst []float32, position int) {
	angle, ratio := float64(position), math.Pow(10000, -2/float64(len(dst)))
	for i := 0; i < len(dst); i += 2 {
		sin, cos := math.Sincos(angle)
		dst[i], dst[i+1] = float32(cos), float32(sin)
		angle *= ratio
	}
}

// Rotate turns each pair of x's elements, by what Turns has given.
func Rotate(x, turns []float32) {
	for i := 1; i < len(x); i += 2 {
		cos, sin := turns[i-1], turns[i]
		x[i-1], x[i] = x[i-1]*cos-x[i]*sin, x[i-1]*sin+x[i]*cos
	}
}

// Exps sets dst[i] to the exponential of scale·(x[i] − shift), to five digits. Beyond
// e⁻⁸⁰ and e⁸⁰ it gives those. dst may be x. It takes a fraction of the time of [math.Exp].
func Exps(dst, x []float32, scale, shift float32) {
	const rounder = 3 << 22 // adding it leaves the nearest integer in a float32's last bits
	dst = dst[:len(x)]
	for i, v := range x {
		v = scale * (v - shift)
		if v < -80 {
			v = -80
		} else if v > 80 {
			v = 80
		}
		rounded := v*math.Log2E + rounder
		r := v - (rounded-rounder)*math.Ln2 // so the answer is 2 to that integer, times eʳ
		square := r * r
		series := 1 + r + square*(1./2+r*(1./6)+square*(1./24+r*(1./120)))
		dst[i] = math.Float32frombits(math.Float32bits(series) + math.Float32bits(rounded)<<23)
	}
}

// Gate sets each of dst to the SwiGLU of a gate and an input, which alternate in gateUp.
func Gate(dst, gateUp []float32) {
	for i := range dst {
		dst[i] = gateUp[2*i]
	}
	Exps(dst, dst, -1, 0)
	for i, e := range dst {
		dst[i] = gateUp[2*i] * gateUp[2*i+1] / (1 + e)
	}
}
