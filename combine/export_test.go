package combine

import (
	"fmt"
	"os"
	"slices"
	"testing"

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
				if k != nil && (k.Vector.Into == nil && (set != isa.NEON || !pairs) || k.Vector.Fold == nil && !pairs) {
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
