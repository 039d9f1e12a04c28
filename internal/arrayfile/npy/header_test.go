package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// fileOf returns a file with this text, and 64 bytes after it.
func fileOf(version byte, text string) []byte {
	prefix := binary.LittleEndian.AppendUint32([]byte(magic+string(version)+"\x00"), uint32(len(text)))
	if version == 1 {
		prefix = prefix[:10]
	}
	return slices.Concat(prefix, []byte(text), make([]byte, 64))
}

func textOf(descr, shape string) string {
	return fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s}\n", descr, shape)
}

func read(file []byte) (Header, error) { return ReadHeader(bytes.NewReader(file), int64(len(file))) }

var goodTexts = map[string]string{
	textOf("'<f8'", "()"):                                             "'<f8' [] 8",
	textOf("'>c16'", "(2, 2,)"):                                       "'>c16' [2 2] 64",
	textOf("'=i2'", "(3L, 0L)"):                                       "'<i2' [3 0] 0",
	textOf("'<U3'", "(2,)"):                                           "'<U3' [2] 24",
	textOf("'<M8[ns]'", "(2,)"):                                       "'<M8[ns]' [2] 16",
	textOf("[]", "(9999,)"):                                           "[] [9999] 0",
	textOf("[(u'a', '|b1'), ('', '|V3'), ('b', '|V4')]", "()"):        "[('a', '|b1'), ('', '|V3'), ('b', '<V4')] [] 8",
	textOf("[(('title', 'a'), ('<i2', (2,)), (3,),),]", "()"):         "[('a', '<i2', (3, 2))] [] 12",
	textOf(`[("it's", '|u1'), ('\\\'"\n\xe9\u4e00', '|u1')]`, "()"):   `[("it's", '|u1'), ("\\'\"\né一", '|u1')] [] 2`,
	textOf("[(' \xe9 ', '|u1')]", "()"):                               "[(' é ', '|u1')] [] 1",
	"\t{\"shape\":(1,),\n\"fortran_order\":True,\"descr\":\"|u1\",} ": "'|u1' [1] 1",
}

func TestHeadersAreReadAsPythonReadsThem(t *testing.T) {
	for text, want := range goodTexts {
		for _, version := range []byte{1, 2} {
			file := fileOf(version, text)
			h, err := read(file)
			if got := fmt.Sprint(h.Type.descr(), " ", h.Shape, h.Bytes()); err != nil || got != want || h.Start != len(file)-64 {
				t.Errorf("%q: got %s from offset %d, and %v; want %s", text, got, h.Start, err, want)
			}
		}
	}
}

var badTexts = map[string]string{
	"":                                   `in the place of "{"`,
	"{}":                                 "each of descr",
	"{'shape': (), 'shape': ()}":         "each of descr",
	"{'size': 3}":                        `unknown key "size"`,
	"{'fortran_order': 1}":               `in the place of "False"`,
	"{'descr': '<f8":                     "the rest of a string",
	textOf("'<f8'", "()") + "x":          "its end",
	textOf("'<f8'", "(-1,)"):             "a size",
	textOf("'<f8'", "(1.0,)"):            `in the place of ")"`,
	textOf("'<f8'", "(9,)"):              "64 bytes after its header",
	textOf("'|O'", "()"):                 "Python objects",
	textOf("[('a', [('b', '|O')])]", ""): "Python objects",
	textOf("''", "()"):                   "unknown type",
	textOf("'<x8'", "()"):                "unknown type",
	textOf("'<f-8'", "()"):               "unknown type",

	textOf("'<U9223372036854775807'", "()"):                                           "unknown type",
	textOf("'<f8'", "(99999999999999999999,)"):                                        "overflows",
	textOf("'<f8'", "(2147483647, 2147483647, 2147483647, 0)"):                        "overflows",
	textOf("[('a', '<f8', (2147483647, 2147483647, 2147483647))]", "()"):              "overflows",
	textOf("["+strings.Repeat("('', '|V2', (2147483647, 2147483647)),", 3)+"]", "()"): "overflows",
	textOf("'<f8'", "("+strings.Repeat("1,", 65)+")"):                                 "more than 64 dimensions",
	textOf(strings.Repeat("[('a', ", 5000), "()"):                                     "nested",
	textOf(strings.Repeat("(", 50_000), "()"):                                         "nested",
}

