package count

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file makes a recorder the executor of package schedule's drivers, which package engine also
// goes by. All ranks come at the same moment, and do their own tasks.

// A Form is the way in which a call was done.
type Form string

// The forms, as package schedule describes them.
const (
	Staged Form = "staged"
	Lent   Form = "lent"
	Eager  Form = "eager"
	Word   Form = "word" // the fast path for one word, on a wide plan
)

// run is a blocking call.
func (x *recorder) run(a schedule.Algorithm) {
	x.job.Choose(a, false, false)
	schedule.Run(x, a, &x.job, &x.seats[x.rank])
}

func (x *recorder) BeginStaged() { x.Form = Staged }

func (x *recorder) LendAll(j *schedule.Job) {
	x.LendStarted(j)
	x.Sync()
	x.tallies = false
}

func (x *recorder) LendStarted(*schedule.Job) {
	x.Form, x.Layout, x.Streams = Lent, x.job.Layout, x.job.Streams()
	if x.faces != nil {
		schedule.PackFaces(x, x.faces[x.rank], x.rank)
	}
}

func (x *recorder) BeginPhase() {}
func (x *recorder) EndPhase()   { x.end(x.flagOf(x.rounds, x.rank)) }
func (x *recorder) Reclaim()    { x.Sync() }
func (x *recorder) Leave()      {}

func (x *recorder) AwaitPhase(ranks []int) {
	for _, rank := range ranks {
		x.await(x.rounds, rank)
	}
	x.rounds++
}

// exchangeHalo is a blocking halo, which needs no phase if every rank stages its faces.
func exchangeHalo(x *recorder) {
	if slices.ContainsFunc(x.faces, func(f *halo.Faces) bool { return !x.job.StagesFaces(f) }) {
		x.run(schedule.Halo)
		return
	}
	x.LendAll(&x.job)
	x.Form = Staged
	schedule.Halo.Work(x, &x.job, x.rank, 0)
}

// An exchange is a recorder as a [schedule.VaryingExecutor]. Every parcel has the same length.
type exchange struct {
	*recorder
	schedule.Varying
	parcels, bytes     int // in a sender's table, and in a parcel
	table              int // the bytes that a sender offers
	offered, enveloped bool
}

var parcelEntry = elem.Size[engine.Parcel]()

// varying is a v form.
func varying(how tuning.Collective, wantsCounts bool) func(*recorder) {
	return func(x *recorder) {
		e := &exchange{recorder: x, Varying: schedule.Varying{Collective: how, Root: x.job.Root, Size: element}, parcels: 1, bytes: x.job.Bytes}
		if how == tuning.Scatter || how == tuning.Alltoall {
			e.parcels = x.Size()
		}
		e.FindSenders(x.rank, x.Size())
		e.WantsCounts = wantsCounts && e.Senders.Len() > 0
		e.Begin(e, x.Plan, &x.seats[x.rank])
		e.End(e, x.rank)
	}
}

func (e *exchange) Offer(limit int, addsUp bool) (total uint64) {
	e.Form, e.table, e.offered = Lent, max(e.parcels*parcelEntry, meet.Inline+1), true
	if e.parcels*e.bytes <= limit {
		e.Form = Staged
		e.table += e.parcels * e.bytes
	}
	if e.Collective != tuning.Scatter || e.rank == e.Root {
		e.now.work += perLine * float64(e.table) / line
	}
	e.Sync()
	if addsUp {
		total = uint64(e.Plan.Size * e.bytes)
	}
	return total
}

func (e *exchange) Look(sender int) {
	e.Looks[e.rank] = append(e.Looks[e.rank], sender)
	e.look(&e.slots, sender, 0)
	if e.table > meet.Inline && sender != e.rank {
		e.cross(&e.data, sender, e.rank, 1, 0)
	}
}

// BeginDelivery ends the step in which the rank has looked at its senders' tables.
func (e *exchange) BeginDelivery() {
	if e.offered {
		e.end(noFlag)
	}
}

func (e *exchange) Fetch(sender int) {
	if e.enveloped {
		e.now.work += perLine * float64(max(e.bytes, line)) / line
	} else {
		e.Copy(schedule.Dst(e.rank), schedule.Src(sender), e.bytes)
	}
}

func (e *exchange) EndDelivery() {
	if e.offered && e.Form == Lent {
		e.Sync()
	}
}

func (e *exchange) JoinWishes() schedule.Wish {
	var all uint64
	wish := e.Plan.Wish(func(int) int { return e.bytes })
	for range e.parcels {
		all = schedule.JoinWishes(all, uint64(wish))
	}
	e.now.work += perLine * float64(e.parcels*parcelEntry) / line
	e.Sync()
	clear(e.seen) // the next rendezvous has other slots
	return schedule.Wish(all)
}

func (e *exchange) SwapEnvelopes(length int, _ bool) {
	e.now.work += perLine * float64(e.parcels*max(e.bytes, line)) / line
	e.job.Bytes, e.enveloped = length, true
	e.run(schedule.Alltoall)
}

func (e *exchange) OpenEnvelope(int) bool { return true }

func (e *exchange) ShareCounts(collects schedule.Range) {
	e.Plan.SpreadCounts(e, &e.seats[e.rank], collects)
}

func (e *exchange) LookAtCount(sender int) {
	e.now.work += perLine * float64(element) / line
	if e.bytes/element >= int(schedule.LongCount) {
		e.Look(sender)
	}
}

func (e *exchange) Gather(a schedule.Algorithm) {
	e.beginGather()
	e.runShares(a)
}

func (e *exchange) Deposit() {
	e.beginGather()
	e.job.Unequal, e.shares = true, e.job.Bytes
	e.run(schedule.Gather)
}

func (e *exchange) beginGather() {
	e.BeginDelivery()
	clear(e.seen) // the next rendezvous has other slots
	e.job.Bytes, e.offered = e.Plan.Size*e.bytes, false
}

// Hear reads the sum. It finds no gap that matters, since all the receivers want the counts, or none.
func (x *recorder) Hear(message schedule.Span, _ bool) bool {
	sender, stage := x.senderOf(message)
	x.read(piece{message, x.sent[sender][stage]})
	return true
}

func (x *recorder) runShares(a schedule.Algorithm) {
	x.job.Unequal, x.shares, x.tallies = true, x.job.Bytes, true
	x.run(a)
}
