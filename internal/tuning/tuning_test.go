package tuning

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/tuning/isa"
	"github.com/lockstep/lockstep/topo"
)

var epyc = Machine{Caches: topo.Caches{L1: 32 << 10, L2: 512 << 10, L3: 32 << 20}}

func rowOf(t *testing.T, text string) *Row {
	t.Helper()
	row, err := Parse(text, epyc)
	if err != nil {
		t.Fatal(err)
	}
	return row
}

func TestEachCPUTakesItsRowOrItsMakersLatest(t *testing.T) {
	for _, c := range []struct {
		cpu           string
		vendor        cpuid.Vendor
		family, model int
		feature       cpuid.FeatureID
		want          string
	}{
		{"Graviton", cpuid.ARM, 0, 0, cpuid.ASIMD, "generic"},
		{"Broadwell", cpuid.Intel, 6, 79, cpuid.AVX2, "generic"},
		{"Skylake-SP", cpuid.Intel, 6, 85, cpuid.AVX512F, "skylake"},
		{"Ice Lake", cpuid.Intel, 6, 106, cpuid.FSRM, "icelake"},
		{"Diamond Rapids", cpuid.Intel, 19, 1, cpuid.FSRM, "icelake"},
		{"Zen+", cpuid.AMD, 0x17, 0x18, cpuid.AVX2, "generic"},
		{"Zen 2", cpuid.AMD, 0x17, 0x31, cpuid.AVX2, "zen2"},
		{"Zen 3", cpuid.AMD, 0x19, 0x01, cpuid.FSRM, "zen3"},
		{"Zen 4", cpuid.AMD, 0x19, 0x11, cpuid.AVX512F, "zen4"},
		{"Zen 5", cpuid.AMD, 0x1a, 0x02, cpuid.AVX512F, "zen5"},
		{"Zen 5 with AVX-512 hidden", cpuid.AMD, 0x1a, 0x02, cpuid.AVX2, "zen5"},
		{"a later Zen", cpuid.AMD, 0x1b, 0, cpuid.AVX512F, "zen5"},
	} {
		cpu := cpuid.CPUInfo{VendorID: c.vendor, Family: c.family, Model: c.model}
		cpu.Enable(c.feature)
		if got := modelOf(&cpu).name; got != c.want {
			t.Errorf("%s takes %s, want %s", c.cpu, got, c.want)
		}
	}
}

func TestFieldsChangeOnlyThemselves(t *testing.T) {
	want := *rowOf(t, "zen3")
	want.Stream, want.Push, want.Delay = 4<<20, false, 7
	if got := *rowOf(t, "zen3, stream=4194304,push=false,delay=7"); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	want = *rowOf(t, "")
	want.Tile = 64
	if got := *rowOf(t, "tile=64"); got != want {
		t.Errorf("with no row's name, got %+v, want %+v", got, want)
	}
}

