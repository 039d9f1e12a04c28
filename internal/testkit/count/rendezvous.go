package count

import (
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file takes a rank through the rendezvous of all ranks: that of a blocking
// call, as package meet holds it, and that of a started one, as package engine does.

// Sync is a rendezvous with no payload after its first stage.
func (x *recorder) Sync() {
	if x.Plan.Wide() {
		x.hop(0)
		return
	}
	for stage := range x.seats[x.rank].Stages {
		x.Swap(stage)
	}
}

func (x *recorder) SwapWide() { x.Sync() }

// hop is a wide rendezvous that joins words of so many bytes. A slot counts as carrying one.
func (x *recorder) hop(bytes int) {
	for i, h := range x.seats[x.rank].Hops {
		x.Hop(i)
		for _, source := range h.Sources {
			x.cross(&x.data, int(source.Rank), x.rank, 0, bytes)
		}
		x.now.work += perLine * float64(len(h.Joins)*bytes) / line
	}
}

func (x *recorder) Hop(i int) {
	seat := &x.seats[x.rank]
	h := &seat.Hops[i]
	x.end(x.flagOf(x.rounds+seat.Stages[h.Stage].Depth, x.rank))
	for _, source := range h.Sources {
		x.awaitSlot(int(source.Rank), int(source.Depth))
	}
	if i == len(seat.Hops)-1 {
		x.rounds += x.stages
	}
}

// awaitSlot waits for a rank's slot of the node at a depth, and fetches its second line if the rendezvous has a tally.
func (x *recorder) awaitSlot(rank, depth int) {
	x.await(x.rounds+depth, rank)
	x.seen[x.stageOf(rank, depth)*x.Size()+rank] = true
	if x.tallies {
		x.cross(&x.data, rank, x.rank, 1, 0)
	}
}

// orWord is a blocking call that takes the fast path for one word if it can.
// On a plan that is not wide, that path has the hand-offs of the staged form.
func orWord(a schedule.Algorithm) func(*recorder) {
	return func(x *recorder) {
		if x.job.Bytes != element || !x.Plan.Wide() || a == schedule.Reduce && !x.Plan.FoldsWords() {
			x.run(a)
			return
		}
		x.Form = Word
		x.hop(element)
		x.write(piece{schedule.Dst(x.rank), element})
	}
}

// start is a started call that is waited for at once.
func (x *recorder) start(a schedule.Startable) {
	j, top := &x.job, len(x.job.Levels)-1
	j.Choose(a, true, false)
	schedule.Start(x, a, j, x.rank)
	x.awaitChildren(top, j.Block(top, x.rank))
	x.rounds = top + 1
	if x.Form == Eager {
		a.Collect(x, j, x.rank)
	} else {
		schedule.WorkByNeeds(x, a, j, &x.seats[x.rank])
	}
}

func (x *recorder) ReservePayload(n int)               { x.Form, x.sent[x.rank][0] = Eager, n }
func (x *recorder) Publish()                           { x.end(x.flagOf(0, x.rank)) }
func (x *recorder) Stamp(level int, _ *schedule.Block) { x.end(x.flagOf(level+1, x.rank)) }
func (x *recorder) Announce()                          {}

// Claim takes the last rank of each block to be its climber.
func (x *recorder) Claim(level int, b *schedule.Block) bool {
	if x.rank != b.Hi-1 {
		return false
	}
	x.awaitChildren(level, b)
	if b.Lo != x.rank {
		x.now.work += x.latency[x.between(b.Lo, x.rank)]
		x.Transfers++
	}
	return true
}

// awaitChildren waits for the children's slots. Above the lowest level those are only
// copies, so whoever wants a payload or a buffer must still look at its owner's.
func (x *recorder) awaitChildren(level int, b *schedule.Block) {
	for _, child := range b.Children {
		x.await(level, child.Hi-1)
		if level == 0 {
			x.seen[child.Lo] = true
		}
	}
}
