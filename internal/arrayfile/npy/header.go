package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// ErrFormat marks a file that is no .npy, or that is damaged.
var ErrFormat = errors.New("invalid .npy file")

const (
	magic = "\x93NUMPY"
	// longestText bounds what is read. A structured type would need about 40,000 fields to reach it.
	longestText = 1 << 20
	// mostDims is NumPy's own limit.
	mostDims = 64
	// alignment is that of the elements in a file that we write, and in NumPy's.
	alignment = 64
)

// A Header describes the array in a file.
type Header struct {
	Type    Type
	Shape   []int
	Fortran bool // the first index varies fastest, and not the last
	Start   int  // where the elements do
}

// Bytes returns the length of the elements.
func (h Header) Bytes() int {
	n, _ := product(h.Type.bytes(), h.Shape)
	return n
}

// ReadHeader returns the header of a file of this length, which must hold all the elements.
func ReadHeader(r io.ReaderAt, length int64) (Header, error) {
	text, start, err := readText(r)
	if err != nil {
		return Header{}, err
	}
	h, err := parse(text)
	if err == nil {
		err = h.checkSize()
	}
	if err != nil {
		return Header{}, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	if has := length - int64(start); has < int64(h.Bytes()) {
		return Header{}, cutShort("it has %d bytes after its header, and shape %v of %v needs %d", has, h.Shape, h.Type, h.Bytes())
	}
	long := slices.DeleteFunc(slices.Clone(h.Shape), func(n int) bool { return n == 1 })
	h.Start, h.Fortran = start, h.Fortran && len(long) > 1 && h.Bytes() > 0 // or else both orders are one
	return h, nil
}

func (h Header) checkSize() error {
	dims := slices.Concat(h.Shape, h.Type.Dims)
	if len(dims) > mostDims {
		return fmt.Errorf("the shape has %d dimensions, and NumPy takes at most %d", len(dims), mostDims)
	}
	if bytes, ok := product(h.Type.Size, dims); !ok || bytes > math.MaxInt-2*longestText {
		return fmt.Errorf("the size of shape %v of %v overflows an int", h.Shape, h.Type)
	}
	return nil
}

// readText returns a header's text in UTF-8, and where that ends.
func readText(r io.ReaderAt) (text string, end int, err error) {
	var prefix [12]byte // with the longer of the two lengths; a whole header has at least as many bytes
	n, err := r.ReadAt(prefix[:], 0)
	version, start, length := prefix[6], 12, binary.LittleEndian.Uint32(prefix[8:])
	if version == 1 {
		start, length = 10, length&math.MaxUint16
	}
	switch {
	case n < len(prefix) && !errors.Is(err, io.EOF):
		return "", 0, err
	case !strings.HasPrefix(magic, string(prefix[:min(n, len(magic))])):
		return "", 0, fmt.Errorf("%w: it does not start with %+q", ErrFormat, magic)
	case n < len(prefix):
		return "", 0, cutShort("it has only %d bytes", n)
	case version < 1 || version > 3 || prefix[7] != 0:
		return "", 0, fmt.Errorf("%w: its version is %d.%d, and not 1.0, 2.0 or 3.0", ErrFormat, version, prefix[7])
	case length > longestText:
		return "", 0, fmt.Errorf("%w: it claims a header of %d bytes, and the most is %d", ErrFormat, length, longestText)
	}
	raw := make([]byte, length)
	if err := readFull(r, raw, start); err != nil {
		return "", 0, err
	}
	if version == 3 {
		return string(raw), start + len(raw), nil
	}
	var decoded []byte
	for _, latin1 := range raw {
		decoded = utf8.AppendRune(decoded, rune(latin1))
	}
	return string(decoded), start + len(raw), nil
}

func readFull(r io.ReaderAt, data []byte, offset int) error {
	n, err := r.ReadAt(data, int64(offset))
	switch {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return cutShort("it ends before offset %d", offset+len(data))
	}
	return err
}

func cutShort(format string, args ...any) error {
	return fmt.Errorf("%w: it is cut short: %s: %w", ErrFormat, fmt.Sprintf(format, args...), io.ErrUnexpectedEOF)
}

// Encode returns the header of a row-major array, in the oldest version that can hold it.
// It refuses one that ReadHeader would.
func Encode(item Type, shape []int) ([]byte, error) {
	if err := (Header{Type: item, Shape: shape}).checkSize(); err != nil {
		return nil, err
	}
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }", item.descr(), tuple(shape))
	version, start := byte(1), 10
	switch {
	case utf8.RuneCountInString(text) < len(text): // the earlier versions are in Latin-1
		version, start = 3, 12
	case len(text)+alignment > math.MaxUint16:
		version, start = 2, 12
	}
	text += strings.Repeat(" ", alignment-1-(start+len(text))%alignment) + "\n"
	if len(text) > longestText {
		return nil, fmt.Errorf("the header would have %d bytes, and the most is %d", len(text), longestText)
	}
	if _, err := parse(text); err != nil {
		return nil, fmt.Errorf("the file could not be read: %w", err)
	}
	prefix := binary.LittleEndian.AppendUint32(append([]byte(magic), version, 0), uint32(len(text)))
	return append(prefix[:start], text...), nil
}
