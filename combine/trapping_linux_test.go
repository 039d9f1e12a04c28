package combine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/tuning/isa"
)

func TestAHostThatTrapsFloatingPointExceptionsLoadsEveryPackage(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the compiler")
	}
	cgo, _ := exec.Command("go", "env", "CGO_ENABLED").Output()
	if _, err := exec.LookPath("cc"); err != nil || strings.TrimSpace(string(cgo)) != "1" {
		t.Skip("needs cgo and a C compiler")
	}
	host, library := filepath.Join(t.TempDir(), "host"), filepath.Join(t.TempDir(), "library.so")
	for _, build := range []*exec.Cmd{
		exec.Command("cc", "-o", host, "testdata/trapping/host.c", "-ldl", "-lm"),
		exec.Command("go", "build", "-buildvcs=false", "-buildmode=c-shared", "-o", library, "./testdata/trapping/library"),
	} {
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", build, err, out)
		}
	}
	load := func(setting string) (string, error) {
		run := exec.CommandContext(t.Context(), host, library)
		run.Env = append(os.Environ(), setting)
		out, err := run.CombinedOutput()
		return string(out), err
	}
	if out, err := load("RAISE_INVALID=1"); out == "cannot trap" {
		t.Skip("this CPU has no such traps")
	} else if err == nil {
		t.Fatalf("the host survives 0/0, so it would show nothing: %s", out)
	}
	for _, set := range isa.Usable() {
		if out, err := load("LOCKSTEP_ISA=" + set); err != nil || out != "total 7" {
			t.Errorf("%s: %v\n%s", set, err, out)
		}
	}
}
