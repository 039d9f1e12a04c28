package ranks_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
	"github.com/lockstep/lockstep/topo"
)

const (
	mebibyte = 1 << 20
	// npyPrefix is how many bytes ReadArray reads to tell a bare array from a .npy file.
	npyPrefix = 12
)

// A memoryFile has a fixed length, and records the length of each call. It returns
// io.EOF even with a full read that reaches its end.
type memoryFile struct {
	data  []byte
	mu    sync.Mutex
	calls []int
}

func (f *memoryFile) record(p []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, len(p))
}

func (f *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	f.record(p)
	return copy(f.data[offset:], p), nil
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	f.record(p)
	n := copy(p, f.data[min(int(offset), len(f.data)):])
	if int(offset)+len(p) >= len(f.data) {
		return n, io.EOF
	}
	return n, nil
}

// blockOf is the oracle. It returns the caller's block of a whole array, cell by cell.
func blockOf[T any](c *ranks.Comm, whole []T, global []int, ghost T, width ...int) (block []T) {
	uncut := len(global) - len(c.Coords())
	dims, coords := append(c.Grid().Dims(), slices.Repeat([]int{1}, uncut)...), append(c.Coords(), make([]int, uncut)...)
	if len(width) < 2 {
		width = slices.Repeat(append(slices.Clone(width), 0)[:1], len(global))
	}
	var visit func(d, index int, inner bool)
	visit = func(d, index int, inner bool) {
		switch {
		case d < len(dims):
			lo, hi := topo.Block(global[d], dims[d], coords[d])
			for i := lo - width[d]; i < hi+width[d]; i++ {
				visit(d+1, index*global[d]+i, inner && lo <= i && i < hi)
			}
		case inner:
			block = append(block, whole[index])
		default:
			block = append(block, ghost)
		}
	}
	visit(0, 0, true)
	return block
}

func cellsIn(shape []int) int {
	cells := 1
	for _, n := range shape {
		cells *= n
	}
	return cells
}

// roundTrip writes an array and reads it back, and checks the file, the blocks and the calls.
func roundTrip[T comparable](t *testing.T, dims, global []int, width int, cell func(i int) T, opts ...ranks.Option) {
	t.Helper()
	whole := tabulate(cellsIn(global), cell)
	want := must(binary.Append(nil, binary.NativeEndian, whole))
	written, read := &memoryFile{data: make([]byte, len(want))}, &memoryFile{data: want}
	err := try(t, cellsIn(dims), func(c *ranks.Comm) {
		c = c.Cart(grid(dims...))
		ghost := cell(-1 - c.Rank())
		block := blockOf(c, whole, global, ghost, width)
		before := slices.Clone(block)
		ranks.WriteArray(c, written, block, global, width)
		same("the block that was written", block, before)
		if c.Rank() == c.Size()-1 {
			check(bytes.Equal(written.data, want), "the file is wrong")
		}
		for i := range block {
			block[i] = ghost
		}
		ranks.ReadArray(c, block, read, global, width)
		same("the block that was read", block, before)
	}, opts...)
	if err != nil {
		t.Fatalf("%v over %v, width %d: %v", global, dims, width, err)
	}
	var writes []int
	for rest := len(want); rest > 0; rest -= mebibyte {
		writes = append(writes, min(rest, mebibyte))
	}
	reads := append(slices.Clone(writes), npyPrefix)
	if len(want) > 0 {
		reads = append(reads, 1) // the last byte is read first
	}
	sorted := func(calls []int) []int { return slices.Sorted(slices.Values(calls)) }
	if !slices.Equal(sorted(written.calls), sorted(writes)) || !slices.Equal(sorted(read.calls), sorted(reads)) {
		t.Errorf("%v over %v, width %d: writes of %v and reads of %v bytes", global, dims, width, written.calls, read.calls)
	}
}

func countingCell(i int) int32 { return int32(i) }

func TestArraysGoToAFileAndBackOnAnyGrid(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 17, 30, 64, 67, 256} {
		for i, global := range [][]int{{0}, {3}, {1000}, {5, 0}, {2, 3}, {19, 23}, {1, 9, 2}, {7, 6, 11}, {3, 4, 2, 5}} {
			dims := must(topo.Dims(n, make([]int, len(global))...))
			roundTrip(t, dims, global, (n+i)%3, countingCell)
			slices.Reverse(dims)
			roundTrip(t, dims, global, (n+i+1)%3, countingCell, ranks.Tiny)
		}
	}
}

