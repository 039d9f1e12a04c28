package arrayfile

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/topo"
)

// deal returns the blocks of a file, byte by byte from each block's side. Ghosts are zero.
func deal(file []byte, global, dims []int, width, size int) [][]byte {
	grid, _ := topo.NewCart(dims, nil)
	blocks := make([][]byte, grid.Size())
	for rank := range blocks {
		coords, _ := grid.Coords(rank)
		var visit func(d, index int, ghost bool)
		visit = func(d, index int, ghost bool) {
			switch {
			case d < len(dims):
				lo, hi := topo.Block(global[d], dims[d], coords[d])
				for i := lo - width; i < hi+width; i++ {
					visit(d+1, index*global[d]+i, ghost || i < lo || i >= hi)
				}
			case ghost:
				blocks[rank] = append(blocks[rank], make([]byte, size)...)
			default:
				blocks[rank] = append(blocks[rank], file[index*size:][:size]...)
			}
		}
		visit(0, 0, false)
	}
	return blocks
}

type fixedFile []byte

func (f fixedFile) WriteAt(p []byte, offset int64) (int, error) { return copy(f[offset:], p), nil }

func TestAChunkMayStartAndEndAtAnyByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var global, dims []int
		for range random.IntN(5) {
			global, dims = append(global, 1+random.IntN(6)), append(dims, 1+random.IntN(3))
		}
		width, size := random.IntN(3), 1+random.IntN(5)
		l := layoutOf(global, dims, width, size)
		file := make([]byte, l.bytes)
		for i := range file {
			file[i] = byte(1 + random.IntN(255))
		}
		blocks, written := deal(file, global, dims, width, size), make(fixedFile, len(file))
		read := deal(written, global, dims, width, size)
		scratch := func(n int) []byte { return make([]byte, n) }
		for lo, longest := 0, 1+random.IntN(len(file)); lo < len(file); {
			c := Chunk{lo, min(len(file), lo+1+random.IntN(longest))}
			if err := l.Write(written, c, Memory{func(rank int) []byte { return blocks[rank] }, scratch}); err != nil {
				t.Fatal(err)
			}
			if err := l.Read(bytes.NewReader(file), c, Memory{func(rank int) []byte { return read[rank] }, scratch}); err != nil {
				t.Fatal(err)
			}
			lo = c.hi
		}
		if !bytes.Equal(written, file) || !slices.EqualFunc(read, blocks, bytes.Equal) {
			t.Fatalf("%v over %v, width %d, %d-byte elements: the file or the blocks are wrong", global, dims, width, size)
		}
	}
}

func TestFewRanksShareTheChunksEvenly(t *testing.T) {
	for _, ranks := range []int{1, 2, 7, 63, 64, 65, 251, 256, 4096} {
		for _, n := range []int{0, 1, chunkBytes, chunkBytes + 1, 100*chunkBytes - 1, math.MaxInt32} {
			l := layoutOf([]int{n}, []int{ranks}, 0, 1)
			end, counts := 0, []int{}
			for rank := range ranks {
				chunks := slices.Collect(l.Chunks(rank))
				for _, c := range chunks {
					if c.lo != end || c.hi-c.lo != min(chunkBytes, n-end) {
						t.Fatalf("%d bytes on %d ranks: %v follows %d", n, ranks, c, end)
					}
					end = c.hi
				}
				if len(chunks) > 0 {
					counts = append(counts, len(chunks))
				}
			}
			workers := min(ranks, 64, int(math.Ceil(float64(n)/chunkBytes)))
			if end != n || len(counts) != workers || n > 0 && slices.Max(counts) > slices.Min(counts)+1 {
				t.Errorf("%d bytes on %d ranks: the workers have %v chunks, which end at %d", n, ranks, counts, end)
			}
		}
	}
}

func TestAContiguousChunkNeedsNoScratch(t *testing.T) {
	l, block := layoutOf([]int{8, 5, 3}, []int{2, 1, 1}, 0, 2), make([]byte, 4*5*3*2)
	m := Memory{
		Block:   func(int) []byte { return block },
		Scratch: func(n int) []byte { t.Errorf("%d bytes of scratch", n); return make([]byte, n) },
	}
	file := make([]byte, l.bytes)
	if l.Write(fixedFile(file), Chunk{125, 233}, m) != nil || l.Read(bytes.NewReader(file), Chunk{7, 120}, m) != nil {
		t.Error("the transfer failed")
	}
}

func TestThePiecesOfThinTilesSpanManyRows(t *testing.T) {
	l := layoutOf([]int{1 << 20, 3}, []int{1, 256}, 1, 8)
	// The first and the last row may be partial, and empty tiles have no piece.
	if n := len(slices.Collect(l.pieces(Chunk{chunkBytes, 2 * chunkBytes}))); n > 3*3 {
		t.Errorf("%d pieces", n)
	}
}

func TestRoundsNeedRoomForAFewChunksHoweverManyTheRanks(t *testing.T) {
	for _, dims := range [][]int{{1, 1}, {2, 1}, {1, 251}, {16, 16}} {
		l := layoutOf([]int{4096, 8192}, dims, 1, 8)
		for rank, most := range map[int]int{0: 3 * chunkBytes, max(1, l.ranks-1): chunkBytes} {
			scratch := make([]byte, most)
			m := Memory{Scratch: func(n int) []byte {
				if n > most {
					t.Fatalf("rank %d of %v asks for %d bytes", rank, dims, n)
				}
				return scratch[:n]
			}}
			for i := range l.chunkCount() {
				l.newRound(l.chunk(i), rank, m.Scratch)
			}
		}
	}
}

// layoutOf returns the layout of an array that has one width in all dimensions.
func layoutOf(global, dims []int, width, size int) *Layout {
	return Array{global, slices.Repeat([]int{width}, len(global)), dims, size}.Layout()
}
