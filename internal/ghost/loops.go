package ghost

import (
	"reflect"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
)

// This file copies and folds by a mapping. Runs go by packages move and kernel, and the rest by loops on the element's own type.

// Loops are those for one element type. [LoopsOf] has them.
type Loops interface {
	copyListed(s *segment, dst, src []byte)
	foldListed(s *segment, dst, src []byte, k *kernel.Kernel)
}

// LoopsOf is the Loops of T. It has no size, so it is put in an interface without allocating.
type LoopsOf[T any] struct{}

func (LoopsOf[T]) copyListed(s *segment, dstBytes, srcBytes []byte) {
	dst, src := elem.Typed[T](dstBytes)[s.to.start:], elem.Typed[T](srcBytes)[s.from.start:]
	switch to, from := s.to.list, s.from.list; {
	case to == nil:
		gather(dst, src, from)
	case from == nil:
		scatter(dst, src, to)
	default:
		for i, at := range from[:len(to)] {
			dst[to[i]] = src[at]
		}
	}
}

// gather and scatter are unrolled, since a loop of one element spends as much on counting as on copying.

func gather[T any](dst, src []T, from []uint32) {
	dst = dst[:len(from)]
	i := 0
	for ; i < len(from)-3; i += 4 {
		dst[i], dst[i+1], dst[i+2], dst[i+3] = src[from[i]], src[from[i+1]], src[from[i+2]], src[from[i+3]]
	}
	for ; i < len(from); i++ {
		dst[i] = src[from[i]]
	}
}

func scatter[T any](dst, src []T, to []uint32) {
	src = src[:len(to)]
	i := 0
	for ; i < len(to)-3; i += 4 {
		dst[to[i]], dst[to[i+1]], dst[to[i+2]], dst[to[i+3]] = src[i], src[i+1], src[i+2], src[i+3]
	}
	for ; i < len(to); i++ {
		dst[to[i]] = src[i]
	}
}

// copy sets each element of dst that m names to its element of src. pushes says that another core will read dst.
func (x *Exchange) copy(m mapping, dst, src []byte, pushes bool) {
	size := x.Type.Size
	for i := 0; i < len(m) && size > 0; i++ {
		s := &m[i]
		if !s.isRun() {
			x.Loops.copyListed(s, dst, src)
			continue
		}
		n := s.n * size
		switch to, from := dst[s.to.start*size:][:n], src[s.from.start*size:][:n]; {
		case n < move.Short && !x.Type.Pointers:
			copy(to, from)
		case pushes:
			move.Copy(x.Type, to, from, x.plan.Box.Row.PushWay(n))
		default:
			move.Copy(x.Type, to, from, x.plan.Box.Row.PullWay(n))
		}
	}
}

// fold folds each element of src that m names into its element of dst, in order.
func (x *Exchange) fold(m mapping, dst, src []byte) {
	size := x.Type.Size
	for i := 0; i < len(m) && size > 0; i++ {
		if s := &m[i]; s.isRun() {
			run := dst[s.to.start*size:][:s.n*size]
			x.Op.Apply(run, run, src[s.from.start*size:][:len(run)])
		} else {
			x.Loops.foldListed(s, dst, src, x.Op)
		}
	}
}

func (LoopsOf[T]) foldListed(s *segment, dstBytes, srcBytes []byte, k *kernel.Kernel) {
	if op := combine.Opcode(k.Code); op == combine.OpSum || op == combine.OpMin || op == combine.OpMax {
		numberLoops[elem.Kind[T]()](s, dstBytes, srcBytes, op)
		return
	}
	dst, src, foldLeft := elem.Typed[T](dstBytes), elem.Typed[T](srcBytes), elem.Cast[func(T, []T) T](k.FoldLeft)
	to, from := s.to, s.from
	for i := range s.n {
		into := &dst[to.at(i)]
		*into = foldLeft(*into, src[from.at(i):][:1])
	}
}

// numberLoops fold a segment by Sum, Min or Max, for each kind of number. A call of the kernel for each element would take several times as long.
var numberLoops = [...]func(s *segment, dst, src []byte, op combine.Opcode){
	reflect.Int: foldReals[int], reflect.Int8: foldReals[int8], reflect.Int16: foldReals[int16], reflect.Int32: foldReals[int32], reflect.Int64: foldReals[int64],
	reflect.Uint: foldReals[uint], reflect.Uint8: foldReals[uint8], reflect.Uint16: foldReals[uint16], reflect.Uint32: foldReals[uint32], reflect.Uint64: foldReals[uint64],
	reflect.Uintptr: foldReals[uintptr], reflect.Float32: foldReals[float32], reflect.Float64: foldReals[float64],
	reflect.Complex64: add[complex64], reflect.Complex128: add[complex128],
}

func foldReals[T combine.Real](s *segment, dstBytes, srcBytes []byte, op combine.Opcode) {
	dst, src, to, from := elem.Typed[T](dstBytes), elem.Typed[T](srcBytes), s.to, s.from
	switch {
	case op == combine.OpSum:
		add[T](s, dstBytes, srcBytes, op)
	case elem.Size[T]() == 1: // Go compares bytes by a branch, and ints without one
		flip := 0 // the complement of a maximum is the minimum of the complements
		if op == combine.OpMax {
			flip = -1
		}
		for i := range s.n {
			into := &dst[to.at(i)]
			*into = T(min(int(*into)^flip, int(src[from.at(i)])^flip) ^ flip)
		}
	case op == combine.OpMin:
		for i := range s.n {
			into := &dst[to.at(i)]
			*into = min(*into, src[from.at(i)])
		}
	default:
		for i := range s.n {
			into := &dst[to.at(i)]
			*into = max(*into, src[from.at(i)])
		}
	}
}

func add[T combine.Number](s *segment, dstBytes, srcBytes []byte, _ combine.Opcode) {
	dst, src := elem.Typed[T](dstBytes)[s.to.start:], elem.Typed[T](srcBytes)[s.from.start:]
	switch to, from := s.to.list, s.from.list; {
	case to == nil:
		for i, at := range from {
			dst[i] += src[at]
		}
	case from == nil:
		for i, v := range src[:len(to)] {
			dst[to[i]] += v
		}
	default:
		for i, at := range from[:len(to)] {
			dst[to[i]] += src[at]
		}
	}
}
