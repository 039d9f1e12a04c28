package npy

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/elem"
)

// nativeOrder marks a type in this machine's byte order, and foreignOrder one in the other.
var nativeOrder, foreignOrder = func() (string, string) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return "<", ">"
	}
	return ">", "<"
}()

// A Type is one of NumPy's dtypes: an item, or an array of items. An item is a scalar or a record.
type Type struct {
	Dims    []int   // of the array, or none
	Size    int     // of an item in bytes, with its padding
	Code    string  // of a scalar, such as "f8"; a record has none
	Swapped bool    // a scalar is in the other byte order
	Fields  []Field // of a record
}

// A Field is a named part of a record.
type Field struct {
	Name   string
	Offset int
	Type
}

// TypeOf returns the dtype that has the layout of a Go type. A field named _ is padding.
func TypeOf(t reflect.Type) (Type, error) {
	scalar := func(letter string) (Type, error) {
		return Type{Size: int(t.Size()), Code: fmt.Sprint(letter, t.Size())}, nil
	}
	switch k := t.Kind(); {
	case k == reflect.Bool:
		return scalar("b")
	case k == reflect.Float32 || k == reflect.Float64 || elem.HalfOf(t) == elem.Float16:
		return scalar("f")
	case reflect.Int <= k && k <= reflect.Int64:
		return scalar("i")
	case reflect.Uint <= k && k <= reflect.Uintptr:
		return scalar("u")
	case k == reflect.Complex64 || k == reflect.Complex128:
		return scalar("c")
	case k == reflect.Array:
		array, err := TypeOf(t.Elem())
		array.Dims = slices.Insert(array.Dims, 0, t.Len())
		return array, err
	case k == reflect.Struct:
		return recordOf(t)
	}
	return Type{}, fmt.Errorf("%v is no number, bool, array or struct", t)
}

func recordOf(t reflect.Type) (Type, error) {
	record := Type{Size: int(t.Size())}
	for field := range t.Fields() {
		if field.Name == "_" {
			continue
		}
		part, err := TypeOf(field.Type)
		if err != nil {
			return Type{}, err
		}
		record.Fields = append(record.Fields, Field{field.Name, int(field.Offset), part})
	}
	return record, nil
}

// Item returns the type without its Dims.
func (t Type) Item() Type {
	t.Dims = nil
	return t
}

// Matches reports whether two types hold the same values, whatever their offsets and byte orders.
func (t Type) Matches(u Type) bool {
	return t.Code == u.Code && slices.Equal(t.Dims, u.Dims) &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Matches(b.Type) })
}

// bytes returns the size of the whole type, which is known to fit an int.
func (t Type) bytes() int {
	n, _ := product(t.Size, t.Dims)
	return n
}

// product returns the bytes in an array, and whether they fit an int. Like NumPy, it
// refuses an empty array that would be too large with 1 for each 0.
func product(size int, dims []int) (bytes int, ok bool) {
	bytes, bound := size, max(1, size)
	for _, n := range dims {
		if n > math.MaxInt/bound {
			return 0, false
		}
		bytes, bound = bytes*n, bound*max(1, n)
	}
	return bytes, true
}

// descr writes the type as a header has it.
func (t Type) descr() string {
	if len(t.Dims) > 0 {
		return "(" + t.descrOfField() + ")"
	}
	if t.Code != "" {
		return quote(t.order() + t.Code)
	}
	var fields []string
	end := 0
	padTo := func(offset int) {
		if offset > end {
			fields = append(fields, fmt.Sprintf("('', '|V%d')", offset-end))
		}
	}
	for _, f := range t.Fields {
		padTo(f.Offset)
		fields, end = append(fields, fmt.Sprintf("(%s, %s)", quote(f.Name), f.descrOfField())), f.Offset+f.bytes()
	}
	padTo(t.Size)
	return "[" + strings.Join(fields, ", ") + "]"
}

// descrOfField writes an item's type, and then any shape.
func (t Type) descrOfField() string {
	if len(t.Dims) > 0 {
		return t.Item().descr() + ", " + tuple(t.Dims)
	}
	return t.descr()
}

func (t Type) order() string {
	switch {
	case t.Swapped:
		return foreignOrder
	case t.Size == 1:
		return "|"
	}
	return nativeOrder
}

// String names the type for an error: as a header does, and a number as Go and NumPy do too.
func (t Type) String() string {
	const longest = 1000 // characters, since a file may have any number of fields
	text := t.descr()
	if short := fmt.Sprintf("%.*s", longest, text); short != text {
		return short + "…"
	}
	names := map[string]string{"i": "int", "u": "uint", "f": "float", "c": "complex"}
	if name, ok := names[strings.TrimRight(t.Code, "0123456789")]; ok {
		return fmt.Sprintf("%s%d (%s)", name, 8*t.Size, text)
	}
	if t.Code == "b1" {
		return fmt.Sprintf("bool (%s)", text)
	}
	return text
}

// quote writes a Python string. It escapes whatever cannot be printed.
func quote(text string) string {
	quoted := strconv.Quote(text)
	if strings.ContainsAny(text, `'"`) {
		return quoted
	}
	return "'" + quoted[1:len(quoted)-1] + "'"
}

// tuple writes a Python tuple.
func tuple(numbers []int) string {
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
	if len(numbers) == 1 {
		text += ","
	}
	return "(" + text + ")"
}
