// Package npy recognises NumPy's .npy files, whose header would pass for elements.
//
// Such a file starts with six magic bytes, two of version, and the length of the text that
// follows: little-endian, in two bytes for version 1 and in four for versions 2 and 3. The
// text is a Python dictionary with three keys, padded with white space. Then come the elements.
package npy

import (
	"encoding/binary"
	"io"
	"reflect"
	"strings"
)

const (
	magic = "\x93NUMPY"
	// longestText bounds what is read. A structured type would need about 500,000 fields to reach it.
	longestText = 16 << 20
)

// MisreadHeader returns the length of r's .npy header, if it has one and reading it as elements
// of type T must be a mistake. That is so unless they are bytes. Otherwise it returns 0.
func MisreadHeader[T any](r io.ReaderAt) int {
	if reflect.TypeFor[T]().Kind() == reflect.Uint8 {
		return 0
	}
	return headerLength(r)
}

// headerLength returns 0 unless a whole header can be read, since bare elements may well
// start as one does.
func headerLength(r io.ReaderAt) int {
	start, length := findText(r)
	if length == 0 || length > longestText {
		return 0
	}
	text := make([]byte, length)
	if n, _ := r.ReadAt(text, int64(start)); n < len(text) || !isDictionary(string(text)) {
		return 0
	}
	return start + len(text)
}

// findText returns where the text starts and how long it claims to be, or zeros.
func findText(r io.ReaderAt) (start int, length uint32) {
	var prefix [12]byte
	if n, _ := r.ReadAt(prefix[:], 0); n < len(prefix) {
		return 0, 0
	}
	switch string(prefix[:8]) {
	case magic + "\x01\x00":
		return 10, uint32(binary.LittleEndian.Uint16(prefix[8:]))
	case magic + "\x02\x00", magic + "\x03\x00":
		return 12, binary.LittleEndian.Uint32(prefix[8:])
	}
	return 0, 0
}

func isDictionary(text string) bool {
	text = strings.ReplaceAll(strings.TrimSpace(text), `"`, "'") // Python takes either quote
	return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") &&
		strings.Contains(text, "'descr'") && strings.Contains(text, "'fortran_order'") && strings.Contains(text, "'shape'")
}
