package ranks_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
	"github.com/lockstep/lockstep/topo"
)

// This file is about the .npy files that SaveArray writes and LoadArray reads. Its oracle lays them out by
// itself. Real NumPy is the oracle in npy_numpy_test.go.

// npyOf returns a file of version 1, whose elements are these values in a byte order.
func npyOf[T any](descr string, fortran bool, shape []int, order binary.ByteOrder, values T) []byte {
	sizes := strings.Join(tabulate(len(shape), func(d int) string { return fmt.Sprint(shape[d]) }), ", ")
	if len(shape) == 1 {
		sizes += ","
	}
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': (%s), }", descr, map[bool]string{true: "True", false: "False"}[fortran], sizes)
	for (10+len(text)+1)%64 != 0 {
		text += " "
	}
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text)+1))
	return must(binary.Append(append(file, text+"\n"...), order, values))
}

// pathWith returns the path of a new file in a folder of its own.
func pathWith(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "array.npy")
	check(os.WriteFile(path, content, 0o666) == nil, "cannot write %s", path)
	return path
}

// inFortranOrder returns a row-major array with its first index varying fastest.
func inFortranOrder[T any](whole []T, shape []int) []T {
	reversed := slices.Clone(shape)
	slices.Reverse(reversed)
	return tabulate(len(whole), func(i int) T {
		at := coordsOf(i, reversed)
		slices.Reverse(at)
		return whole[indexOf(at, shape)]
	})
}

// needArray checks that a file gives the rank its block of an array, and leaves the ghosts alone.
func needArray[T comparable](c *ranks.Comm, path string, whole []T, global []int, ghost T, width ...int) {
	want := blockOf(c, whole, global, ghost, width...)
	got := slices.Repeat([]T{ghost}, len(want))
	ranks.LoadArray(c, got, path, global, width...)
	same(fmt.Sprintf("%T %v over %v, widths %v", ghost, global, c.Grid(), width), got, want)
}

// pathOn returns path on rank 0, and on any other rank one that leads nowhere.
func pathOn(c *ranks.Comm, path string) string {
	if c.Rank() != 0 {
		return filepath.Join(path, "ignored")
	}
	return path
}

func (p process) saveAndLoadOnAnyGrid() {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, uint64(p.Size())))
		global := tabulate(1+random.IntN(3), func(int) int { return random.IntN(14) })
		if seed == 0 {
			global = []int{307, 311} // which has two chunks, and an element that would straddle them
		}
		shape := append(slices.Clone(global), 3)
		items := tabulate(cellsIn(shape), countingCell)
		whole := tabulate(cellsIn(global), func(i int) [3]int32 { return [3]int32(items[3*i:]) })
		saved, want := pathWith(p.t, []byte("old")), npyOf("'<i4'", false, shape, binary.LittleEndian, items)
		others := []string{
			pathWith(p.t, npyOf("'>i4'", false, shape, binary.BigEndian, items)),
			pathWith(p.t, append(npyOf("'<i4'", true, shape, binary.LittleEndian, inFortranOrder(items, shape)), "ignored"...)),
		}
		grids := tabulate(2, func(int) []int { return must(topo.Dims(p.Size(), make([]int, 1+random.IntN(len(global)))...)) })
		widths := tabulate(2, func(int) []int { return tabulate(len(global), func(int) int { return random.IntN(3) }) })
		if len(global) == 1 && seed%2 == 0 {
			widths[0] = nil
		}
		p.run(func(world *ranks.Comm) {
			reversed, ghost := world.Split(0, -world.Rank()), [3]int32{-1, -2, -3}
			c := reversed.Cart(grid(grids[0]...))
			ranks.SaveArray(c, pathOn(c, saved), blockOf(c, whole, global, ghost, widths[0]...), global, widths[0]...)
			if p.of(world.Rank()) == p.of(p.Size()-1) { // it is rank 0's process
				check(bytes.Equal(must(os.ReadFile(saved)), want), "the file of %v is wrong", global)
			} else {
				check(string(must(os.ReadFile(saved))) == "old", "another process's path was used")
			}
			c = reversed.Cart(grid(grids[1]...))
			for _, path := range append([]string{saved}, others...) {
				needArray(c, pathOn(c, path), whole, global, ghost, widths[1]...)
			}
		})
		needOnly(p.t, saved)
	}
}

// needOnly checks that a file is alone in its folder.
func needOnly(t *testing.T, path string) {
	t.Helper()
	if entries := must(os.ReadDir(filepath.Dir(path))); len(entries) != 1 || entries[0].Name() != filepath.Base(path) {
		t.Errorf("the folder of %s holds %v", path, entries)
	}
}

