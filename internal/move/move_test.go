package move_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/testkit/guard"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

func eachWay(t *testing.T, f func(t *testing.T, way tuning.Way)) {
	for way, name := range []string{tuning.Plain: "Plain", tuning.Movsb: "Movsb", tuning.Stream: "Stream"} {
		t.Run(name, func(t *testing.T) { f(t, tuning.Way(way)) })
	}
}

// noise returns guarded pages of random bytes.
func noise(t *testing.T, size int, seed byte) []byte {
	pages := guard.Pages(t, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(pages)
	return pages
}

// checkCopies copies n bytes between places that are so far from the start of
// their pages, and then as far from the end. A gap of zero touches a guard page.
func checkCopies(t *testing.T, way tuning.Way, to, from []byte, n, toGap, fromGap int) {
	t.Helper()
	for _, at := range [][2]int{{toGap, fromGap}, {len(to) - n - toGap, len(from) - n - fromGap}} {
		dst, src := to[at[0]:][:n], from[at[1]:][:n]
		around := to[max(0, at[0]-2*elem.Line):min(len(to), at[0]+n+2*elem.Line)]
		clear(around)
		want := make([]byte, len(around))
		copy(want[min(at[0], 2*elem.Line):], src)
		move.Copy(elem.TypeOf[byte](), dst, src, way)
		if !bytes.Equal(around, want) {
			t.Fatalf("%d bytes from offset %d to %d: dst, or what lies beside it, is wrong", n, at[1], at[0])
		}
	}
}

func TestCopyWritesJustDstAtEveryAlignment(t *testing.T) {
	to, from := guard.Pages(t, 4096), noise(t, 4096, 1)
	eachWay(t, func(t *testing.T, way tuning.Way) {
		for toGap := range elem.Line {
			for _, n := range []int{0, 1, 63, 1023} {
				checkCopies(t, way, to, from, n, toGap, 0)
			}
			for i := range elem.Line { // the tuned copies start at Short
				checkCopies(t, way, to, from, move.Short+i, toGap, 0)
				checkCopies(t, way, to, from, move.Short+476, toGap, i)
			}
		}
	})
}

func TestCopyCrossesTheEdgesOfChunks(t *testing.T) {
	to, from := guard.Pages(t, 3*kernel.Chunk), noise(t, 3*kernel.Chunk, 2)
	eachWay(t, func(t *testing.T, way tuning.Way) {
		for _, beyond := range []int{-1, 0, 1, move.Short - 1, move.Short, kernel.Chunk + move.Short + 76} {
			checkCopies(t, way, to, from, kernel.Chunk+beyond, 0, 0)
			checkCopies(t, way, to, from, kernel.Chunk+beyond, 61, 7)
		}
	})
}

// A record's size does not divide a chunk.
type record struct {
	before int
	p      *int
	after  int
}

// checkTyped copies src, and holds Copy to moving whole elements through their
// type, which is how the collector learns of the pointers.
func checkTyped[T comparable](t *testing.T, way tuning.Way, src []T) {
	t.Helper()
	actual, typed := elem.TypeOf[T](), 0
	spy := *actual
	spy.Copy = func(dst, src []byte) {
		if len(src)%actual.Size != 0 || len(src) > max(kernel.Chunk, actual.Size) {
			t.Fatalf("a piece of %d bytes, with elements of %d", len(src), actual.Size)
		}
		typed += len(src)
		actual.Copy(dst, src)
	}
	dst := make([]T, len(src))
	move.Copy(&spy, elem.Bytes(dst), elem.Bytes(src), way)
	if !slices.Equal(dst, src) || typed != len(src)*actual.Size {
		t.Errorf("%d of %s: the copy differs, or only %d bytes went as their type", len(src), actual.Name, typed)
	}
}

func TestPointersMoveAsWholeElementsOfTheirType(t *testing.T) {
	records := make([]record, 2*kernel.Chunk/elem.Size[record]()+5)
	for i := range records {
		records[i] = record{i, new(i), -i}
	}
	wide := make([][kernel.Chunk/4 + 1]*int, 2) // each is longer than a chunk
	wide[0][0], wide[1][len(wide[1])-1] = new(1), new(2)
	eachWay(t, func(t *testing.T, way tuning.Way) {
		for _, n := range []int{0, 1, 100, len(records)} {
			checkTyped(t, way, records[:n])
		}
		checkTyped(t, way, wide)
	})
}

func TestCopyOntoItselfWritesNothing(t *testing.T) {
	spy := *elem.TypeOf[*int]()
	spy.Copy = func(_, _ []byte) { t.Error("pointers were rewritten") }
	pointers, plain := elem.Bytes(make([]*int, 300)), make([]byte, 3000)
	eachWay(t, func(_ *testing.T, way tuning.Way) {
		move.Copy(&spy, pointers, pointers, way)
		// With -race, a write by either goroutine would be reported.
		var group sync.WaitGroup
		for range 2 {
			group.Go(func() { move.Copy(elem.TypeOf[byte](), plain, plain, way) })
		}
		group.Wait()
	})
}

func TestPrefetchingChangesNothing(t *testing.T) {
	page, want := noise(t, 1, 3), noise(t, 1, 3)
	for n := 1; n <= 3*elem.Line; n++ {
		move.PrefetchForWrite(page[:n])
		move.PrefetchForWrite(page[len(page)-n:])
	}
	if !bytes.Equal(page, want) {
		t.Error("the page changed")
	}
}

func TestTakingOwnershipChangesNothingAndStaysInside(t *testing.T) {
	pages := noise(t, 4096, 3)
	want := slices.Clone(pages)
	for n := range 4097 {
		move.TakeOwnership(pages[:n])
		move.TakeOwnership(pages[len(pages)-n:])
	}
	if !bytes.Equal(pages, want) {
		t.Error("the bytes have changed")
	}
}

func TestTakingOwnershipAheadLeavesTheLinesThatNeighboursShare(t *testing.T) {
	page := guard.Pages(t, 4*elem.Line)
	for lo := range 2 * elem.Line {
		for hi := lo; hi <= 4*elem.Line; hi++ {
			var want []byte
			for at := 0; at+elem.Line <= hi; at += elem.Line {
				if at >= lo {
					want = page[at-len(want) : at+elem.Line]
				}
			}
			if got := move.WholeLines(page[lo:hi]); len(got) != len(want) || len(got) > 0 && &got[0] != &want[0] {
				t.Fatalf("of [%d, %d) it takes %d bytes, want %d, or they lie elsewhere", lo, hi, len(got), len(want))
			}
		}
	}
}

func TestNoStagingLiesJustBeyondAnother(t *testing.T) {
	for n, gap := range map[int]uintptr{128: 256, 256: 512, 1024: 2048, 8192: 2048} {
		buffers := make([][]byte, 50)
		for i := range buffers {
			buffers[i] = move.NewStaging(n)
		}
		for i, a := range buffers {
			ref := elem.RefOf(a)
			if len(a) != n || cap(a) != n || ref.Addr%elem.Line != 0 {
				t.Fatalf("staging of %d bytes has length %d and capacity %d, at %#x", n, len(a), cap(a), ref.Addr)
			}
			beyond := elem.Ref{Addr: ref.Addr + ref.Len, Len: gap}
			if j := slices.IndexFunc(buffers, func(b []byte) bool { return beyond.Overlaps(elem.RefOf(b)) }); j >= 0 {
				t.Fatalf("staging %d of %d bytes lies within %d bytes of the end of staging %d", j, n, gap, i)
			}
		}
	}
}

func TestSpinPrefetchingReportsTheFlagWhateverTheDataIs(t *testing.T) {
	var flag wait.Flag
	flag.Set(7)
	for _, spin := range []time.Duration{0, time.Second} {
		w := &wait.Waiter{Policy: wait.Policy{Spin: spin}}
		for _, likely := range []elem.Ref{{}, {Addr: 1, Len: 512}} {
			if !move.SpinPrefetching(w, &flag, 7, likely) || move.SpinPrefetching(w, &flag, 8, likely) {
				t.Errorf("with a spin of %v and data at %v, it misread the flag", spin, likely)
			}
		}
	}
}
