package count

import "github.com/lockstep/lockstep/internal/schedule"

// This file takes a rank through the meetings of all ranks: that of a blocking
// call, as package meet holds it, and that of a started one, as package engine does.

// sync is a meeting with no payload.
func (x *recorder) sync() {
	for stage := range x.seats[x.rank].Stages {
		x.Swap(stage)
	}
}

// start is a started call that is waited for at once. The last rank of each block is its climber.
func (x *recorder) start(a schedule.Startable) {
	j := &x.job
	length, posts := a.Posts(j, x.rank)
	if posts {
		x.Form = Posted
		x.Reserve(0, length)
		a.Post(x, j, x.rank)
	} else {
		x.lay(a)
	}
	x.end(x.flagOf(0, x.rank))
	top := len(j.Levels) - 1
	for level := 0; level < top && j.Block(level, x.rank).Hi-1 == x.rank; level++ {
		b := j.Block(level, x.rank)
		x.awaitChildren(level, b)
		if b.Lo != x.rank {
			x.now.work += x.latency[x.between(b.Lo, x.rank)] // to claim the block
			x.Transfers++
		}
		if posts {
			a.Climb(x, j, level, b)
		}
		x.end(x.flagOf(level+1, x.rank))
	}
	x.awaitChildren(top, j.Block(top, x.rank))
	x.rounds = top + 1
	if posts {
		a.Collect(x, j, x.rank)
	} else {
		x.phases(a)
	}
}

// awaitChildren waits for the children's stamps, and reads the slots of their first ranks with them.
func (x *recorder) awaitChildren(level int, b *schedule.Block) {
	for _, child := range b.Children {
		x.await(level, child.Hi-1)
		if level == 0 {
			x.seen[child.Lo] = true
		} else {
			x.look(&x.slots, child.Lo, 0)
		}
	}
}
