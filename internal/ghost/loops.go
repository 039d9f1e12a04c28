package ghost

import (
	"reflect"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file copies and folds by a mapping. Runs go by packages move and kernel, and the rest by loops on the element's own type.

// Loops are those for one element type. [LoopsOf] has them.
type Loops interface {
	copyListed(s *segment, dst, src []byte)
	kind() reflect.Kind
}

// LoopsOf is the Loops of T. It has no size, so it is put in an interface without allocating.
type LoopsOf[T any] struct{}

func (LoopsOf[T]) kind() reflect.Kind { return reflect.Kind(elem.Kind[T]()) }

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
func (c *Call) copy(m mapping, dst, src []byte, row *tuning.Row, pushes bool) {
	size := c.Type.Size
	for i := 0; i < len(m) && size > 0; i++ {
		s := &m[i]
		if !s.isRun() {
			c.Loops.copyListed(s, dst, src)
			continue
		}
		n := s.n * size
		way := row.PullWay(n)
		if pushes {
			way = row.PushWay(n)
		}
		move.Copy(c.Type, dst[s.to.start*size:][:n], src[s.from.start*size:][:n], way)
	}
}

// fold folds each element of src that m names into its element of dst, in order.
func (c *Call) fold(m mapping, dst, src []byte) {
	size := c.Type.Size
	for i := 0; i < len(m) && size > 0; i++ {
		switch s := &m[i]; {
		case s.isRun():
			run := dst[s.to.start*size:][:s.n*size]
			c.Op.Apply(run, run, src[s.from.start*size:][:len(run)])
		case !foldNumbers(s, dst, src, c.Op, c.Loops.kind()):
			for j := range s.n {
				one := dst[s.to.at(j)*size:][:size]
				c.Op.Plain(one, one, src[s.from.at(j)*size:][:size])
			}
		}
	}
}

// foldNumbers folds a segment by Sum, Min or Max on the commonest numbers, and reports whether the call is such.
// A call of the kernel for each element would take several times as long.
func foldNumbers(s *segment, dst, src []byte, k *kernel.Kernel, kind reflect.Kind) bool {
	op := combine.Opcode(k.Code)
	if op != combine.OpSum && op != combine.OpMin && op != combine.OpMax {
		return false
	}
	switch kind {
	case reflect.Float64:
		foldReals[float64](s, dst, src, op)
	case reflect.Float32:
		foldReals[float32](s, dst, src, op)
	case reflect.Int:
		foldReals[int](s, dst, src, op)
	case reflect.Int64:
		foldReals[int64](s, dst, src, op)
	case reflect.Int32:
		foldReals[int32](s, dst, src, op)
	case reflect.Complex128:
		add[complex128](s, dst, src)
	default:
		return false
	}
	return true
}

func foldReals[T combine.Real](s *segment, dstBytes, srcBytes []byte, op combine.Opcode) {
	switch dst, src := elem.Typed[T](dstBytes), elem.Typed[T](srcBytes); op {
	case combine.OpMin:
		for i := range s.n {
			into := &dst[s.to.at(i)]
			*into = min(*into, src[s.from.at(i)])
		}
	case combine.OpMax:
		for i := range s.n {
			into := &dst[s.to.at(i)]
			*into = max(*into, src[s.from.at(i)])
		}
	default:
		add[T](s, dstBytes, srcBytes)
	}
}

func add[T combine.Number](s *segment, dstBytes, srcBytes []byte) {
	dst, src := elem.Typed[T](dstBytes), elem.Typed[T](srcBytes)
	if s.from.list != nil {
		for i := range s.n {
			dst[s.to.at(i)] += src[s.from.at(i)]
		}
		return
	}
	dst, src = dst[s.to.start:], src[s.from.start:][:len(s.to.list)]
	for i, at := range s.to.list {
		dst[at] += src[i]
	}
}
