// Package npy reads and writes NumPy's .npy files, in versions 1 to 3 of the format.
//
// Such a file starts with six magic bytes, two of version, and the length of the text that
// follows: little-endian, in two bytes for version 1 and in four for versions 2 and 3. The
// text is a Python dictionary with three keys, padded with white space. It is in Latin-1, or
// in version 3 in UTF-8. Then come the elements.
//
// Nothing is allocated by a size that a file claims, other than its header's, which is bounded.
package npy

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
)

// A File is open for reading, and was long enough for its array.
type File struct {
	*os.File
	Header
}

// Open opens a .npy file, and reads its header.
func Open(path string) (File, error) {
	info, err := os.Stat(path) // first, since opening a named pipe would wait for a writer
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() {
		return File{}, fmt.Errorf("%w: it is no regular file, but has the mode %v", ErrFormat, info.Mode())
	}
	var f File
	if f.File, err = os.Open(path); err != nil {
		return File{}, err
	}
	if info, err = f.Stat(); err == nil { // again, since another file may have taken the name
		f.Header, err = ReadHeader(f, info.Size())
	}
	if err != nil {
		_ = f.Close() // nothing was written
		return File{}, err
	}
	return f, nil
}

// ShapeIn returns the array's shape in elements of type t, and whether it is made of those.
func (h Header) ShapeIn(t Type) (shape []int, ok bool) {
	outer := max(0, len(h.Shape)-len(t.Dims))
	return h.Shape[:outer:outer], h.Type.Matches(t.Item()) && slices.Equal(h.Shape[outer:], t.Dims)
}

// MisreadHeader returns the length of r's .npy header, if it has one and reading it as elements
// of type T must be a mistake. That is so unless they are bytes. Otherwise it returns 0.
func MisreadHeader[T any](r io.ReaderAt) int {
	if reflect.TypeFor[T]().Kind() == reflect.Uint8 {
		return 0
	}
	// The whole text must be there, since bare elements may well start as a header does.
	if text, end, err := readText(r); err == nil && isDictionary(text) {
		return end
	}
	return 0
}

// isDictionary asks less than the parser does, so that it also knows a file of objects.
func isDictionary(text string) bool {
	text = strings.ReplaceAll(strings.TrimSpace(text), `"`, "'") // Python takes either quote
	return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") &&
		strings.Contains(text, "'descr'") && strings.Contains(text, "'fortran_order'") && strings.Contains(text, "'shape'")
}
