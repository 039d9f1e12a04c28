package combine

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// EachISA runs f once on every instruction set that this CPU has.
func EachISA(t *testing.T, f func(t *testing.T)) {
	t.Helper()
	saved := kernels
	defer func() { kernels = saved }()
	for _, set := range isa.Usable() {
		kernels = newTable(set, nil)
		t.Run(set, f)
	}
}

func TestMain(m *testing.M) {
	untested := slices.DeleteFunc(slices.Clone(isa.All), func(set string) bool { return slices.Contains(isa.Usable(), set) })
	fmt.Printf("testing %v; this CPU and build cannot test %v\n", isa.Usable(), untested)
	os.Exit(m.Run())
}

func TestEveryKernelHasItsAssembly(t *testing.T) {
	for _, set := range isa.Usable()[1:] {
		for op, row := range newTable(set, nil).byType {
			for datatype, k := range row {
				if set == isa.AVX2 && !isa.F16C && Opcode(op) == OpSum && Datatype(datatype) == Float16 ||
					set == isa.AVX2 && !isa.FMA && (Opcode(op) == OpMin || Opcode(op) == OpMax) && (Datatype(datatype) == Float32 || Datatype(datatype) == Float64) {
					continue
				}
				pairs := Opcode(op) >= OpMinLoc
				if k != nil && (k.Vector.Into == nil && (set != isa.NEON || !pairs) || (k.Vector.Fold == nil || k.Vector.Rows == nil) && !pairs) {
					t.Errorf("%s lacks %v on %v", set, Opcode(op), Datatype(datatype))
				}
			}
		}
	}
}

func TestWithoutAnExtensionOnlyItsLoopsAreLeftToGo(t *testing.T) {
	if !slices.Contains(isa.Usable(), isa.AVX2) {
		t.Skip("needs AVX2")
	}
	defer func(f16c, fma bool) { isa.F16C, isa.FMA = f16c, fma }(isa.F16C, isa.FMA)
	for _, cpu := range []struct {
		f16c, fma bool
		want      []string
	}{{false, true, []string{"SumFloat16"}}, {true, false, []string{"Min", "Min", "Max", "Max"}}} {
		isa.F16C, isa.FMA = cpu.f16c, cpu.fma
		var inGo []string
		for _, row := range newTable(isa.AVX2, nil).byType {
			for _, k := range row {
				if k != nil && k.Vector.Into == nil && k.ForCollectives.Vector.Into == nil {
					inGo = append(inGo, k.Name)
				}
			}
		}
		if !slices.Equal(inGo, cpu.want) {
			t.Errorf("%+v: Go is left with %v", cpu, inGo)
		}
	}
}

// Where the order cannot show, Go's loop gets only the 16 bytes that the assembly leaves.
func TestFoldLeavesNoRemainderToGo(t *testing.T) {
	for _, set := range isa.Usable()[1:] {
		table := newTable(set, nil)
		for _, k := range []*kernel.Kernel{table.byType[OpSum][Int8], table.byType[OpAnd][Bool], table.byType[OpMax][Float16], table.byType[OpProd][Int64]} {
			for _, n := range []int{128, 248, 1016} {
				if n < k.FoldFrom || len(k.FirstChunk(make([]byte, n))) != n {
					t.Errorf("%s: %s leaves some of %d bytes to Go", set, k.Name, n)
				}
			}
		}
	}
}

func TestOnlyOperatorsOfOneInstructionNarrowWhenLong(t *testing.T) {
	if !slices.Contains(isa.Usable(), isa.AVX2) {
		t.Skip("needs AVX2")
	}
	table := newTable(isa.AVX2, nil)
	for k, narrows := range map[*kernel.Kernel]bool{table.byType[OpSum][Float64]: true, table.byType[OpProd][Int64]: false, table.byType[OpMin][Int64]: false} {
		if (k.For(2*kernel.Chunk) != k) != narrows {
			t.Errorf("%s: narrowing should be %v", k.Name, narrows)
		}
	}
}