func TestArraysMoveInLargeCallsHoweverShortTheRows(t *testing.T) {
	for _, c := range []struct {
		dims, global []int
		width        int
	}{
		{[]int{3}, []int{1 << 20}, 2},
		{[]int{2, 1}, []int{900, 1001}, 0},
		{[]int{1, 7}, []int{100_000, 7}, 0},
		{[]int{1, 5}, []int{200_000, 3}, 1},
		{[]int{2, 3, 2}, []int{83, 97, 101}, 1},
		{[]int{1, 251}, []int{1500, 503}, 0},
	} {
		roundTrip(t, c.dims, c.global, c.width, countingCell)
	}
}

func TestArraysMoveOnAMachineOfSeveralLevels(t *testing.T) {
	cpus := tabulate(96, func(i int) topo.CPU { return topo.CPU{ID: i, Core: i, L3: i / 8, Node: i / 48, Socket: i / 48} })
	roundTrip(t, []int{4, 4, 6}, []int{70, 90, 110}, 1, countingCell, ranks.On(cpus))
}

func TestArrayElementsMayHaveAnySize(t *testing.T) {
	roundTrip(t, []int{2, 3}, []int{701, 601}, 1, func(i int) [3]byte { return [3]byte{byte(i), byte(i >> 8), byte(i >> 16)} })
	roundTrip(t, []int{2, 2}, []int{5, 6}, 1, func(int) struct{} { return struct{}{} })
	roundTrip(t, []int{}, []int{}, 1, func(i int) int64 { return int64(i) + 7 })
}

func TestAWrittenArrayOpensAsASharedBufferAndIsReadOnAnotherGrid(t *testing.T) {
	global := []int{301, 1003}
	whole := tabulate(cellsIn(global), func(i int) float64 { return float64(i) / 3 })
	path := filepath.Join(t.TempDir(), "array")
	must(os.Create(path)).Close()
	run(t, 6, func(c *ranks.Comm) {
		own := must(os.OpenFile(path, os.O_RDWR, 0))
		defer own.Close()
		first, second := c.Cart(grid(2, 3)), c.Cart(grid(1, 5))
		ranks.WriteArray(first, own, blockOf(first, whole, global, -1, 1), global, 1)
		if second != nil {
			want := blockOf(second, whole, global, 0, 2)
			got := make([]float64, len(want))
			ranks.ReadArray(second, got, own, global, 2)
			same("the block", got, want)
		}
	})
	mapped := must(shm.Open[float64](path))
	defer mapped.Close()
	if !slices.Equal(mapped.Slice(), whole) {
		t.Error("the mapped file is not the array")
	}
}

// A writerFunc and a readerFunc are files that do as a test says.
type (
	writerFunc func(p []byte, offset int64) (int, error)
	readerFunc func(p []byte, offset int64) (int, error)
)

func (f writerFunc) WriteAt(p []byte, offset int64) (int, error) { return f(p, offset) }
func (f readerFunc) ReadAt(p []byte, offset int64) (int, error)  { return f(p, offset) }

func TestArrayScratchDoesNotGrowWithTheArrayOrTheRanks(t *testing.T) {
	accept := func(p []byte, _ int64) (int, error) { return len(p), nil }
	for n, mostMebibytes := range map[int]uint64{2: 3, 256: 70} {
		global := []int{512, 256 << 10}
		block := make([]byte, cellsIn(global)/n) // the ranks all write the same one
		var before, after runtime.MemStats
		run(t, n, func(c *ranks.Comm) {
			c = c.Cart(grid(1, n))
			c.Barrier()
			if c.Rank() == 0 {
				runtime.ReadMemStats(&before)
			}
			ranks.WriteArray(c, writerFunc(accept), block, global, 0)
			if c.Rank() == 0 {
				runtime.ReadMemStats(&after)
			}
		})
		if used := after.TotalAlloc - before.TotalAlloc; used > mostMebibytes*mebibyte {
			t.Errorf("%d ranks allocated %d bytes to write 128 MiB", n, used)
		}
	}
}

func TestTileIsBlockInEveryDimension(t *testing.T) {
	run(t, 6, func(c *ranks.Comm) {
		lo, shape := c.Cart(grid(2, 3)).Tile(5, 2)
		same("lo", lo, [][]int{{0, 0}, {0, 1}, {0, 2}, {3, 0}, {3, 1}, {3, 2}}[c.Rank()])
		same("shape", shape, [][]int{{3, 1}, {3, 1}, {3, 0}, {2, 1}, {2, 1}, {2, 0}}[c.Rank()])
		if c.Rank() == 4 { // it is not collective
			lo, shape = c.Tile(20)
			same("a line's tile", append(lo, shape...), []int{14, 3})
		}
	})
}
