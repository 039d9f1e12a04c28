package team

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

// A run reaches a rank in one cache line, its summons, and the rank answers in the same line.

// A door is the part of a summons that does not depend on the type of the job.
type door struct {
	// attendance is the last generation to which the rank's goroutine was summoned,
	// or absent. Both that goroutine and the parent change it by CompareAndSwap, so
	// exactly one of them decides whether it stays for the next.
	attendance atomic.Uint64
	joined     atomic.Uint64 // the last generation in which the rank's whole subtree has stopped
	start      time.Duration // of the run, published by attendance
	balance    int           // of that subtree, published by joined
}

// absent is the attendance of a rank that has no goroutine.
const absent = math.MaxUint64

// An errand is what a run asks of each rank. attendance publishes it.
type errand[J any] struct {
	ctx context.Context
	job J
}

type summons[J any] struct {
	door
	errand[J]
	_ [72]byte // with a job of one word, it then has a pair of lines to itself
}

// jobs is a team's summonses, as those see them who do not know the type of the job.
type jobs interface {
	// enrol makes the next rank's.
	enrol() *door
	hand(from, to int)
	play(rank int)
	// forget lets go of the user's memory.
	forget(rank int)
}

type summonses[J any] struct {
	work   Work[J]
	byRank []*summons[J]
}

func (s *summonses[J]) enrol() *door {
	next := new(summons[J])
	next.attendance.Store(absent)
	s.byRank = append(s.byRank, next)
	return &next.door
}

func (s *summonses[J]) hand(from, to int) { s.byRank[to].errand = s.byRank[from].errand }
func (s *summonses[J]) play(rank int)     { s.work.Play(s.byRank[rank].ctx, rank, s.byRank[rank].job) }
func (s *summonses[J]) forget(rank int)   { s.byRank[rank].errand = errand[J]{} }
