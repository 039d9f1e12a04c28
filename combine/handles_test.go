package combine_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
)

func (s spec[T]) handles() (combine.Datatype, combine.Opcode) { return s.datatype, s.code }

// checkBytes reduces as many elements as in holds.
func (s spec[T]) checkBytes(t *testing.T, in, inout []byte) {
	if s.datatype.Size() != elem.Size[T]() {
		t.Fatalf("%v has size %d", s.datatype, s.datatype.Size())
	}
	n := len(in) / elem.Size[T]()
	decode := func(raw []byte) []T {
		x := make([]T, n)
		copy(elem.Bytes(x), raw)
		for i := 0; s.datatype == combine.Bool && i < n; i++ {
			elem.Bytes(x)[i] = min(raw[i], 1)
		}
		return x
	}
	want, beyond := decode(inout), slices.Clone(inout[n*elem.Size[T]():])
	for i, v := range decode(in) {
		want[i] = s.want(v, want[i])
	}
	if err := combine.ReduceLocalBytes(in, inout, n, s.datatype, s.code); err != nil {
		t.Fatal(err)
	}
	s.expect(t, "as bytes", decode(inout), want)
	if !bytes.HasSuffix(inout, beyond) {
		t.Fatalf("%v wrote past its count", s)
	}
}

func TestReduceLocalBytesAtEveryAlignment(t *testing.T) {
	combine.EachISA(t, func(t *testing.T) {
		random := rand.NewChaCha8([32]byte{})
		for _, s := range everySpec() {
			for offset := 0; offset < 18; offset++ {
				if datatype, _ := s.handles(); datatype != 0 {
					raw := make([]byte, 1000)
					_, _ = random.Read(raw)
					s.checkBytes(t, raw[offset:][:19*offset+5], raw[500+offset/2:])
				}
			}
		}
	})
}

func FuzzReduceLocalBytes(f *testing.F) {
	f.Add(bytes.Repeat([]byte{1, 2, 0xff, 0x7f, 0}, 60), 9, int32(combine.Float64), int32(combine.OpMin), uint8(3))
	f.Add([]byte{1, 2, 3, 4}, -1, int32(combine.Int8), int32(combine.OpSum), uint8(0))
	f.Add([]byte{1, 2, 3, 4}, 1, int32(99), int32(-1), uint8(0))
	specs := everySpec()
	f.Fuzz(func(t *testing.T, raw []byte, count int, typeHandle, opHandle int32, offset uint8) {
		datatype, op := combine.Datatype(typeHandle), combine.Opcode(opHandle)
		raw = slices.Clone(raw)[min(len(raw), int(offset)):]
		in, inout := raw[:len(raw)/2], raw[len(raw)/2:]
		i := slices.IndexFunc(specs, func(s checker) bool { d, o := s.handles(); return d != 0 && d == datatype && o == op })
		if i >= 0 && count >= 0 && count <= len(in)/datatype.Size() {
			specs[i].checkBytes(t, in[:count*datatype.Size()], inout)
			return
		}
		before := slices.Clone(raw)
		err := combine.ReduceLocalBytes(in, inout, count, datatype, op)
		if i >= 0 != errors.Is(err, combine.ErrLength) || err == nil || !bytes.Equal(raw, before) {
			t.Errorf("bad input gave %v, or was written", err)
		}
	})
}
