package npy

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
)

type pair struct {
	A uint8
	B uint16
}

// A countingFile has no end. Each byte is the sum of its offset's millions and units.
type countingFile struct{ longestRead int }

func (f *countingFile) ReadAt(p []byte, offset int64) (int, error) {
	f.longestRead = max(f.longestRead, len(p))
	for i := range p {
		at := int(offset) + i
		p[i] = byte(at/1e6 + at%1e6)
	}
	return len(p), nil
}

func conversionOf(t *testing.T, descr string) *Conversion {
	memory, _ := TypeOf(reflect.TypeFor[pair]())
	h, err := parse(textOf(descr, "()"))
	if err != nil || !h.Type.Matches(memory) {
		t.Fatalf("got %v and %v", h.Type, err)
	}
	return NewConversion(memory, h.Type)
}

func TestVastPaddingIsNeverRead(t *testing.T) {
	file, got := new(countingFile), make([]pair, 2)
	c := conversionOf(t, "[('A', '|u1'), ('', '|V99999999'), ('B', '>u2'), ('', '|V999998')]") // of 101 million bytes
	_, err := c.Reader(file, 3).ReadAt(elem.Bytes(got), 4)
	if want := []pair{{104, 204<<8 | 205}, {205, 49<<8 | 50}}; err != nil || !slices.Equal(got, want) || file.longestRead > 2 {
		t.Errorf("got %v and %v, in reads of up to %d bytes; want %v", got, err, file.longestRead, want)
	}
}

func TestAFileThatShrinksIsCutShort(t *testing.T) {
	for _, descr := range []string{"[('A', '|u1'), ('', '|V1'), ('B', '<u2')]", "[('A', '|u1'), ('B', '<u2')]", "[('A', '|u1'), ('', '|V999999'), ('B', '<u2')]"} {
		if _, err := conversionOf(t, descr).Reader(bytes.NewReader(make([]byte, 5)), 0).ReadAt(make([]byte, 8), 0); !errors.Is(err, ErrFormat) {
			t.Errorf("%s: got %v", descr, err)
		}
	}
}

// A spy is a file that records where its last call's bytes were in memory.
type spy struct{ first *byte }

func (s *spy) ReadAt(p []byte, _ int64) (int, error)  { s.first = &p[0]; return len(p), nil }
func (s *spy) WriteAt(p []byte, _ int64) (int, error) { return s.ReadAt(p, 0) }

func TestItemsWithNoPaddingAreNotCopied(t *testing.T) {
	item, _ := TypeOf(reflect.TypeFor[struct{ X, Y float32 }]())
	items, written, read := make([]byte, 16), new(spy), new(spy)
	_, _ = Writer(item, written, 64).WriteAt(items, 0)
	_, _ = NewConversion(item, item).Reader(read, 64).ReadAt(items, 0)
	if written.first != &items[0] || read.first != &items[0] {
		t.Error("the file was given a copy")
	}
}
