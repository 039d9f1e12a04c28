//go:build unix || windows

package shm_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/shm"
)

// npyFile writes a .npy file whose elements start at an offset, and returns its path.
func npyFile(t *testing.T, descr, order, shape string, start int, elements string) string {
	text := fmt.Sprintf("%-*s\n", start-11, fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s}", descr, order, shape))
	path := filepath.Join(t.TempDir(), "array.npy")
	prefix := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text)))
	if err := os.WriteFile(path, append(prefix, text+elements...), 0o400); err != nil {
		t.Fatal(err)
	}
	return path
}

const sixInt16s = "\x01\x00\x02\x00\x03\x00\x04\x00\x05\x00\x06\x00"

func wantArray[T comparable](t *testing.T, path string, want []T, wantShape ...int) {
	t.Helper()
	b, shape, err := shm.OpenArray[T](path)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(b.Slice(), want) || cap(b.Slice()) != len(want) || !slices.Equal(shape, wantShape) {
		t.Errorf("got %v of the shape %v, want %v of %v", b.Slice(), shape, want, wantShape)
	}
	if err := errors.Join(b.Sync(), b.Close()); err != nil {
		t.Error(err)
	}
}

func TestOpenArrayMapsTheElementsAndLeavesOutTheirOwnDimensions(t *testing.T) {
	path := npyFile(t, "'<i2'", "False", "(2, 3)", 80, sixInt16s+"ignored")
	wantArray(t, path, []int16{1, 2, 3, 4, 5, 6}, 2, 3)
	wantArray(t, path, [][3]int16{{1, 2, 3}, {4, 5, 6}}, 2)
	wantArray(t, path, [][2][3]int16{{{1, 2, 3}, {4, 5, 6}}})
	wantArray(t, npyFile(t, "'<i2'", "True", "(6, 1)", 128, sixInt16s), []int16{1, 2, 3, 4, 5, 6}, 6, 1)
	wantArray(t, npyFile(t, "'<f8'", "False", "(3, 0)", 4096, ""), []float64{}, 3, 0)
	wantArray(t, npyFile(t, "'|b1'", "False", "(2,)", 128, "\x01\x00\x07"), []bool{true, false}, 2)
}

func errorOf[T any](path string) error {
	_, _, err := shm.OpenArray[T](path)
	return err
}

func TestOpenArrayRefusesWhatItWouldHaveToConvert(t *testing.T) {
	type flagged struct {
		On bool
		N  int16
	}
	plain := npyFile(t, "'<i2'", "False", "(2, 3)", 128, sixInt16s)
	for _, test := range []struct {
		err, kind error
		want      string
	}{
		{errorOf[uint16](plain), shm.ErrType, "holds int16 ('<i2') in the shape [2 3], and uint16 is"},
		{errorOf[[2]int16](plain), shm.ErrType, "[2]int16"},
		{errorOf[[1][2][3]int16](plain), shm.ErrType, "[1][2][3]int16"},
		{errorOf[*int16](plain), shm.ErrType, "*int16 is no number"},
		{errorOf[int16](npyFile(t, "'>i2'", "False", "(6,)", 128, sixInt16s)), shm.ErrType, "other byte order"},
		{errorOf[int16](npyFile(t, "'<i2'", "True", "(2, 3)", 128, sixInt16s)), shm.ErrType, "Fortran"},
		{errorOf[int16](npyFile(t, "'<i2'", "False", "(6,)", 127, sixInt16s)), shm.ErrType, "offset 127, which is not aligned"},
		{errorOf[flagged](npyFile(t, "[('On', '|b1'), ('N', '<i2')]", "False", "(1,)", 128, sixInt16s)), shm.ErrType, "not laid out"},
		{errorOf[flagged](npyFile(t, "[('On', '|b1'), ('', '|V1'), ('N', '<i2')]", "False", "(2,)", 128, sixInt16s)), shm.ErrFormat, "neither 0 nor 1"},
		{errorOf[int16](npyFile(t, "'<i2'", "False", "(7,)", 128, sixInt16s)), shm.ErrFormat, "cut short"},
	} {
		if !errors.Is(test.err, test.kind) || !strings.Contains(test.err.Error(), test.want) || !strings.Contains(test.err.Error(), `array.npy"`) {
			t.Errorf("got %v, want %v with %q and the path", test.err, test.kind, test.want)
		}
	}
}

func TestArrayShapeIsOfAnyWholeArray(t *testing.T) {
	if shape, err := shm.ArrayShape(npyFile(t, "'|S2'", "True", "(2, 3)", 128, sixInt16s)); err != nil || !slices.Equal(shape, []int{2, 3}) {
		t.Errorf("got %v and %v", shape, err)
	}
	for path, want := range map[string]error{
		npyFile(t, "'|O'", "False", "()", 128, sixInt16s):    shm.ErrFormat,
		npyFile(t, "'<i2'", "False", "(7,)", 128, sixInt16s): shm.ErrFormat,
		t.TempDir():                           shm.ErrFormat,
		filepath.Join(t.TempDir(), "missing"): fs.ErrNotExist,
	} {
		if _, err := shm.ArrayShape(path); !errors.Is(err, want) || !strings.Contains(err.Error(), filepath.Base(path)) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}
