package npy

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

// NumPy wrote the files in testdata. Each has so many bytes of elements.
var samples = map[string]int{"version1": 48, "version2": 48, "version3": 48, "records": 48, "empty": 0}

func sample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".npy")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAHeaderIsFoundOnlyIfItIsWhole(t *testing.T) {
	for name, elements := range samples {
		data := sample(t, name)
		header := len(data) - elements
		for n := range len(data) + 1 {
			want := header
			if n < header {
				want = 0
			}
			if got := MisreadHeader[float64](bytes.NewReader(data[:n])); got != want {
				t.Errorf("%d bytes of %s: got %d, want %d", n, name, got, want)
			}
		}
	}
}

func TestOnlyAHeaderPassesForOne(t *testing.T) {
	good := string(sample(t, "version1"))
	for _, c := range []struct {
		old, new string
		want     int
	}{
		{"'", `"`, 128},
		{"'descr': '<f8', 'fortran_order': False", "'fortran_order': False, 'descr': '<f8'", 128},
		{"NUMPY", "NUMPX", 0},
		{"Y\x01\x00", "Y\x00\x00", 0},
		{"Y\x01\x00", "Y\x01\x01", 0},
		{"Y\x01\x00", "Y\x02\x00", 0}, // which makes the length enormous
		{"v\x00{", "\x00\x00{", 0},
		{"{", " ", 0},
		{"}", " ", 0},
		{"descr", "other", 0},
		{"order", "other", 0},
		{"shape", "other", 0},
	} {
		if got := MisreadHeader[float64](strings.NewReader(strings.ReplaceAll(good, c.old, c.new))); got != c.want {
			t.Errorf("with %q for %q: got %d, want %d", c.new, c.old, got, c.want)
		}
	}
}

func TestOnlyBytesMayBeReadFromAHeader(t *testing.T) {
	type octet byte
	r := bytes.NewReader(sample(t, "version1"))
	got := [...]int{MisreadHeader[byte](r), MisreadHeader[octet](r), MisreadHeader[int8](r), MisreadHeader[bool](r), MisreadHeader[[4]byte](r)}
	if got != [...]int{0, 0, 128, 128, 128} {
		t.Errorf("got %v", got)
	}
}
