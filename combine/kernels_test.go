package combine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/testkit/guard"
)

// A checker is a spec of any element type.
type checker interface {
	fmt.Stringer
	checkInto(t *testing.T, pages [3][]byte, e effort)
	checkFold(t *testing.T, page []byte, e effort)
	checkRows(t *testing.T, pages [2][]byte, e effort)
	handles() (combine.Datatype, combine.Opcode)
	checkBytes(t *testing.T, in, inout []byte)
}

// large crosses a chunk, and leaves every kind of tail.
const large = kernel.Chunk + 3*256 + 64 + 48

// An effort says which of the costly cases a check includes.
type effort struct{ everyOffset, large bool }

// eachSpec checks every operator on every instruction set. The sample has
// every short length, but only a few offsets, and is large for one operator in seven.
func eachSpec(t *testing.T, check func(t *testing.T, s checker, e effort)) {
	t.Run("sample", func(t *testing.T) {
		combine.EachISA(t, func(t *testing.T) {
			for i, s := range everySpec() {
				check(t, s, effort{large: i%7 == 0 && !testing.Short()})
			}
		})
	})
	t.Run("exhaustive", func(t *testing.T) {
		if os.Getenv("LOCKSTEP_TEST_GIANT") == "" || testing.Short() {
			t.Skip("runs only with LOCKSTEP_TEST_GIANT set, and without -short")
		}
		combine.EachISA(t, func(t *testing.T) {
			for _, s := range everySpec() {
				check(t, s, effort{everyOffset: true, large: true})
			}
		})
	})
}

func (s spec[T]) draws(seed uint64, n int) []T {
	r := rand.New(rand.NewPCG(seed, uint64(s.code)))
	x := make([]T, n)
	for i := range x {
		x[i] = s.draw(r)
	}
	if t := reflect.TypeFor[T](); t.Kind() == reflect.Struct { // padding holds rubbish
		for i := range x {
			for j := t.Field(0).Type.Size(); j < t.Field(1).Offset; j++ {
				elem.One(&x[i])[j] = byte(r.Uint32())
			}
		}
	}
	return x
}

// place copies x into the page, so many bytes from its start or, if negative,
// ^offset from its end.
func place[T any](page []byte, offset int, x []T) []T {
	raw := elem.Bytes(x)
	if offset < 0 {
		offset = len(page) - len(raw) - ^offset
	}
	copy(page[offset:], raw)
	return elem.Typed[T](page[offset:][:len(raw)])
}

// offsets are the aligned offsets in a cache line, and the very end of a page.
func offsets[T any](e effort) []int {
	all, step := []int{^0}, reflect.TypeFor[T]().Align()
	if !e.everyOffset {
		step = 56
	}
	for offset := 0; offset < elem.Line; offset += step {
		all = append(all, offset)
	}
	return all
}

func (s spec[T]) expect(t *testing.T, how string, got, want []T) {
	if bytes.Equal(elem.Bytes(got), elem.Bytes(want)) {
		return
	}
	for i := range want {
		if !s.same(got[i], want[i]) {
			t.Fatalf("%v, %s, length %d at %p: element %d is %v, want %v", s, how, len(want), got, i, got[i], want[i])
		}
	}
}

func (s spec[T]) checkInto(t *testing.T, pages [3][]byte, e effort) {
	most := large / elem.Size[T]()
	if !e.large {
		most = 700
	}
	a, b, want := s.draws(1, most), s.draws(2, most), make([]T, most)
	for i := range want {
		want[i] = s.want(a[i], b[i])
	}
	at := offsets[T](e)
	check := func(n, i int) {
		x, y := place(pages[0], at[i], a[:n]), place(pages[1], at[(i+n)%len(at)], b[:n])
		dst, how := x, "dst is a"
		switch (i + n) % 3 {
		case 0:
			dst, how = y, "dst is b"
		case 1:
			dst, how = place(pages[2], at[(i+n/3)%len(at)], b[:n]), "dst apart"
		}
		if err := combine.Into(dst, x, y, s.op); err != nil {
			t.Fatal(err)
		}
		s.expect(t, how, dst, want[:n])
	}
	for i := range at {
		for n := range 301 {
			check(n, i)
		}
	}
	for i := range 3 {
		check(most, i)
		// What lies on either side of dst stays as it was.
		n := 3 + 45*i
		dst := slices.Clone(a[:n+140])
		_ = combine.Into(dst[70:70+n], a[70:70+n], b[70:70+n], s.op)
		s.expect(t, "neighbours", dst, slices.Concat(a[:70], want[70:70+n], a[70+n:n+140]))
	}
}

// foldAsDocumented follows the four steps in Fold's doc comment.
func (s spec[T]) foldAsDocumented(acc T, x []T) T {
	if s.code == combine.OpSum && s.wideSum != nil {
		return s.wideSum(acc, x)
	}
	block := 256 / elem.Size[T]()
	var last []T
	for s.code < combine.OpMinLoc && len(x) >= block {
		run := x[:min(len(x)/block, 1024)*block]
		lanes := slices.Clone(run[:block])
		for i := block; i < len(run); i++ {
			lanes[i%block] = s.want(lanes[i%block], run[i])
		}
		for ; len(lanes) > block/16; lanes = lanes[:len(lanes)/2] {
			for i := range len(lanes) / 2 {
				lanes[i] = s.want(lanes[i], lanes[i+len(lanes)/2])
			}
		}
		last, x = append(last, lanes...), x[len(run):]
	}
	for _, v := range append(last, x...) {
		acc = s.want(acc, v)
	}
	return acc
}

func (s spec[T]) checkFold(t *testing.T, page []byte, e effort) {
	defer func() { tame = false }()
	at := offsets[T](e)
	check := func(init T, x []T, turn int) {
		got, want := combine.Fold(init, place(page, at[turn%len(at)], x), s.op), s.foldAsDocumented(init, x)
		if !s.same(got, want) {
			t.Fatalf("%v: Fold of %d elements is %v, want %v", s, len(x), got, want)
		}
	}
	for _, tame = range []bool{false, true} {
		x := s.draws(3, 1100)
		for n := range 301 {
			check(x[n+1], x[n%5:][:n], n)
		}
		// Whole blocks have a path of their own. Two orders of a few values often round alike, so it takes many.
		for i := range 100 {
			check(x[i], x[1+8*i:][:256/elem.Size[T]()], i)
		}
		if e.large {
			check(x[0], s.draws(4, large/elem.Size[T]()), 0)
		}
		// One odd element among equals shows that every position counts.
		for _, bytes := range []int{112, 800, 1023, 4096 + 255} {
			flat := slices.Repeat(x[:1], bytes/elem.Size[T]())
			for i := len(flat) - 1; i >= 0; i -= 1 + (len(flat)-i)/8 {
				flat[i] = x[1+i%1000]
				check(x[0], flat, i)
				flat[i] = x[0]
			}
		}
	}
}

func TestIntoEqualsPlainGo(t *testing.T) {
	size := large + 2*elem.Line
	pages := [3][]byte{guard.Pages(t, size), guard.Pages(t, size), guard.Pages(t, size)}
	eachSpec(t, func(t *testing.T, s checker, e effort) { s.checkInto(t, pages, e) })
}

func TestFoldKeepsItsDocumentedOrder(t *testing.T) {
	page := guard.Pages(t, large+2*elem.Line)
	eachSpec(t, func(t *testing.T, s checker, e effort) { s.checkFold(t, page, e) })
}
