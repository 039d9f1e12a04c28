package move_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/testkit/guard"
	"github.com/lockstep/lockstep/internal/tuning/isa"
	"github.com/lockstep/lockstep/internal/wait"
)

// eachWay runs f for every Way, both as a CPU that pushes and as one that pulls.
func eachWay(t *testing.T, f func(t *testing.T, way move.Way)) {
	defer func(push, plain bool) { move.PreferPush, move.PlainPush = push, plain }(move.PreferPush, move.PlainPush)
	for _, push := range []bool{false, true} {
		move.PreferPush, move.PlainPush = push, false
		for way, name := range []string{move.Pull: "Pull", move.Push: "Push", move.Stream: "Stream"} {
			t.Run(fmt.Sprintf("%s,PreferPush=%v", name, push), func(t *testing.T) { f(t, move.Way(way)) })
		}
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
func checkCopies(t *testing.T, way move.Way, to, from []byte, n, toGap, fromGap int) {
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
	eachWay(t, func(t *testing.T, way move.Way) {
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

func TestCopyByLinesWritesJustDstAtEveryLength(t *testing.T) {
	if runtime.GOARCH == "amd64" && !slices.Contains(isa.Usable(), isa.AVX512) {
		t.Skip("there is no AVX-512")
	}
	to, from := guard.Pages(t, 4096), noise(t, 4096, 3)
	for n := elem.Line; n <= 2112; n++ {
		for _, at := range []int{0, 5, len(to) - n} { // the first and the last touch a guard page
			clear(to)
			move.CopyByLines(&to[at], &from[at], n)
			if !bytes.Equal(to, slices.Concat(make([]byte, at), from[at:][:n], make([]byte, len(to)-at-n))) {
				t.Fatalf("%d bytes at offset %d: dst, or what lies beside it, is wrong", n, at)
			}
		}
	}
}

func TestCopyCrossesTheEdgesOfChunks(t *testing.T) {
	to, from := guard.Pages(t, 3*kernel.Chunk), noise(t, 3*kernel.Chunk, 2)
	eachWay(t, func(t *testing.T, way move.Way) {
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
func checkTyped[T comparable](t *testing.T, way move.Way, src []T) {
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
	eachWay(t, func(t *testing.T, way move.Way) {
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
	eachWay(t, func(_ *testing.T, way move.Way) {
		move.Copy(&spy, pointers, pointers, way)
		// With -race, a write by either goroutine would be reported.
		var group sync.WaitGroup
		for range 2 {
			group.Go(func() { move.Copy(elem.TypeOf[byte](), plain, plain, way) })
		}
		group.Wait()
	})
}

func TestClaimChangesNothing(t *testing.T) {
	page, want := noise(t, 1, 3), noise(t, 1, 3)
	for n := 1; n <= 3*elem.Line; n++ {
		move.PrefetchForWrite(page[:n])
		move.PrefetchForWrite(page[len(page)-n:])
	}
	if !bytes.Equal(page, want) {
		t.Error("the page changed")
	}
}

func TestStreamingStartsAtStreamFrom(t *testing.T) {
	defer func(host int) { move.StreamFrom = host }(move.StreamFrom)
	move.StreamFrom = 8 << 20
	if move.OverflowsL3(1<<20-1, 8) || !move.OverflowsL3(1<<20, 8) {
		t.Error("OverflowsL3 does not turn at 8 MiB")
	}
}

func TestOnlyAMDAndIceLakeOnwardsStream(t *testing.T) {
	skylake := cpuid.CPUInfo{VendorID: cpuid.Intel}
	iceLake := skylake
	iceLake.Enable(cpuid.FSRM)
	for cpu, want := range map[*cpuid.CPUInfo]int{{VendorID: cpuid.AMD}: 32 << 20, &iceLake: 16 << 20, &skylake: math.MaxInt, {VendorID: cpuid.ARM}: math.MaxInt} {
		if got := move.WorthStreaming(cpu, 32<<20); got != want {
			t.Errorf("%v with %v streams from %d bytes, and not %d", cpu.VendorID, cpu.FeatureSet(), got, want)
		}
	}
}

func adopting(t *testing.T, longest int) {
	saved := move.Adopted
	t.Cleanup(func() { move.Adopted = saved })
	move.Adopted = move.Lengths{Shortest: 1024, Longest: longest}
}

func TestOnlyZen3AndLaterAdopt(t *testing.T) {
	saved := move.Adopted
	defer func() { move.Adopted = saved }()
	for name, c := range map[string]struct {
		vendor cpuid.Vendor
		family int
		avx512 bool
		want   []int
	}{
		"Skylake-SP": {cpuid.Intel, 6, true, nil},
		"Zen 2":      {cpuid.AMD, 0x17, false, nil},
		"Zen 3":      {cpuid.AMD, 0x19, false, []int{4096, 256 << 10}},
		"Zen 4":      {cpuid.AMD, 0x19, true, []int{1024, 4095, 4096, 256 << 10}},
		"Zen 5":      {cpuid.AMD, 0x1a, true, nil},
	} {
		cpu := cpuid.CPUInfo{VendorID: c.vendor, Family: c.family}
		if c.avx512 {
			cpu.Enable(cpuid.AVX512F)
		}
		move.Adopted = move.WorthAdopting(&cpu, 512<<10)
		got := slices.DeleteFunc([]int{0, 1023, 1024, 4095, 4096, 256 << 10, 256<<10 + 1}, func(n int) bool { return !move.Adopts(n) })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s adopts %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyZen2AndLaterSetOut(t *testing.T) {
	for name, c := range map[string]struct {
		vendor                          cpuid.Vendor
		family, model, onMetal, asGuest int
	}{
		"Intel": {cpuid.Intel, 0x1a, 0x31, 0, 0},
		"Zen+":  {cpuid.AMD, 0x17, 0x18, 0, 0},
		"Zen 2": {cpuid.AMD, 0x17, 0x31, 1 << 20, 8 << 20},
		"Zen 3": {cpuid.AMD, 0x19, 0x01, 1 << 20, 8 << 20},
		"Zen 5": {cpuid.AMD, 0x1a, 0x02, 1 << 20, 1 << 20},
	} {
		cpu := cpuid.CPUInfo{VendorID: c.vendor, Family: c.family, Model: c.model}
		onMetal := move.WorthSettingOut(&cpu, 1<<20)
		cpu.Enable(cpuid.HYPERVISOR)
		if asGuest := move.WorthSettingOut(&cpu, 1<<20); onMetal != c.onMetal || asGuest != c.asGuest {
			t.Errorf("%s sets out up to %d bytes, and %d as a guest; want %d and %d", name, onMetal, asGuest, c.onMetal, c.asGuest)
		}
	}
}

func TestNothingIsSetOutThatWouldOverflowTheL3(t *testing.T) {
	defer func(longest, from int) { move.LongestSetOut, move.StreamFrom = longest, from }(move.LongestSetOut, move.StreamFrom)
	move.LongestSetOut, move.StreamFrom = 4<<20, 32<<20
	got := []bool{move.SetsOut(4<<20, 2), move.SetsOut(4<<20+1, 2), move.SetsOut(2<<20-1, 8), move.SetsOut(2<<20, 8)}
	if want := []bool{true, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAdoptChangesNothingAndStaysInside(t *testing.T) {
	adopting(t, 4096)
	pages := noise(t, 4096, 3)
	want := slices.Clone(pages)
	for n := range 4097 {
		move.Adopt(pages[:n])
		move.Adopt(pages[len(pages)-n:])
	}
	if !bytes.Equal(pages, want) {
		t.Error("the bytes have changed")
	}
}

func TestAdoptingAheadLeavesTheLinesThatNeighboursShare(t *testing.T) {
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

func TestWhichLengthsArePushed(t *testing.T) {
	defer func(push, plain bool, from int) {
		move.PreferPush, move.PlainPush, move.StreamFrom = push, plain, from
	}(move.PreferPush, move.PlainPush, move.StreamFrom)
	move.StreamFrom = 32 << 20
	for _, c := range []struct {
		push, plain bool
		longest     int
		want        []bool
	}{
		{false, false, 0, []bool{false, false, false, false}},
		{true, false, 0, []bool{true, true, true, true}},
		{true, false, 4096, []bool{true, false, false, true}},
		{true, true, 0, []bool{false, false, false, true}},
	} {
		adopting(t, c.longest)
		move.PreferPush, move.PlainPush = c.push, c.plain
		if got, want := move.Plain(8192, move.Push), c.plain || !c.push; got != want {
			t.Errorf("%+v: whether a Push is Go's copy is %v", c, got)
		}
		if got := []bool{move.Pushes(4096), move.Pushes(4097), move.Pushes(16<<20 - 1), move.Pushes(16 << 20)}; !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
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

func TestAnticipateReportsTheFlagWhateverTheDataIs(t *testing.T) {
	var flag wait.Flag
	flag.Set(7)
	for _, spin := range []time.Duration{0, time.Second} {
		w := &wait.Waiter{Policy: wait.Policy{Spin: spin}}
		for _, likely := range []elem.Ref{{}, {Addr: 1, Len: 512}} {
			if !move.Anticipate(w, &flag, 7, likely) || move.Anticipate(w, &flag, 8, likely) {
				t.Errorf("with a spin of %v and data at %v, it misread the flag", spin, likely)
			}
		}
	}
}
