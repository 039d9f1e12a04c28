package main

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// arm collects lines of arm64 assembly. Go's assembler lacks most NEON instructions, so
// recipes are in GNU's syntax, and neonText turns their lines into words.
type arm struct {
	lines []string
	inGNU []int // the indices of those lines
}

func (t *arm) emit(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "; ") {
		if !strings.HasSuffix(line, ":") && !strings.HasPrefix(line, "\nTEXT") {
			line = "\t" + line
		}
		t.lines = append(t.lines, line)
	}
}

// gnu is emit for instructions in GNU's syntax.
func (t *arm) gnu(format string, args ...any) {
	for instruction := range strings.SplitSeq(fmt.Sprintf(format, args...), "; ") {
		t.inGNU = append(t.inGNU, len(t.lines))
		t.lines = append(t.lines, instruction)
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
		t.gnu("%s", registers.Replace(instruction))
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
	// A partial vector is ended with a whole one, which overlaps the one before. That is computed first, since dst may be an input.
	const last = 4
	t.emit("TST $15, R3; BEQ whole; SUB $16, R3, R4")
	t.gnu("ldr q%d, [x1, x4]; ldr q%d, [x2, x4]", last, operand)
	t.combine(r, last, operand)
	t.emit("whole:")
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
	t.emit("CBZ R3, done; SUB $16, R3")
	t.gnu("str q%d, [x0, x3]", last)
	t.emit("done:; RET")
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
	t.emit("MOVD x+0(FP), R0; MOVD n+8(FP), R1; ADD R0, R1") // R0 is what is left of x, and R1 its end
	t.loadConstants(r)
	count := r.accumulators(neonISA)
	group, stepBytes := min(count, 4), 16*count
	if r.shape.widening != nil {
		stepBytes /= 2
	}
	t.emit("SUB $%d, R1, R2", stepBytes) // where the last whole step may start
	if !r.shape.ordered {
		t.emit("CMP R2, R0; BLS long")
		t.load("R0", 0, 1)
		t.emit("B vectors; long:")
	}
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
	t.emit("next:; CMP R2, R0; BLS blocks")
	for half := count / 2; half > 0; half /= 2 {
		for i := range half {
			t.combine(r, i, i+half)
		}
	}
	if !r.shape.ordered {
		t.foldRemainder(r)
	}
	t.emit("VMOV V0.D[0], R0; VMOV V0.D[1], R1; MOVD R0, lo+16(FP); MOVD R1, hi+24(FP); RET")
}

// foldRemainder combines what is left of x into v0, as x86's does.
func (t *arm) foldRemainder(r row) {
	t.emit("vectors:; SUB R0, R1, R2; CMP $16, R2; BLT partial")
	t.load("R0", operand, 1)
	t.combine(r, 0, operand)
	t.emit("B vectors; partial:; CBZ R2, folded")
	t.gnu("ldr q1, [x1, #-16]")
	t.combine(r, 1, 0)
	// A byte is new if fewer than R2 follow it.
	t.emit("MOVD $0x08090a0b0c0d0e0f, R3; MOVD $0x0001020304050607, R4")
	t.gnu("fmov d2, x3; mov v2.d[1], x4; dup v3.16b, w2; cmhi v2.16b, v3.16b, v2.16b; bit v0.16b, v1.16b, v2.16b")
	t.emit("folded:")
}

func (t *arm) rowsLoop(r row) {
	t.emit("\nTEXT ·%s(SB), NOSPLIT, $0-40", r.rows(neonISA))
	t.emit("MOVD dst+0(FP), R0; MOVD a+8(FP), R1; MOVD n+16(FP), R2; MOVD rows+24(FP), R3; MOVD stride+32(FP), R5")
	t.loadConstants(r)
	for _, vectors := range strips {
		t.emit("by%[1]d:; CMP $%[2]d, R2; BLT by%[1]dDone", vectors, 16*vectors)
		t.emit("VLD1 (R0), %s; MOVD R1, R6; MOVD R3, R7", registerList(0, vectors))
		t.emit("rows%d:; VLD1.P (R6)(R5), %s", vectors, registerList(operand, vectors))
		for i := range vectors {
			t.combine(r, i, operand+i)
		}
		t.emit("SUBS $1, R7; BNE rows%d", vectors)
		t.emit("VST1.P %s, %d(R0)", registerList(0, vectors), 16*vectors)
		t.emit("ADD $%[2]d, R1; SUB $%[2]d, R2; B by%[1]d; by%[1]dDone:", vectors, 16*vectors)
	}
	t.emit("RET")
}

func neonText() ([]byte, error) {
	t := arm{lines: []string{`#include "textflag.h"`}}
	for _, r := range table {
		if r.neon != nil {
			t.intoLoop(r)
			t.foldLoop(r.forFold())
			t.rowsLoop(r)
		}
	}
	for _, f := range functions(neonISA) {
		f.emit(&neonMachine{arm: &t})
	}
	var source strings.Builder
	for _, at := range t.inGNU {
		fmt.Fprintln(&source, t.lines[at])
	}
	code, err := assemble(source.String())
	if err != nil {
		return nil, err
	}
	for i, at := range t.inGNU {
		t.lines[at] = fmt.Sprintf("\tWORD $0x%08x // %s", binary.LittleEndian.Uint32(code[4*i:]), t.lines[at])
	}
	return []byte(strings.Join(t.lines, "\n") + "\n"), nil
}

// assemble returns the machine code of source. The assembler refuses any instruction beyond ARMv8.0.
func assemble(source string) ([]byte, error) {
	const path = "neon.o"
	defer os.Remove(path)
	as := exec.Command("aarch64-linux-gnu-as", "-march=armv8-a", "-o", path)
	as.Stdin, as.Stderr = strings.NewReader(source), os.Stderr
	if err := as.Run(); err != nil {
		return nil, fmt.Errorf("assembling the NEON recipes: %w", err)
	}
	object, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return object.Section(".text").Data()
}
