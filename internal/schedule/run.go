package schedule

import "github.com/lockstep/lockstep/internal/tuning"

// This file takes one rank through a blocking call, or the start of a started one. Package engine and package count both go by it.

// An Executor is a Rendezvous that also opens and closes a blocking call.
type Executor interface {
	Rendezvous
	// BeginStaged begins the rendezvous of a staged form.
	BeginStaged()
	// LendAll is the rendezvous that lets the peers into the buffers of a job that has been laid out.
	LendAll(j *Job)
	// Sync is a rendezvous that carries nothing.
	Sync()
	// EndPhase publishes that the rank has done another phase, and AwaitPhase waits until these ranks have too.
	BeginPhase()
	EndPhase()
	AwaitPhase(ranks []int)
	// Reclaim ends a lent form by a rendezvous, and Leave ends one that has awaited its last needs.
	Reclaim()
	Leave()
}

// Run does a call whose variant has been chosen.
func Run(x Executor, a Algorithm, j *Job, seat *Seat) {
	if j.Form == tuning.Staged {
		x.BeginStaged()
		a.Stage(x, j, seat)
		return
	}
	a.Lay(j)
	x.LendAll(j)
	Work(x, a, j, seat)
}

// Work does the rank's own tasks, once all have lent. It returns once no peer will touch the rank's buffers again.
func Work(x Executor, a Algorithm, j *Job, seat *Seat) {
	if j.NeedsAll() {
		for phase := range j.Phases {
			if phase > 0 {
				x.Sync()
			}
			a.Work(x, j, seat.Rank, phase)
		}
		x.Reclaim() // step: drain.work-reclaim
		return
	}
	WorkByNeeds(x, a, j, seat)
	x.Leave() // step: drain.work-exit
}

// WorkByNeeds does the rank's own tasks with no rendezvous. After each, it waits for only the ranks that the next needs.
func WorkByNeeds(x Executor, a Algorithm, j *Job, seat *Seat) {
	for phase := range j.Phases {
		x.BeginPhase()
		a.Work(x, j, seat.Rank, phase)
		x.EndPhase()
		seat.needs = a.Needs(seat.needs[:0], j, seat.Rank, phase+1)
		x.AwaitPhase(seat.needs)
	}
}

// A Starter is a Runner that also publishes a started call.
type Starter interface {
	Runner
	// ReservePayload makes the rank's Payload n bytes long. LendStarted readies a job that has been laid out.
	ReservePayload(n int)
	LendStarted(j *Job)
	// Publish lets the peers see the call.
	Publish()
	// Claim reports whether all of a block's ranks have published, and it falls to this rank to Stamp the block as complete.
	Claim(level int, b *Block) bool
	Stamp(level int, b *Block)
	// Announce says that the rank has completed one of the top's children.
	Announce()
}

// Start starts a call whose variant has been chosen. The last rank to arrive in a block climbs on from it.
func Start(x Starter, a Startable, j *Job, rank int) {
	if j.Form == tuning.Eager {
		x.ReservePayload(a.PayloadBytes(j, rank))
		a.Pack(x, j, rank)
	} else {
		a.Lay(j)
		x.LendStarted(j)
	}
	x.Publish()
	for level := range len(j.Levels) - 1 { // step: climb.start
		b := j.Block(level, rank)
		if !x.Claim(level, b) {
			return
		}
		if j.Form == tuning.Eager {
			a.Climb(x, j, level, b)
		}
		x.Stamp(level, b)
	}
	x.Announce()
}
