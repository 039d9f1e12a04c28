package team

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

// A slotHeader is the part of a runSlot that does not depend on the type of the job.
type slotHeader struct {
	// started is the last generation that the rank's goroutine was told to run,
	// or noGoroutine. Both that goroutine and the parent change it by CompareAndSwap, so
	// exactly one of them decides whether it stays for the next.
	started atomic.Uint64
	joined  atomic.Uint64 // the last generation in which the rank's whole subtree has stopped
	start   time.Duration // of the run, published by started
	balance int           // the sum of Balance over the rank's subtree, published by joined
}

// noGoroutine is the value of started for a rank that has no goroutine.
const noGoroutine = math.MaxUint64

// runArgs is what a run passes to each rank. slotHeader.started publishes it.
type runArgs[J any] struct {
	ctx context.Context
	job J
}

// A runSlot is the one cache line in which a rank's parent starts it on a run, and in which
// the rank reports the end.
type runSlot[J any] struct {
	slotHeader
	runArgs[J]
	_ [72]byte // with a job of one word, it then has a pair of lines to itself
}

// untypedSlots is a team's runSlots, for code that does not know the type of the job.
type untypedSlots interface {
	// add makes the next rank's slot.
	add() *slotHeader
	// copyArgs copies the run's arguments from one rank's slot to another's.
	copyArgs(from, to int)
	// runRank calls Work.RunRank with the arguments in the rank's slot.
	runRank(rank int)
	// clearArgs clears the rank's arguments, so that an idle team keeps none of the user's memory alive.
	clearArgs(rank int)
}

type runSlots[J any] struct {
	work   Work[J]
	byRank []*runSlot[J]
}

func (s *runSlots[J]) add() *slotHeader {
	next := new(runSlot[J])
	next.started.Store(noGoroutine)
	s.byRank = append(s.byRank, next)
	return &next.slotHeader
}

func (s *runSlots[J]) copyArgs(from, to int) { s.byRank[to].runArgs = s.byRank[from].runArgs }
func (s *runSlots[J]) runRank(rank int)      { s.work.RunRank(s.byRank[rank].ctx, rank, s.byRank[rank].job) }
func (s *runSlots[J]) clearArgs(rank int)    { s.byRank[rank].runArgs = runArgs[J]{} }