func TestEveryRowLiesWithinItsFieldsRanges(t *testing.T) {
	for _, name := range Names() {
		for _, m := range []Machine{epyc, Host, {topo.Caches{L1: 128 << 10, L2: 16 << 20, L3: 1 << 30}, true}} {
			row, _ := Parse(name, m)
			for _, f := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
				value := fmt.Sprint(reflect.ValueOf(*row).FieldByIndex(f.Index))
				if err := new(Row).set(strings.ToLower(f.Name), value); err != nil && !f.Anonymous {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
}

func TestARowLosesTheInstructionsThatTheCPULacks(t *testing.T) {
	if got := rowOf(t, "zen5").OwnAhead; got != (isa.Chosen == isa.AVX512) {
		t.Errorf("with %s, OwnAhead is %v", isa.Chosen, got)
	}
	for text, want := range map[string][2]string{
		"icelake": {isa.AVX512, isa.AVX512}, "skylake": {isa.AVX2, isa.AVX2}, "zen4": {isa.AVX512, isa.AVX2},
	} {
		t.Setenv("LOCKSTEP_TUNE", text)
		if a, b := KernelSets(isa.AVX512); [2]string{a, b} != want {
			t.Errorf("%s: the sets are %s and %s, want %v", text, a, b, want)
		}
		if a, b := KernelSets(isa.NEON); a != isa.NEON || b != isa.NEON {
			t.Errorf("%s turns NEON into %s and %s", text, a, b)
		}
	}
}

func TestWhichLengthsArePushedAndOwned(t *testing.T) {
	lengths := []int{0, 1023, 1024, 4096, 256 << 10, 256<<10 + 1, 16 << 20}
	which := func(is func(int) bool) []int {
		return slices.DeleteFunc(slices.Clone(lengths), func(n int) bool { return !is(n) })
	}
	for name, want := range map[string]struct{ pushed, owned []int }{
		"icelake": {},
		"zen2":    {pushed: []int{0, 16 << 20}},
		"zen3":    {[]int{0, 16 << 20}, []int{4096}},
		"zen4":    {[]int{0, 1023, 1024, 4096, 256 << 10, 16 << 20}, []int{1024, 4096, 256 << 10}},
		"zen5":    {pushed: lengths},
	} {
		row := rowOf(t, name)
		if pushed, owned := which(row.Pushes), which(row.Owns); !slices.Equal(pushed, want.pushed) || !slices.Equal(owned, want.owned) {
			t.Errorf("%s pushes %v and owns %v, want %v", name, pushed, owned, want)
		}
	}
}

func TestTheVariantsOfTwoRanks(t *testing.T) {
	pair := Shape{Ranks: 2, PerL3: 2, Dims: 1, Placed: true, Levels: 1, Stages: 1, Operands: 2, Subtrees: 1}
	const l3 = 16 << 20 // a rank's half
	for _, c := range []struct {
		row  string
		call Call
		want Variant
	}{
		{"generic", Call{Collective: Reduce, Bytes: 8 << 10}, Variant{Form: Staged, StreamFrom: never/2 + 1}},
		{"generic", Call{Collective: Reduce, Bytes: 8, Pointers: true}, Variant{StreamFrom: never/2 + 1}},
		{"icelake", Call{Collective: Reduce, Bytes: 8<<10 + 1}, Variant{StreamFrom: l3 / 2}},
		{"icelake", Call{Collective: Reduce, Bytes: 64 << 10, InPlace: true}, Variant{StreamFrom: never}},
		{"icelake", Call{Collective: Allgather, Bytes: 256 << 10}, Variant{Push: true, StreamFrom: l3 / 2}},
		{"zen4", Call{Collective: Reduce, Bytes: 64 << 10}, Variant{Push: true, CopyIn: true, StreamFrom: l3}},
		{"zen4", Call{Collective: NeighborAllgather, Bytes: 64 << 10}, Variant{StreamFrom: l3}},
		{"zen3", Call{Collective: Scan, Bytes: 32 << 10}, Variant{Form: Staged, StreamFrom: l3}},
		{"zen3", Call{Collective: Reduce, Bytes: 1 << 20}, Variant{StreamFrom: l3}},
		{"zen3", Call{Collective: Reduce, Bytes: 1 << 20, InPlace: true}, Variant{FoldInPlace: true, StreamFrom: never}},
		{"zen3,copyin=16777216", Call{Collective: Reduce, Bytes: 8 << 20}, Variant{Push: true, StreamFrom: l3}},
		{"zen4", Call{Collective: Alltoall, Bytes: 64 << 10}, Variant{Form: Staged, Push: true, StreamFrom: l3}},
		{"zen4", Call{Collective: Alltoall, Bytes: 64 << 10, Started: true}, Variant{Push: true, StreamFrom: l3}},
		{"zen4", Call{Collective: Bcast, Bytes: 1 << 10, Started: true}, Variant{Form: Eager, Push: true, StreamFrom: 2 * l3}},
	} {
		if got := NewTable(rowOf(t, c.row), pair).Choose(c.call); got != c.want {
			t.Errorf("%s, %+v: got %+v, want %+v", c.row, c.call, got, c.want)
		}
	}
}

func TestNoOtherPackageLooksAtTheCPUsModel(t *testing.T) {
	forbidden := []string{"VendorID", "VendorString", "IsVendor", "Family", "Model", "Stepping", "BrandName"}
	parsed := 0
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		path = filepath.ToSlash(path)
		// The tools of bench/peers print the CPU's name above their results.
		if err != nil || !strings.HasSuffix(path, ".go") || filepath.Dir(path) == filepath.FromSlash("../../internal/tuning") || strings.HasPrefix(path, "../../bench/peers/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		parsed++
		for node := range ast.Preorder(file) {
			if s, ok := node.(*ast.SelectorExpr); ok && slices.Contains(forbidden, s.Sel.Name) && importsCPUID(file) {
				t.Errorf("%s reads the CPU's %s", path, s.Sel.Name)
			}
		}
		return nil
	})
	if err != nil || parsed < 100 {
		t.Errorf("it has parsed %d files, and then: %v", parsed, err)
	}
}

func importsCPUID(file *ast.File) bool {
	return slices.ContainsFunc(file.Imports, func(i *ast.ImportSpec) bool { return strings.Contains(i.Path.Value, "cpuid") })
}