func TestArraysAreSavedAndLoadedOnAnyGrid(t *testing.T) {
	inAnyProcesses(t, process.saveAndLoadOnAnyGrid)
}

type (
	sample struct {
		Live bool
		Wave complex64
		Ends [2]end
		_    int16
	}
	end struct {
		Tag  uint8
		Size int16
	}
	// A packedSample has no padding in package binary.
	packedSample struct {
		Live uint8
		Wave complex64
		Ends [2]end
	}
)

func sampleAt(i int) sample {
	return sample{Live: i%3 > 0, Wave: complex(float32(i), -0.5), Ends: [2]end{{uint8(i), int16(i)}, {7, int16(-i)}}}
}

func (p process) convertRecords() {
	global := []int{251, 223} // two chunks, of several batches
	whole := tabulate(cellsIn(global), sampleAt)
	packed := tabulate(len(whole), func(i int) packedSample { return packedSample{uint8(i % 3 * 100), whole[i].Wave, whole[i].Ends} })
	const descr = "[('Live', '|b1'), (('title', 'Wave'), '>c8'), ('Ends', [('Tag', '|u1'), ('Size', '>i2')], (2,))]"
	rows := pathWith(p.t, npyOf(descr, false, global, binary.BigEndian, packed))
	columns := pathWith(p.t, npyOf(descr, true, global, binary.BigEndian, inFortranOrder(packed, global)))
	p.run(func(world *ranks.Comm) {
		c := world.Cart(grid(must(topo.Dims(world.Size(), 0, 0))...))
		needArray(c, rows, whole, global, sample{})
		needArray(c, columns, whole, global, sampleAt(1), 1)
	})
}

func TestRecordsAreLoadedFromAnyOffsetsAndByteOrder(t *testing.T) {
	inAnyProcesses(t, process.convertRecords)
}

func TestPaddingIsSavedAsZeros(t *testing.T) {
	const n = 60_000
	type spelledOut struct {
		Live bool
		_    [3]byte
		Wave complex64
		Ends [2]struct {
			Tag, _ uint8
			Size   int16
		}
		_ [4]byte
	}
	dirty, want := make([]sample, n), make([]spelledOut, n)
	copy(elem.Bytes(dirty), bytes.Repeat([]byte{0xee}, 24*n))
	for i := range dirty {
		s := sampleAt(i)
		dirty[i].Live, dirty[i].Wave, want[i].Live, want[i].Wave = s.Live, s.Wave, s.Live, s.Wave
		for j, e := range s.Ends {
			dirty[i].Ends[j].Tag, dirty[i].Ends[j].Size, want[i].Ends[j].Tag, want[i].Ends[j].Size = e.Tag, e.Size, e.Tag, e.Size
		}
	}
	before, path := slices.Clone(elem.Bytes(dirty)), pathWith(t, nil)
	run(t, 3, func(c *ranks.Comm) {
		lo, hi := c.Block(n)
		ranks.SaveArray(c, path, dirty[lo:hi], []int{n})
	})
	const descr = "[('Live', '|b1'), ('', '|V3'), ('Wave', '<c8'), ('Ends', [('Tag', '|u1'), ('', '|V1'), ('Size', '<i2')], (2,)), ('', '|V4')]"
	same("the file", must(os.ReadFile(path)), npyOf(descr, false, []int{n}, binary.LittleEndian, want))
	same("the blocks", elem.Bytes(dirty), before)
	mapped, _, err := shm.OpenArray[sample](path)
	if err != nil {
		t.Fatal(err)
	}
	defer mapped.Close()
	same("the mapped file", mapped.Slice(), dirty)
}

func TestARecordMayBeLongerThanAChunk(t *testing.T) {
	type long struct {
		Tag  uint8
		Data [150_000]float64
	}
	whole, path := make([]long, 3), pathWith(t, nil)
	for i := range whole {
		whole[i].Tag, whole[i].Data[0], whole[i].Data[149_999] = uint8(i), 1.5, float64(i)
	}
	packed := pathWith(t, npyOf("[('Tag', '|u1'), ('Data', '>f8', (150000,))]", false, []int{3}, binary.BigEndian, whole))
	run(t, 2, func(c *ranks.Comm) {
		lo, hi := c.Block(3)
		ranks.SaveArray(c, path, whole[lo:hi], []int{3})
		for _, path := range []string{path, packed} {
			got := make([]long, hi-lo)
			ranks.LoadArray(c, got, path, []int{3})
			check(slices.Equal(got, whole[lo:hi]), "%s is misread", path)
		}
	})
}
