package kernel_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe" // the stand-ins for assembly are given bare pointers

	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/testkit/guard"
)

// mix is neither commutative nor associative, so it shows any change of order,
// and any byte that is done twice in place.
func mix(a, b byte) byte { return 3*a + 5*b + a>>3 + 1 }

func mixInto(dst, a, b []byte) {
	for i := range dst {
		dst[i] = mix(a[i], b[i])
	}
}

// A spy is a kernel whose loops note the lengths that they are given.
type spy struct {
	kernel.Kernel
	vector, plain []int
}

// newSpy returns a kernel with or without assembly.
func newSpy(assembly bool) *spy {
	s := new(spy)
	s.Plain = func(dst, a, b []byte) {
		s.plain = append(s.plain, len(dst))
		mixInto(dst, a, b)
	}
	level := asm.Level{Loops: map[string]asm.Loops{}}
	if assembly {
		level.Loops["mix"] = asm.Loops{Into: func(dst, a, b *byte, n int) {
			s.vector = append(s.vector, n)
			mixInto(unsafe.Slice(dst, n), unsafe.Slice(a, n), unsafe.Slice(b, n))
		}}
	}
	s.SetVector(level, "mix", 1)
	return s
}

func noise(seed byte, n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b
}

// edges returns every short length, and those around the ends of chunks.
func edges() []int {
	const chunk, short = kernel.Chunk, kernel.Short
	lengths := []int{chunk - 1, chunk, chunk + 1, chunk + short - 1, chunk + short, chunk + short + 17, 2*chunk + 5}
	for n := range 4 * short {
		lengths = append(lengths, n)
	}
	return lengths
}

func TestApplyIsRightAtEveryEdgeAndAliasing(t *testing.T) {
	most := slices.Max(edges())
	pages := [3][]byte{guard.Pages(t, most), guard.Pages(t, most), guard.Pages(t, most)}
	inputs := [3][]byte{noise(1, most), noise(2, most), noise(3, most)}
	for _, c := range []struct{ dst, a, b int }{{2, 0, 1}, {0, 0, 1}, {1, 0, 1}, {0, 0, 0}} {
		results := make([]byte, most)
		mixInto(results, inputs[c.a], inputs[c.b])
		for _, assembly := range []bool{false, true} {
			for _, n := range edges() {
				var x [3][]byte
				for i, page := range pages {
					x[i] = page[len(page)-n:]
					copy(x[i], inputs[i])
				}
				newSpy(assembly).Apply(x[c.dst], x[c.a], x[c.b])
				want := inputs
				want[c.dst] = results
				for i := range x {
					if !bytes.Equal(x[i], want[i][:n]) {
						t.Fatalf("%+v, assembly %v, %d bytes: slice %d is wrong", c, assembly, n, i)
					}
				}
			}
		}
	}
}

func TestAssemblyGetsAllThatIsNotShortAndAtMostAChunk(t *testing.T) {
	b := make([]byte, slices.Max(edges()))
	suits := func(n int) bool { return n >= kernel.Short && n <= kernel.Chunk }
	for _, n := range edges() {
		s := newSpy(true)
		if direct := kernel.Wrap[byte](&s.Kernel).Direct(n); direct != suits(n) {
			t.Errorf("Direct(%d) is %v", n, direct)
		}
		s.Apply(b[:n], b[:n], b[:n])
		unsuited := slices.ContainsFunc(s.vector, func(n int) bool { return !suits(n) })
		leftToGo := slices.ContainsFunc(s.plain, func(n int) bool { return n == 0 || n >= kernel.Short })
		if unsuited || leftToGo || len(s.plain) > 1 || len(s.vector) > n/kernel.Chunk+1 {
			t.Errorf("%d bytes: assembly got %v, and Go got %v", n, s.vector, s.plain)
		}
	}
}

// A user's records may have any size, so they must not be cut at a chunk.
func TestAKernelWithoutAssemblyGetsOneCall(t *testing.T) {
	s, b := newSpy(false), make([]byte, 3*kernel.Chunk)
	s.Apply(b, b, b)
	if !slices.Equal(s.plain, []int{len(b)}) {
		t.Errorf("Go got %v", s.plain)
	}
	if kernel.Wrap[byte](&s.Kernel).Direct(kernel.Short) || kernel.Wrap[byte](nil).Direct(kernel.Short) {
		t.Error("Direct allows a call of assembly that is not there")
	}
}

func TestMoreThanAChunkGoesToTheLoopsForLongData(t *testing.T) {
	s, long, b := newSpy(true), newSpy(true), make([]byte, kernel.Chunk+33)
	s.ForLong = &long.Kernel
	s.Apply(b[:kernel.Chunk], b[:kernel.Chunk], b[:kernel.Chunk])
	s.Apply(b, b, b)
	got, want := [][]int{s.vector, long.vector, long.plain}, [][]int{{kernel.Chunk}, {kernel.Chunk, 33}, {}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("the loops got %v, want %v", got, want)
	}
}

// lane returns byte i of x once x has been folded down to width bytes.
func lane(x []byte, i, width int) byte {
	if width < asm.FoldBlock {
		return mix(lane(x, i, 2*width), lane(x, i+width, 2*width))
	}
	acc := x[i]
	for i += width; i < len(x); i += width {
		acc = mix(acc, x[i])
	}
	return acc
}

func TestFoldLanesGoesByBlocksAndThenByHalves(t *testing.T) {
	pages := guard.Pages(t, kernel.Chunk)
	for _, n := range []int{asm.FoldBlock, 2 * asm.FoldBlock, 7 * asm.FoldBlock, kernel.Chunk} {
		x, before := pages[len(pages)-n:], noise(4, n)
		copy(x, before)
		var want [16]byte
		for i := range want {
			want[i] = lane(x, i, len(want))
		}
		lo, hi := newSpy(false).FoldLanes(x)
		got := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, lo), hi)
		if !bytes.Equal(got, want[:]) || !bytes.Equal(x, before) {
			t.Errorf("%d bytes: got %x, want %x and the input unchanged", n, got, want)
		}
	}
}

//go:noinline
func descend(depth int, f func()) {
	if depth == 0 {
		f()
		return
	}
	descend(depth-1, f)
}

// The lanes are on the stack, which each call of Plain here outgrows.
func TestFoldLanesFollowsAMovingStack(t *testing.T) {
	x, depth := noise(5, 2*asm.FoldBlock), 100
	k := kernel.Kernel{Plain: func(dst, a, b []byte) {
		depth *= 3
		descend(depth, func() { mixInto(dst, a, b) })
	}}
	var got [2]uint64
	got[0], got[1] = k.FoldLanes(x)
	for i, v := range elem.Bytes(got[:]) {
		if want := lane(x, i, 16); v != want {
			t.Errorf("byte %d is %d, want %d", i, v, want)
		}
	}
}

func TestWholeCountsRecords(t *testing.T) {
	for width, want := range map[int][]int{1: {0, 1, 2, 3, 4, 5, 6}, 3: {0, 3, 6}, 7: {0}} {
		for n := range 7 {
			if k := (kernel.Kernel{Width: width}); k.Whole(n) != slices.Contains(want, n) {
				t.Errorf("width %d: Whole(%d) is %v", width, n, k.Whole(n))
			}
		}
	}
}
