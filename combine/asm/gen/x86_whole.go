package main

import (
	"bytes"
	"fmt"
	"go/format"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// This file is the second Fold of the rows of floats, which also takes the last step. Package
// internal/direct enters it, and those rows' Into, by their addresses.

// wholeType returns the type for which a row has such a loop, or "".
func (r row) wholeType() string {
	if first := strings.Fields(r.types)[0]; first == "Float32" || first == "Float64" {
		return first
	}
	return ""
}

func (r row) whole(l level) string { return "whole" + r.op + r.wholeType() + l.name }

const wholeSignature = "(run *byte, loop uintptr)"

// Where the fields of a direct.Run lie.
const runFirst, runBytes, runValue = 0, 8, 16

// A whole is such a loop, as it is being emitted.
type whole struct {
	row
	scalar
	run Mem
}

// A scalar names the instructions that work on one float.
type scalar struct {
	bytes           int
	move, broadcast func(...Op)
	operators       map[string]func(...Op)
}

var scalars = map[string]scalar{
	"Float32": {4, VMOVSS, VBROADCASTSS, map[string]func(...Op){"Sum": VADDSS, "Prod": VMULSS, "Min": VMINSS, "Max": VMAXSS}},
	"Float64": {8, VMOVSD, VBROADCASTSD, map[string]func(...Op){"Sum": VADDSD, "Prod": VMULSD, "Min": VMINSD, "Max": VMAXSD}},
}

func (v x86) wholeLoop(r row) {
	TEXT(r.whole(v.level), NOSPLIT, "func"+wholeSignature)
	v.whole = &whole{r, scalars[r.wholeType()], Mem{Base: Load(Param("run"), GP64())}}
	v.foldBody(r)

	for _, name := range []string{r.into(v.level), r.whole(v.level)} {
		TEXT(name+"At", NOSPLIT, "func() uintptr")
		address := GP64()
		LEAQ(NewDataAddr(Symbol{Name: "·" + name}, 0), address)
		Store(address, ReturnIndex(0))
		RET()
	}
}

// wholeDeclarations returns the Go side of those loops.
func wholeDeclarations(levels ...level) ([]byte, error) {
	var out, stubs bytes.Buffer
	out.WriteString("package asm\n\nimport \"github.com/lockstep/lockstep/internal/direct\"\n\nfunc init() {\n")
	for _, l := range levels {
		for _, r := range table {
			if r.wholeType() != "" {
				fmt.Fprintf(&out, "direct.All[direct.Name{ISA: %q, Loops: \"%s %s\"}] = ", strings.ToLower(l.name), r.op, r.wholeType())
				fmt.Fprintf(&out, "direct.Loops{Into: direct.Loop(%sAt()), Whole: direct.Loop(%sAt())}\n", r.into(l), r.whole(l))
				fmt.Fprintf(&stubs, "func %[1]s%[2]s\nfunc %[1]sAt() uintptr\nfunc %[3]sAt() uintptr\n", r.whole(l), wholeSignature, r.into(l))
			}
		}
	}
	out.WriteString("}\n\n")
	return format.Source(append(out.Bytes(), stubs.Bytes()...))
}

func (w *whole) value() Mem { return w.run.Offset(runValue) }

// finish combines the run's value with the low 16 bytes of last, and returns.
func (w *whole) finish(v x86, last vec) {
	if w.shape.extreme != nil {
		w.foldLanes(v, w.x86, last)
		w.x86(v, last, last, v.do(w.broadcast, w.value()))
		w.leave(last)
		return
	}
	instruction, value := w.operators[w.op], XMM()
	instruction(w.value(), last.AsX(), value) // it commutes
	for at := w.bytes; at < 16; at += w.bytes {
		lane := XMM()
		VPSRLDQ(U8(at), last.AsX(), lane)
		instruction(lane, value, value)
	}
	w.leave(value)
}

// finishPlainly is finish for a Min or a Max whose lowest lane has the result, which is
// neither NaN nor zero. x86's instruction will then do, since it keeps a NaN that is in memory.
func (w *whole) finishPlainly(last vec) {
	w.operators[w.op](w.value(), last.AsX(), last.AsX())
	w.leave(last)
}

// foldLanes folds each 16 bytes of last, in any order, into all their lanes.
func (w *whole) foldLanes(v x86, recipe x86Recipe, last vec) {
	recipe(v, last, last, v.do(VPERMILPS, U8(0b01_00_11_10), last))
	if w.bytes == 4 {
		recipe(v, last, last, v.do(VPERMILPS, U8(0b10_11_00_01), last))
	}
}

func (w *whole) leave(value vec) {
	w.move(value.AsX(), w.value())
	VZEROUPPER()
	RET()
}
