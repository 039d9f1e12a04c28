package elem

import "reflect"

// This file tells half-precision types from 16-bit integers, which they are to Go. Their
// libraries give them a Float32 method, and its results for a few bit patterns show the format.

// A Half is a format of half precision, or none.
type Half uint8

// The formats.
const (
	NotHalf  Half = iota
	Float16       // IEEE 754's binary16
	BFloat16      // the upper half of a float32
)

// A Widener may be a number of half precision.
type Widener interface{ Float32() float32 }

// halfSamples are ordinary numbers in both formats, and no fixed-point type agrees on all of them.
var halfSamples = map[uint16][3]float32{
	0x3c00: {Float16: 1, BFloat16: 0x1p-7},
	0x3f80: {Float16: 1.875, BFloat16: 1},
	0x4000: {Float16: 2, BFloat16: 2},
	0x4248: {Float16: 3.140625, BFloat16: 50},
	0x2e66: {Float16: 0x1.998p-4, BFloat16: 0x1.ccp-35},
	0xc120: {Float16: -2.5625, BFloat16: -10},
}

// HalfOf returns the format that the Float32 method of t, or of a pointer to it, shows.
func HalfOf(t reflect.Type) Half {
	if (t.Kind() == reflect.Uint16 || t.Kind() == reflect.Int16) && reflect.PointerTo(t).Implements(reflect.TypeFor[Widener]()) {
		for _, format := range []Half{Float16, BFloat16} {
			if widensAs(t, format) {
				return format
			}
		}
	}
	return NotHalf
}

func widensAs(t reflect.Type, format Half) (agrees bool) {
	defer func() { _ = recover() }() // a method that refuses an ordinary number is not a float's
	for bits, values := range halfSamples {
		v := reflect.New(t)
		v.Elem().Set(reflect.ValueOf(bits).Convert(t))
		if v.Interface().(Widener).Float32() != values[format] {
			return false
		}
	}
	return true
}
