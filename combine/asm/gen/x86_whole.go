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

func (r row) wholeSignature() string {
	return fmt.Sprintf("(x *byte, n int, loop uintptr, init %[1]s) (lo %[1]s)", strings.ToLower(r.wholeType()))
}

func (v x86) wholeLoop(r row) {
	TEXT(r.whole(v.level), NOSPLIT, "func"+r.wholeSignature())
	v.finishes = &r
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
				fmt.Fprintf(&stubs, "func %[1]s%[2]s\nfunc %[1]sAt() uintptr\nfunc %[3]sAt() uintptr\n", r.whole(l), r.wholeSignature(), r.into(l))
			}
		}
	}
	out.WriteString("}\n\n")
	return format.Source(append(out.Bytes(), stubs.Bytes()...))
}

// returnWhole combines init with the low 16 bytes of last, and returns that.
func (v x86) returnWhole(r row, last vec) {
	single, init := r.wholeType() == "Float32", inFrame(Param("init"))
	var value vec
	if r.shape.extreme != nil {
		value = v.lastInAnyOrder(r, single, init, last)
	} else {
		value = lastInOrder(r, single, init, last)
	}
	if single {
		VMOVSS(value.AsX(), result("lo"))
	} else {
		VMOVSD(value.AsX(), result("lo"))
	}
	VZEROUPPER()
	RET()
}

func (v x86) lastInAnyOrder(r row, single bool, init Mem, last vec) vec {
	r.x86(v, last, last, v.do(VPERMILPS, U8(0b01_00_11_10), last))
	broadcast := VBROADCASTSD
	if single {
		r.x86(v, last, last, v.do(VPERMILPS, U8(0b10_11_00_01), last))
		broadcast = VBROADCASTSS
	}
	r.x86(v, last, last, v.do(broadcast, init))
	return last
}

func lastInOrder(r row, single bool, init Mem, last vec) vec {
	instruction, load, size := map[string]func(...Op){"Sum": VADDSD, "Prod": VMULSD}[r.op], VMOVSD, 8
	if single {
		instruction, load, size = map[string]func(...Op){"Sum": VADDSS, "Prod": VMULSS}[r.op], VMOVSS, 4
	}
	value := XMM()
	load(init, value)
	instruction(last.AsX(), value, value)
	for at := size; at < 16; at += size {
		lane := XMM()
		VPSRLDQ(U8(at), last.AsX(), lane)
		instruction(lane, value, value)
	}
	return value
}
