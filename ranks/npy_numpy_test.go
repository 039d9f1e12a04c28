package ranks_test

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
)

// This file exchanges arrays with real NumPy, through testdata/peer.py. Each side works out every
// value by itself, from the element's index. So each type here has a twin there, under the same name.

// An ieeeHalf is a float16 that is a normal number.
type ieeeHalf uint16

func (h ieeeHalf) Float32() float32 {
	return math.Float32frombits(uint32(h>>15)<<31 | (uint32(h&0x7fff)<<13 + (127-15)<<23))
}

// A brainHalf is a bfloat16, which NumPy lacks.
type brainHalf uint16

func (h brainHalf) Float32() float32 { return math.Float32frombits(uint32(h) << 16) }

type foreign struct {
	Größe float64
	質量    ieeeHalf
	end
	Grid [2][3]int32
	None [0]float64
}

// A numpyType saves or loads one array of its elements.
type numpyType struct {
	save, load func(c *ranks.Comm, path string, global []int)
	open       func(path string, global []int)
}

func numpyTypeOf[T comparable](cell func(i int) T) numpyType {
	whole := func(global []int) []T { return tabulate(cellsIn(global), cell) }
	widths := func(global []int) []int { return []int{1, 0, 2}[:len(global)] }
	return numpyType{
		save: func(c *ranks.Comm, path string, global []int) {
			ranks.SaveArray(c, path, blockOf(c, whole(global), global, cell(1), widths(global)...), global, widths(global)...)
		},
		load: func(c *ranks.Comm, path string, global []int) {
			needArray(c, path, whole(global), global, cell(1), widths(global)...)
		},
		open: func(path string, global []int) {
			mapped, shape, err := shm.OpenArray[T](path)
			check(err == nil && slices.Equal(shape, global), "got the shape %v and %v", shape, err)
			defer mapped.Close()
			same(path, mapped.Slice(), whole(global))
			for t := reflect.TypeFor[T](); t.Kind() == reflect.Array; t = t.Elem() {
				shape = append(shape, t.Len())
			}
			same(path, must(shm.ArrayShape(path)), shape)
		},
	}
}

// integer fills every byte of a T.
func integer[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](i int) T {
	return T(uint64(i) * 0x9e3779b97f4a7c15)
}

var numpyTypes = map[string]numpyType{
	"bool": numpyTypeOf(func(i int) bool { return i%3 > 0 }),
	"int8": numpyTypeOf(integer[int8]), "int16": numpyTypeOf(integer[int16]), "int32": numpyTypeOf(integer[int32]), "int64": numpyTypeOf(integer[int64]),
	"uint8": numpyTypeOf(integer[uint8]), "uint16": numpyTypeOf(integer[uint16]), "uint32": numpyTypeOf(integer[uint32]), "uint64": numpyTypeOf(integer[uint64]),
	"int":        numpyTypeOf(func(i int) int { return int(integer[int64](i)) }),
	"uint":       numpyTypeOf(func(i int) uint { return uint(integer[uint64](i)) }),
	"uintptr":    numpyTypeOf(func(i int) uintptr { return uintptr(integer[uint64](i)) }),
	"float16":    numpyTypeOf(func(i int) ieeeHalf { return ieeeHalf(0x3c00 + i) }),
	"bfloat16":   numpyTypeOf(func(i int) brainHalf { return brainHalf(0x3f80 + i) }),
	"float32":    numpyTypeOf(func(i int) float32 { return float32(i) / 3 }),
	"float64":    numpyTypeOf(func(i int) float64 { return float64(i) / 3 }),
	"complex64":  numpyTypeOf(func(i int) complex64 { return complex(float32(i)/3, -float32(i)) }),
	"complex128": numpyTypeOf(func(i int) complex128 { return complex(float64(i)/3, -float64(i)) }),
	"matrix":     numpyTypeOf(matrixAt),
	"sample":     numpyTypeOf(sampleAt),
	"samples":    numpyTypeOf(func(i int) [2]sample { return [2]sample{sampleAt(2 * i), sampleAt(2*i + 1)} }),
	"foreign": numpyTypeOf(func(i int) foreign {
		return foreign{Größe: float64(i) / 3, 質量: ieeeHalf(0x3c00 + i), end: end{uint8(i), int16(i)}, Grid: matrixAt(i)}
	}),
	"latin":   numpyTypeOf(func(i int) struct{ Größe float64 } { return struct{ Größe float64 }{float64(i) / 3} }),
	"nothing": numpyTypeOf(func(int) struct{} { return struct{}{} }),
}

func matrixAt(i int) (m [2][3]int32) {
	for j := range 6 {
		m[j/3][j%3] = integer[int32](6*i + j)
	}
	return m
}

var numpyShapes = map[string][]int{"scalar": {}, "line": {11}, "plane": {5, 7}, "box": {3, 4, 5}, "empty": {0}, "flat": {4, 0, 2}}

func TestNumPyReadsWhatWeSaveAndWeLoadWhatItSaves(t *testing.T) {
	const variable = "LOCKSTEP_TEST_NUMPY"
	python, folder := os.Getenv(variable), t.TempDir()
	if python == "" {
		t.Skipf("skipped a test with real NumPy; to run it, install Debian's python3-numpy, and set %s=/usr/bin/python3", variable)
	}
	each := func(f func(c *ranks.Comm, typ numpyType, stem string, global []int)) {
		for name, typ := range numpyTypes {
			for shape, global := range numpyShapes {
				dims := []int{2, 3}[:min(2, len(global))]
				run(t, cellsIn(dims), func(c *ranks.Comm) { f(c.Cart(grid(dims...)), typ, filepath.Join(folder, name+"-"+shape), global) })
			}
		}
	}
	each(func(c *ranks.Comm, typ numpyType, stem string, global []int) { typ.save(c, stem+".npy", global) })
	if output, err := exec.CommandContext(t.Context(), python, "testdata/peer.py", folder).CombinedOutput(); err != nil {
		t.Fatalf("%s=%s: %v\n%s", variable, python, err, output)
	}
	each(func(c *ranks.Comm, typ numpyType, stem string, global []int) {
		for _, variant := range []string{"-C<", "-C>", "-F<", "-F>", "-packed", "-spread", "-version2", "-version3"} {
			typ.load(c, stem+variant+".npy", global)
		}
		typ.open(stem+"-version3.npy", global)
	})
	for name, kind := range map[string]error{"objects": shm.ErrFormat, "text": ranks.ErrMismatch, "times": ranks.ErrMismatch, "long": ranks.ErrMismatch} {
		err := try(t, 1, func(c *ranks.Comm) {
			ranks.LoadArray(c, make([]int64, 2), filepath.Join(folder, name+".npy"), []int{2})
		})
		failsWith(t, err, kind, name+".npy")
	}
}
