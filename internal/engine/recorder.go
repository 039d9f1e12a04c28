package engine

import (
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// A recorder is the schedule.Rendezvous that records a program.
type recorder struct {
	*Program
	kernel *kernel.Kernel // or nil
	member *meet.Member
	row    *tuning.Row
	tiles  int // the bytes that have been reserved
	seat   *schedule.Seat
	bases  *bases
	// Runner is nil. The staged forms that use its other methods depend on other ranks'
	// arguments, so they go by RunShares, which runs them directly.
	schedule.Runner
}

// longestProgram keeps a team's programs linear in its size. A form that reads every
// rank of a large team is run directly.
const longestProgram = 256

func (x *recorder) add(in instruction) {
	if len(x.instructions) == longestProgram && !x.eager {
		x.staged, x.lent = false, false
		return
	}
	x.instructions = append(x.instructions, in)
}

func (x *recorder) place(s schedule.Span) place {
	base, rank := &x.bases.tiles, x.seat.Rank
	switch b, of := s.Buffer(), s.Of(); {
	case b == schedule.InSrc && of != rank:
		base = &x.bases.srcs[of]
	case b == schedule.InDst && of != rank:
		base = &x.bases.dsts[of]
	case b == schedule.InKept:
		base = &x.bases.kepts[of]
	case b == schedule.InSrc:
		base = &x.bases.src
	case b == schedule.InDst:
		base = &x.bases.dst
	case b == schedule.InOut:
		base = &x.bases.out[of]
	case b == schedule.InIn:
		base = &x.bases.in[of]
	case b == schedule.InHeard:
		hop, source := s.Source()
		base = &x.bases.heard[hop][source]
	case b == schedule.InPayload && x.eager:
		base = &x.bases.payloads[of]
	case b == schedule.InPayload && of == rank:
		base = &x.bases.out[0]
	case b == schedule.InPayload && !x.seat.Wide && x.seat.Stages[0].Len() == 2 && x.seat.Stages[0].Has(of):
		base = &x.bases.in[0]
	case b == schedule.InPayload:
		base = &x.bases.payload
		x.add(instruction{action: findPayload, n: of})
	}
	return place{base, uintptr(s.At)}
}

func (x *recorder) Copy(dst, src schedule.Span, n int) {
	if n == 0 {
		return
	}
	in := instruction{action: copyPlainly, way: way(x.row, dst, n, x.seat.Rank), n: n, dst: x.place(dst), left: x.place(src)}
	if race.Enabled || !move.IsPlain(n, in.way) {
		in.action = copyTuned
	}
	x.add(in)
	x.noteWritten(dst, n)
	x.noteRead(src, n)
}

func (x *recorder) CopyIn(dst, src schedule.Span, n int) {
	if n > 0 {
		x.add(instruction{action: copyTuned, way: x.row.PushWay(n), n: n, dst: x.place(dst), left: x.place(src)})
	}
}

// reservesFor reports whether in reserves just the room that the next instruction fills by a plain copy.
func (in *instruction) reservesFor(next *instruction) bool {
	return in.action == reserve && next.action == copyPlainly && in.dst == next.dst && in.n == next.n
}

// longestFetch is about what a core can have on its way at once. Prefetching the start of
// a longer payload gains little, and takes lines from a peer that is still writing it.
const longestFetch = 2048

func (x *recorder) noteRead(s schedule.Span, n int) {
	if x.eager && s.Buffer() == schedule.InPayload && s.Of() != x.seat.Rank && n > meet.Inline && n <= longestFetch {
		x.fetches = append(x.fetches, fetch{uint(s.Of()), uintptr(s.At), n})
	}
	x.own(s, n)
}

func (x *recorder) Combine(dst, left, right schedule.Span, n int) {
	if n == 0 {
		return
	}
	in := instruction{action: combine, n: n, dst: x.place(dst), left: x.place(left), right: x.place(right)}
	if !race.Enabled && kernel.Wrap[byte](x.kernel).Direct(n) { // it is built in, so every call with this signature has it
		in.action, in.loop = combineDirectly, x.kernel.Vector.Into
	} else if n < kernel.Short {
		in.action = combineInGo
	}
	if in.left.base == &x.bases.payload && in.right.base == &x.bases.payload { // a replay has only one such address
		x.staged = false
	}
	x.add(in)
	x.noteWritten(dst, n)
	x.noteRead(left, n)
	x.noteRead(right, n)
}

func (x *recorder) ReserveTiles(n int) {
	if n > x.tiles {
		x.tiles = n
		x.add(instruction{action: reserveTiles, n: n})
	}
}

func (x *recorder) Reserve(stage, n int) {
	x.add(instruction{action: reserve, n: n, dst: x.place(schedule.Out(stage)), steps: x.member.Steps(stage)})
}

func (x *recorder) Swap(stage int) {
	in := instruction{action: swap, received: &x.bases.in[stage], steps: x.member.Steps(stage)}
	if at := len(x.instructions) - 2; at >= 0 && x.instructions[at].steps == in.steps && x.instructions[at].reservesFor(&x.instructions[at+1]) {
		fill := x.instructions[at+1]
		in.action, in.n, in.dst, in.left = sendAndSwap, fill.n, fill.dst, fill.left
		x.instructions = x.instructions[:at]
	}
	x.add(in)
}

// tunePayloads has each swap inside an L3 expect the bytes that are read from it, if they are few.
// It has the rank pass its own payload, if that pays and the program never reads it.
func (x *recorder) tunePayloads() {
	stage := 0
	for i := range x.instructions {
		in := &x.instructions[i]
		if in.action <= swap {
			if n := x.readFrom(in.received); n > meet.Inline && n <= x.row.SpinPrefetch && x.seat.Stages[stage].Distance == schedule.SameL3 {
				in.expected = n
			}
			stage++
		}
		if in.action == sendAndSwap || in.action == reserve {
			in.passes = x.member.Passes(in.n) && x.readFrom(in.dst.base) == 0 // step: passed.record
		}
	}
}

// readFrom returns how far beyond a base the instructions read.
func (x *recorder) readFrom(base *uintptr) (end int) {
	for _, in := range x.instructions {
		for _, operand := range []place{in.left, in.right} {
			if operand.base == base {
				end = max(end, int(operand.at)+in.n)
			}
		}
	}
	return end
}

func (x *recorder) SwapWide() { x.add(instruction{action: swapWide}) }

func (x *recorder) Hop(i int) { x.add(instruction{action: hop, n: i}) }
