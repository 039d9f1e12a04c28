package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/tuning"
)

// A runner is the schedule.Runner of one call. It turns spans into memory, and
// chooses the way in which each copy is made.
type runner struct {
	*Member
	Data
	kept, tiles []byte
	streams     bool
	sparesSrc   bool // see ReturnsSrc in [schedule.Layout]
	haloTurn    uint64
	call        *startedCall // or nil in a blocking call
}

// follow readies the runner for the tasks of a job that has been laid out.
func (x *runner) follow(j *schedule.Job) { x.streams, x.sparesSrc = j.Streams(), j.ReturnsSrc }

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
	case schedule.InPayload:
		whole = x.payload(of)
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

func (x *runner) payload(rank int) []byte {
	switch {
	case rank != x.rank:
		return x.slot(rank).Payload()
	case x.call != nil:
		return x.call.payload
	}
	return x.Step(0).Out()
}

// way says how a rank should write n bytes of a span, unless it streams.
func way(row *tuning.Row, dst schedule.Span, n, rank int) tuning.Way {
	if b := dst.Buffer(); b == schedule.InTiles || (b == schedule.InDst || b == schedule.InKept) && dst.Of() == rank {
		return row.PullWay(n)
	}
	return row.PushWay(n)
}

func (x *runner) Copy(dst, src schedule.Span, n int) {
	if x.sparesSrc {
		x.copyAroundSrc(dst, src, n)
	} else {
		x.copy(dst, src, n)
	}
}

func (x *runner) copy(dst, src schedule.Span, n int) {
	if n == 0 {
		return
	}
	to, from, how := x.view(dst, n), x.view(src, n), way(x.row, dst, n, x.rank)
	if x.streams && dst.Buffer() == schedule.InDst {
		how = tuning.Stream
	}
	x.copyBytes(to, from, how)
}

func (x *runner) copyBytes(to, from []byte, how tuning.Way) {
	if len(from) <= uncheckedCopy {
		move.Copy(x.Type, to, from, how)
	} else {
		x.copyLong(to, from, how)
	}
}

// uncheckedCopy is short enough that a rank need not first look at whether the run has failed.
const uncheckedCopy = 2048

func (x *runner) CopyIn(dst, src schedule.Span, n int) {
	x.copyLong(x.view(dst, n), x.view(src, n), x.row.PushWay(n))
}

func (x *runner) CopyRows(dst, src schedule.Span, rows elem.Rows) {
	x.Guard.Check()
	dstBytes, srcBytes := rows.Extents()
	move.CopyRows(x.Type, x.view(dst, dstBytes), x.view(src, srcBytes), rows, way(x.row, dst, rows.Len, x.rank))
}

// copyLong looks between pieces at whether the run has failed, so that a rank
// that is unwinding does not wait for the rest.
func (x *runner) copyLong(to, from []byte, way tuning.Way) {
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