func TestABadHeaderIsRefusedWithItsCause(t *testing.T) {
	files := map[string]string{
		string(fileOf(4, "{}")):                         "version is 4.0",
		string(fileOf(2, strings.Repeat(" ", 1<<20+1))): "claims a header of 1048577 bytes",
		"PK\x03\x04": "does not start with",
	}
	for text, want := range badTexts {
		files[string(fileOf(1, text))] = want
	}
	for file, want := range files {
		if _, err := read([]byte(file)); !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), want) || len(err.Error()) > 300 {
			t.Errorf("%.100q: got %v, want %q", file, err, want)
		}
	}
}

func TestAFileIsCutShortAtEveryLength(t *testing.T) {
	for name := range samples {
		file := sample(t, name)
		for n := range len(file) + 1 {
			_, err := read(file[:n])
			if short := errors.Is(err, ErrFormat) && errors.Is(err, io.ErrUnexpectedEOF); n < len(file) && !short || n == len(file) && err != nil {
				t.Errorf("%d bytes of %s: got %v", n, name, err)
			}
		}
	}
}

func TestFortransOrderCountsOnlyWhereItDiffers(t *testing.T) {
	for shape, want := range map[string]bool{"()": false, "(5,)": false, "(1, 5, 1)": false, "(2, 0, 2)": false, "(2, 1, 2)": true} {
		if h, err := read(fileOf(1, strings.Replace(textOf("'|u1'", shape), "False", "True", 1))); err != nil || h.Fortran != want {
			t.Errorf("%s: got %v and %v", shape, h.Fortran, err)
		}
	}
}

func TestAHeaderIsWrittenAsNumPyWritesIt(t *testing.T) {
	float, _ := TypeOf(reflect.TypeFor[float64]())
	if got, err := Encode(float, []int{6}); err != nil || !bytes.Equal(got, sample(t, "version1")[:128]) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestAHeaderTakesTheOldestVersionThatHoldsIt(t *testing.T) {
	for name, want := range map[string]byte{"a": 1, strings.Repeat("a", 1<<16): 2, "質": 3, strings.Repeat("a", 1<<20): 0} {
		record := Type{Size: 1, Fields: []Field{{Name: name, Type: Type{Size: 1, Code: "u1"}}}}
		header, err := Encode(record, []int{0})
		if want == 0 && err != nil {
			continue
		}
		if h, err := read(header); err != nil || header[6] != want || h.Start != len(header) || h.Start%64 != 0 || !h.Type.Matches(record) {
			t.Errorf("%.10s: got version %d and %v", name, header[6], err)
		}
	}
}

// FuzzReadHeader holds that any file is refused as ErrFormat, or else has its array and a header that can be written again.
func FuzzReadHeader(f *testing.F) {
	for _, texts := range []map[string]string{goodTexts, badTexts} {
		for text := range texts {
			f.Add(byte(1+len(text)%3), text[:min(len(text), 200)])
		}
	}
	f.Fuzz(func(t *testing.T, version byte, text string) {
		for _, file := range [][]byte{fileOf(version, text), []byte(magic + text)} {
			h, err := read(file)
			if err != nil {
				if !errors.Is(err, ErrFormat) || strings.ContainsAny(err.Error(), "\n\x1b") {
					t.Fatalf("got %q", err)
				}
				continue
			}
			if h.Bytes() < 0 || h.Start+h.Bytes() > len(file) {
				t.Fatalf("%+v does not fit %d bytes", h, len(file))
			}
			header, err := Encode(h.Type, h.Shape)
			if err != nil {
				continue // nested subarrays, once joined, may have too many dimensions
			}
			again, err := read(append(header, make([]byte, h.Bytes())...))
			if err != nil || !again.Type.Matches(h.Type) || again.Type.Size != h.Type.Size || !slices.Equal(again.Shape, h.Shape) {
				t.Fatalf("%q is read as %+v and %v, and not as %+v", header, again, err, h)
			}
		}
	})
}
