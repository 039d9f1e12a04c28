package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Go's assembler lacks most NEON instructions, so they are written as words. blank, with an
// instruction after it, is a line whose word asm2plan9s fills in. It skips any other spelling.
const blank = "\tWORD $0x00000000 // "

// arm collects lines of arm64 assembly.
type arm struct{ lines []string }

func (t *arm) emit(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "; ") {
		if !strings.HasSuffix(line, ":") && !strings.HasPrefix(line, "\nTEXT") {
			line = "\t" + line
		}
		t.lines = append(t.lines, line)
	}
}

// combine emits va = va ∘ vb.
func (t *arm) combine(r row, a, b int) { t.emitRecipe(r.neon, a, b) }

// emitRecipe emits a recipe on va and vb.
func (t *arm) emitRecipe(recipe neonRecipe, a, b int) {
	names := []string{"{a}", fmt.Sprint("v", a), "{b}", fmt.Sprint("v", b)}
	for i, constant := range recipe.constants() {
		names = append(names, constant, fmt.Sprint("v", firstConstant+i))
	}
	registers := strings.NewReplacer(names...)
	for _, instruction := range recipe {
		t.lines = append(t.lines, blank+registers.Replace(instruction))
	}
}

func registerList(first, count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("V%d.B16", first+i)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// load reads count vectors and advances the pointer.
func (t *arm) load(pointer string, first, count int) {
	t.emit("VLD1.P %d(%s), %s", 16*count, pointer, registerList(first, count))
}

const operand = 16 // the first register for right operands, clear of Fold's accumulators

const firstConstant = operand + 4 // the first of four registers for a recipe's constants

const firstScratch = firstConstant + 4 // the first register that a recipe may overwrite

func (t *arm) loadConstants(r row) {
	for i, constant := range r.neon.constants() {
		t.emit("MOVD $%s, R4; VDUP R4, V%d.H8", strings.Trim(constant, "{}"), firstConstant+i)
	}
}

func (t *arm) intoLoop(r row) {
	t.emit("\nTEXT ·%s(SB), NOSPLIT, $0-32", r.into(neonISA))
	t.emit("MOVD dst+0(FP), R0; MOVD a+8(FP), R1; MOVD b+16(FP), R2; MOVD n+24(FP), R3")
	t.loadConstants(r)
	for _, vectors := range slices.Compact([]int{r.shape.unroll, 1}) {
		t.emit("by%[1]d:; CMP $%[2]d, R3; BLT by%[1]dDone", vectors, 16*vectors)
		t.load("R1", 0, vectors)
		t.load("R2", operand, vectors)
		for i := range vectors {
			t.combine(r, i, operand+i)
		}
		t.emit("VST1.P %s, %d(R0)", registerList(0, vectors), 16*vectors)
		t.emit("SUB $%[2]d, R3; B by%[1]d; by%[1]dDone:", vectors, 16*vectors)
	}
	t.emit("RET")
}

// loadForFold fills count registers from x, and widens the elements if the row asks for that.
func (t *arm) loadForFold(r row, first, count int) {
	if r.shape.widening == nil {
		t.load("R0", first, count)
		return
	}
	t.load("R0", firstScratch, count/2)
	for i := range count {
		t.emitRecipe(r.shape.widening.neon[i%2], first+i, firstScratch+i/2)
	}
}

func (t *arm) foldLoop(r row) {
	t.emit("\nTEXT ·%s(SB), NOSPLIT, $0-32", r.fold(neonISA))
	t.emit("MOVD x+0(FP), R0; MOVD n+8(FP), R1; ADD R0, R1")
	t.loadConstants(r)
	count := r.accumulators(neonISA)
	group := min(count, 4)
	for first := 0; first < count; first += group {
		t.loadForFold(r, first, group)
	}
	t.emit("B next; blocks:")
	for i := range count {
		if i%group == 0 {
			t.loadForFold(r, operand, group)
		}
		t.combine(r, i, operand+i%group)
	}
	t.emit("next:; CMP R1, R0; BLO blocks")
	for half := count / 2; half > 0; half /= 2 {
		for i := range half {
			t.combine(r, i, i+half)
		}
	}
	t.emit("VMOV V0.D[0], R0; VMOV V0.D[1], R1; MOVD R0, lo+16(FP); MOVD R1, hi+24(FP); RET")
}

func neonText() ([]byte, error) {
	t := arm{lines: []string{`#include "textflag.h"`}}
	for _, r := range table {
		if r.neon != nil {
			t.intoLoop(r)
			t.foldLoop(r.forFold())
		}
	}
	blanks := slices.DeleteFunc(slices.Clone(t.lines), func(line string) bool { return !strings.HasPrefix(line, blank) })
	slices.Sort(blanks)
	blanks = slices.Compact(blanks) // each costs one run of the assembler
	words, err := encode(blanks)
	if err != nil {
		return nil, err
	}
	for i, line := range t.lines {
		if at, ok := slices.BinarySearch(blanks, line); ok {
			t.lines[i] = words[at]
		}
	}
	return []byte(strings.Join(t.lines, "\n") + "\n"), nil
}

// encode fills in blank lines. asm2plan9s encodes for the architecture that it
// is built for, with whichever "as" is on its PATH.
func encode(blanks []string) ([]string, error) {
	dir, err := os.MkdirTemp("", "gen")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	as, err := exec.LookPath("aarch64-linux-gnu-as")
	if err != nil {
		return nil, err
	}
	if err := os.Symlink(as, filepath.Join(dir, "as")); err != nil {
		return nil, err
	}
	tool := filepath.Join(dir, "asm2plan9s")
	build := exec.Command("go", "build", "-o", tool, "github.com/minio/asm2plan9s")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building asm2plan9s: %w\n%s", err, out)
	}
	run := exec.Command("qemu-aarch64", tool)
	run.Env, run.Stdin, run.Stderr = []string{"PATH=" + dir}, strings.NewReader(strings.Join(blanks, "\n")), os.Stderr
	out, err := run.Output()
	if err != nil {
		return nil, fmt.Errorf("asm2plan9s: %w\n%s", err, out)
	}
	words := strings.Split(strings.TrimRight(string(out), "\n"), "\n")
	if len(words) != len(blanks) || bytes.Contains(out, []byte(blank)) {
		return nil, fmt.Errorf("asm2plan9s left instructions unencoded:\n%s", out)
	}
	return words, nil
}
