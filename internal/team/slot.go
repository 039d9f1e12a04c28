package team

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

// A door is the part of a runSlot that does not depend on the type of the job.
type door struct {
	// attendance is the last generation that the rank's goroutine was told to run,
	// or absent. Both that goroutine and the parent change it by CompareAndSwap, so
	// exactly one of them decides whether it stays for the next.
	attendance atomic.Uint64
	joined     atomic.Uint64 // the last generation in which the rank's whole subtree has stopped
	start      time.Duration // of the run, published by attendance
	balance    int           // the sum of Balance over the rank's subtree, published by joined
}

// absent is the attendance of a rank that has no goroutine.
const absent = math.MaxUint64

// runArgs is what a run passes to each rank. door.attendance publishes it.
type runArgs[J any] struct {
	ctx context.Context
	job J
}

// A runSlot is the one cache line in which a rank's parent starts it on a run, and in which
// the rank reports the end.
type runSlot[J any] struct {
	door
	runArgs[J]
	_ [72]byte // with a job of one word, it then has a pair of lines to itself
}

// jobs is a team's runSlots, for code that does not know the type of the job.
type jobs interface {
	// enrol makes the next rank's slot.
	enrol() *door
	// hand copies the run's arguments from one rank's slot to another's.
	hand(from, to int)
	// play calls Work.Play with the arguments in the rank's slot.
	play(rank int)
	// forget clears the rank's arguments, so that an idle team keeps none of the user's memory alive.
	forget(rank int)
}

type runSlots[J any] struct {
	work   Work[J]
	byRank []*runSlot[J]
}

func (s *runSlots[J]) enrol() *door {
	next := new(runSlot[J])
	next.attendance.Store(absent)
	s.byRank = append(s.byRank, next)
	return &next.door
}

func (s *runSlots[J]) hand(from, to int) { s.byRank[to].runArgs = s.byRank[from].runArgs }
func (s *runSlots[J]) play(rank int)     { s.work.Play(s.byRank[rank].ctx, rank, s.byRank[rank].job) }
func (s *runSlots[J]) forget(rank int)   { s.byRank[rank].runArgs = runArgs[J]{} }
