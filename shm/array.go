package shm

import (
	"fmt"
	"os"
	"reflect"

	"github.com/lockstep/lockstep/internal/arrayfile/npy"
)

// ErrFormat marks a file that is no NumPy .npy: one that is cut short or damaged, holds Python
// objects, or claims a header of more than 1 MiB or a shape that overflows an int.
// It comes from [ArrayShape], [OpenArray] and ranks.LoadArray. Bytes after the array are ignored.
var ErrFormat = npy.ErrFormat

// ArrayShape returns the shape of the array in a .npy file, as NumPy has it. It reads only the header.
func ArrayShape(path string) ([]int, error) {
	f, err := npy.Open(path)
	if err != nil {
		return nil, fmt.Errorf("shm.ArrayShape %q: %w", path, err)
	}
	defer f.Close()
	return f.Shape, nil
}

// OpenArray maps the elements of a .npy file, as [OpenReadOnly] maps bare ones. T is as for
// ranks.SaveArray. If it is an array, its dimensions are the file's last, and shape leaves them out.
//
// Nothing is converted. So a file of another type, with fields at other offsets, in Fortran's order or in
// the other byte order is [ErrType]. ranks.LoadArray reads all but the first. If T holds bools,
// they are all read at once, and one that is neither 0 nor 1 is [ErrFormat].
func OpenArray[T any](path string) (b *Buffer[T], shape []int, err error) {
	m, shape, err := mapArray(path, reflect.TypeFor[T]())
	if err != nil {
		return nil, nil, fmt.Errorf("shm.OpenArray %q: %w", path, err)
	}
	n := 1
	for _, size := range shape {
		n *= size
	}
	return newBuffer[T](m, n), shape, nil
}

// mapArray returns a mapping whose pages start with the first element.
func mapArray(path string, element reflect.Type) (mapping, []int, error) {
	t, err := npy.TypeOf(element)
	if err != nil {
		return mapping{}, nil, fmt.Errorf("%w: %w", ErrType, err)
	}
	f, err := npy.Open(path)
	if err != nil {
		return mapping{}, nil, err
	}
	defer f.Close()
	shape, ok := f.ShapeIn(t)
	if !ok {
		return mapping{}, nil, fmt.Errorf("%w: the file holds %v in the shape %v, and %v is %v", ErrType, f.Type, f.Shape, element, t)
	}
	conversion := npy.NewConversion(t.Item(), f.Type)
	if fault := faultInLayout(f.Header, conversion, element); fault != "" {
		return mapping{}, nil, fmt.Errorf("%w: %s; ranks.LoadArray converts that", ErrType, fault)
	}
	m, err := mapFile(f.File, f.Start+f.Bytes(), os.O_RDONLY)
	if err != nil {
		return mapping{}, nil, err
	}
	if m.pages = m.pages[f.Start:]; !conversion.BoolsAreValid(m.pages) {
		_ = m.close() // the file's fault is the one to report
		return mapping{}, nil, fmt.Errorf("%w: it has a bool that is neither 0 nor 1; ranks.LoadArray takes that as true", ErrFormat)
	}
	return m, shape, nil
}

// faultInLayout says why a file's elements cannot be used where they lie, or returns "".
func faultInLayout(h npy.Header, conversion *npy.Conversion, element reflect.Type) string {
	switch {
	case h.Fortran:
		return "the file is in Fortran's order"
	case conversion.Swaps():
		return fmt.Sprintf("the file's %v is in the other byte order", h.Type)
	case !conversion.SameOffsets():
		return fmt.Sprintf("the file's %v is not laid out as %v is", h.Type, element)
	case h.Start%element.Align() != 0:
		return fmt.Sprintf("the elements start at offset %d, which is not aligned for %v", h.Start, element)
	}
	return ""
}
