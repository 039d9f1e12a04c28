package engine

import (
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// A runner is the schedule.Runner of one call. It turns spans into memory, and
// chooses the way in which each copy is made.
type runner struct {
	*Member
	Data
	kept, tiles []byte
	streams     bool
	haloTurn    uint64
	call        *startedCall // or nil in a blocking call
}

// slot returns where rank has described its buffers for this call.
func (x *runner) slot(rank int) *meet.Slot {
	if x.call != nil {
		return x.board.notice(rank, x.call.number).slot
	}
	return x.First(rank)
}

func (x *runner) view(s schedule.Span, n int) []byte {
	var whole []byte
	switch of := s.Of(); s.Buffer() {
	case schedule.InSrc:
		whole = x.Src
		if of != x.rank {
			whole = x.slot(of).Src()
		}
	case schedule.InDst:
		whole = x.Dst
		if of != x.rank {
			whole = x.slot(of).Dst()
		}
	case schedule.InKept:
		whole = x.kept
		if of != x.rank {
			whole = x.slot(of).Kept(s.At + n)
		}
	case schedule.InPost:
		whole = x.post(of)
	case schedule.InOut:
		whole = x.Step(of).Out()
	case schedule.InIn:
		whole = x.Step(of).In()
	case schedule.InHeard:
		hop, source := s.Source()
		whole = x.Heard(hop)[source].Payload()
	case schedule.InTiles:
		whole = x.tiles
	}
	return whole[s.At : s.At+n]
}

func (x *runner) post(rank int) []byte {
	switch {
	case rank != x.rank:
		return x.slot(rank).Payload()
	case x.call != nil:
		return x.call.post
	}
	return x.Step(0).Out()
}

// way says how a rank should write a span.
func way(dst schedule.Span, rank int, streams bool) move.Way {
	switch b := dst.Buffer(); {
	case b == schedule.InDst && streams:
		return move.Stream
	case b == schedule.InTiles, (b == schedule.InDst || b == schedule.InKept) && dst.Of() == rank:
		return move.Pull
	}
	return move.Push
}

func (x *runner) Copy(dst, src schedule.Span, n int) {
	if n == 0 {
		return
	}
	to, from := x.view(dst, n), x.view(src, n)
	if n < move.Short && !x.Type.Pointers {
		move.CopyShort(to, from)
		return
	}
	x.copyLong(to, from, way(dst, x.rank, x.streams))
}

func (x *runner) SetOut(dst, src schedule.Span, n int) {
	x.copyLong(x.view(dst, n), x.view(src, n), move.Push)
}

// copyLong looks between pieces at whether the run has failed, so that a rank
// that is unwinding does not wait for the rest.
func (x *runner) copyLong(to, from []byte, way move.Way) {
	piece := len(from)
	if piece > kernel.Chunk {
		piece = max(1, kernel.Chunk/x.Type.Size) * x.Type.Size
	}
	for lo := 0; lo < len(from); lo += piece {
		x.Guard.Check()
		hi := lo + min(piece, len(from)-lo)
		move.Copy(x.Type, to[lo:hi], from[lo:hi], way)
	}
}

func (x *runner) Combine(dst, left, right schedule.Span, n int) {
	if n > 0 {
		x.Guard.Check()
		x.Kernel.Apply(x.view(dst, n), x.view(left, n), x.view(right, n))
	}
}

func (x *runner) Reserve(stage, n int) { x.Step(stage).Reserve(n) }
func (x *runner) Swap(stage int)       { x.Member.Swap(x.Step(stage)) }
func (x *runner) SwapWide()            { x.Finish() }

func (x *runner) ReserveTiles(n int) {
	if n > len(x.tiles) {
		x.tiles = x.self.tiles.Get(x.Type, n)
	}
}

func (x *runner) Faces(rank int) *halo.Faces {
	if x.call != nil {
		return x.board.notice(rank, x.call.number).faces
	}
	return x.group.members[rank].faces[x.haloTurn]
}

func (x *runner) ShareStart(rank int) int {
	x.needShares() // a staged form asks here first, before it writes
	return x.Member.ShareStart(rank)
}
