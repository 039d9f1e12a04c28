package isa

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"
)

func TestASetNeedsBothSources(t *testing.T) {
	all := vectors{avx2: true, avx512: true, neon: true}
	for _, c := range []struct {
		goos, goarch string
		other        vectors
		want         []string
	}{
		{"linux", "amd64", all, []string{Generic, AVX2, AVX512}},
		{"darwin", "amd64", vectors{avx2: true}, []string{Generic, AVX2}},
		{"linux", "amd64", vectors{avx512: true}, []string{Generic}},
		{"linux", "amd64", vectors{}, []string{Generic}},
		{"netbsd", "amd64", all, []string{Generic}},
		{"netbsd", "arm64", all, []string{Generic, NEON}},
		{"linux", "arm64", vectors{}, []string{Generic}},
		{"linux", "386", all, []string{Generic}},
		{"js", "wasm", all, []string{Generic}},
	} {
		for _, got := range [][]string{usable(c.goos, c.goarch, all, c.other), usable(c.goos, c.goarch, c.other, all)} {
			if !slices.Equal(got, c.want) {
				t.Errorf("%s/%s with %+v: got %v, want %v", c.goos, c.goarch, c.other, got, c.want)
			}
		}
	}
}

func TestAVX512NeedsEveryFeatureOfItsLoops(t *testing.T) {
	saved := cpu.X86
	defer func() { cpu.X86 = saved }()
	x86 := &cpu.X86
	features := []struct {
		id   cpuid.FeatureID
		flag *bool
	}{
		{cpuid.AVX, &x86.HasAVX}, {cpuid.AVX2, &x86.HasAVX2}, {cpuid.BMI2, &x86.HasBMI2},
		{cpuid.AVX512F, &x86.HasAVX512}, {cpuid.AVX512F, &x86.HasAVX512F},
		{cpuid.AVX512BW, &x86.HasAVX512BW}, {cpuid.AVX512DQ, &x86.HasAVX512DQ}, {cpuid.AVX512VL, &x86.HasAVX512VL},
	}
	var info cpuid.CPUInfo
	for _, f := range features {
		info.Enable(f.id)
		*f.flag = true
	}
	hasAVX512 := func() bool {
		return slices.Contains(usable("linux", "amd64", reportedByCPUID(&info), allowedByGo()), AVX512)
	}
	if !hasAVX512() {
		t.Fatal("AVX-512 is refused with every feature present")
	}
	for _, f := range features {
		*f.flag = false
		if hasAVX512() {
			t.Errorf("AVX-512 is used where Go forbids %v", f.id)
		}
		*f.flag = true
		info.Disable(f.id)
		if hasAVX512() {
			t.Errorf("AVX-512 is used where cpuid lacks %v", f.id)
		}
		info.Enable(f.id)
	}
}

func TestGODEBUGTurnsVectorsOff(t *testing.T) {
	if os.Getenv("ISA_CHILD") != "" {
		fmt.Printf("chosen: %s\n", Chosen)
		return
	}
	if runtime.GOARCH != "amd64" || !slices.Contains(Usable(), AVX2) {
		t.Skip("needs AVX2")
	}
	for _, c := range []struct{ godebug, wanted, want string }{
		{"cpu.avx512f=off", "", AVX2},
		{"cpu.avx512f=off", AVX512, AVX2},
		{"cpu.avx2=off", "", Generic},
		{"cpu.avx2=off", AVX2, Generic},
		{"cpu.avx=off", "", Generic},
		{"cpu.all=off", "", Generic},
	} {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "ISA_CHILD=1", "GODEBUG="+c.godebug, "LOCKSTEP_ISA="+c.wanted)
		out, err := child.CombinedOutput()
		if err != nil || !strings.Contains(string(out), "chosen: "+c.want+"\n") {
			t.Errorf("GODEBUG=%s LOCKSTEP_ISA=%s: want %s, got %v:\n%s", c.godebug, c.wanted, c.want, err, out)
		}
	}
}

func TestLosingF16CKeepsTheSet(t *testing.T) {
	if os.Getenv("ISA_CHILD") != "" {
		fmt.Printf("chosen: %s, F16C: %v\n", Chosen, F16C)
		return
	}
	if !F16C || !slices.Contains(Usable(), AVX2) {
		t.Skip("needs AVX2 and F16C")
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "ISA_CHILD=1", "GODEBUG=cpu.f16c=off", "LOCKSTEP_ISA="+AVX2)
	if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "chosen: avx2, F16C: false\n") {
		t.Errorf("got %v:\n%s", err, out)
	}
}
