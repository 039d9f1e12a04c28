package count

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// This file takes a rank through the forms of an algorithm, in the order in which
// package engine does. All ranks come at the same moment, and do their own tasks.

// A Form is the way in which a call was done.
type Form string

// The forms, as package schedule describes them.
const (
	Staged Form = "staged"
	Lent   Form = "lent"
	Posted Form = "posted"
	Word   Form = "word" // the one-word path of package ranks, on a wide plan
)

// run is a blocking call.
func (x *recorder) run(a schedule.Algorithm) {
	j := &x.job
	if a.Stages(j) {
		x.Form = Staged
		a.Stage(x, j, &x.seats[x.rank])
		return
	}
	x.lay(a)
	x.sync()
	x.tallies = false
	if x.faces != nil && !slices.ContainsFunc(x.faces, func(f *halo.Faces) bool { return !j.StagesFaces(f) }) {
		x.Form = Staged
		a.Work(x, j, x.rank, 0)
		return
	}
	if j.EndsWithAll && j.Phases == 1 {
		a.Work(x, j, x.rank, 0)
		x.sync()
		return
	}
	x.phases(a)
}

func (x *recorder) lay(a schedule.Algorithm) {
	a.Lay(&x.job)
	x.Form, x.Layout = Lent, x.job.Layout
	if x.faces != nil {
		schedule.PackFaces(x, &x.job, x.rank)
	}
}

func (x *recorder) phases(a schedule.Algorithm) {
	var needs []int
	for phase := range x.job.Phases {
		a.Work(x, &x.job, x.rank, phase)
		x.end(x.flagOf(x.rounds, x.rank))
		needs = a.Needs(needs[:0], &x.job, x.rank, phase+1)
		for _, rank := range needs {
			x.await(x.rounds, rank)
		}
		x.rounds++
	}
}

// A courier is a recorder as schedule.Parcels. Each parcel has the same length.
type courier struct {
	*recorder
	table, bytes int // the length of a sender's table, and of a parcel
}

var parcelEntry = elem.Size[engine.Parcel]()

func (c courier) Look(sender int) {
	c.Looks[c.rank] = append(c.Looks[c.rank], sender)
	c.look(&c.slots, sender, 0)
	if c.table > meet.Inline && sender != c.rank {
		c.cross(&c.data, sender, c.rank, 1, 0)
	}
}

func (c courier) Fetch(sender int) {
	c.Copy(schedule.Dst(c.rank), schedule.Src(sender), c.bytes)
}

// offer is the meeting at which each sender offers so many parcels, and the rank's survey of these senders.
func (x *recorder) offer(parcels, limit int, sends bool, senders schedule.Range) courier {
	bytes := x.job.Bytes
	c := courier{x, parcels * parcelEntry, bytes}
	x.Form = Lent
	if parcels*bytes <= limit {
		x.Form = Staged
		c.table += parcels * bytes
	}
	if sends {
		x.now.work += pass * float64(c.table) / line
	}
	x.sync()
	schedule.Survey(c, senders, x.rank)
	x.end(noFlag)
	return c
}

// exchange is a whole call, in which the rank then takes one parcel from each.
func (x *recorder) exchange(parcels, limit int, sends bool, senders schedule.Range) {
	c := x.offer(parcels, limit, sends, senders)
	schedule.Deliver(c, senders, x.rank)
	if x.Form == Lent {
		x.sync()
	}
}

// chooseEnvelope is the meeting that joins the wishes of an Alltoallv, which are all alike.
func (x *recorder) chooseEnvelope() (length int) {
	var all uint64
	wish := x.Plan.Wish(func(int) int { return x.job.Bytes })
	for range x.Size() {
		all = schedule.JoinWishes(all, uint64(wish))
	}
	x.now.work += pass * float64(x.Size()*parcelEntry) / line
	x.sync()
	clear(x.seen) // the next meeting has other slots
	length, _ = x.Plan.Envelope(schedule.Wish(all))
	return length
}

// swapEnvelopes is the rest of that call, if its parcels go in envelopes of a length.
func (x *recorder) swapEnvelopes(length int) {
	copyEach := pass * float64(x.Size()*max(x.job.Bytes, line)) / line
	x.now.work += copyEach
	x.job.Bytes = length
	x.run(schedule.Alltoall)
	x.now.work += copyEach
}

// gatherVarying is Gatherv or Allgatherv, as package ranks puts them together.
func (x *recorder) gatherVarying(a schedule.Algorithm, wantsCounts bool) {
	var senders schedule.Range
	if x.job.Root == schedule.Everyone || x.job.Root == x.rank {
		senders.Hi = x.Size()
	}
	x.tallies = !x.Plan.Regathers() && x.Plan.RegathersIfLong(x.job.Root)
	switch limit := x.Plan.Parcels.OfGather(x.job.Root); {
	case x.Plan.Regathers():
		wants := wantsCounts && senders.Len() > 0
		seat := &x.seats[x.rank]
		x.Plan.SpreadCounts(x, seat, seat.Collects(x.job.Root, wants))
		if wants {
			x.now.work += pass * float64(x.Size()*element) / line
		}
		if wants && x.job.Bytes/element >= int(schedule.LongCount) {
			schedule.Survey(courier{recorder: x, table: element}, senders, x.rank)
		}
	case x.Plan.RegathersIfLong(x.job.Root) && x.Size()*x.job.Bytes > limit:
		x.offer(1, limit, true, senders)
	default:
		x.exchange(1, limit, true, senders)
		return
	}
	clear(x.seen) // the next meeting has other slots
	block := schedule.Range{Lo: x.rank * x.job.Bytes, Hi: (x.rank + 1) * x.job.Bytes}
	x.job.Bytes *= x.Size()
	if x.Plan.Regathers() && x.job.Root != schedule.Everyone {
		x.run(&schedule.Deposit{Block: block})
		return
	}
	x.runShares(a)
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
