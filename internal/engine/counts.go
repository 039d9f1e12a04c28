package engine

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file runs a Gatherv or an Allgatherv on several levels, whose first rendezvous tells only the counts.

// counting is what a member has learnt in the rendezvous of counts.
type counting struct {
	count     schedule.Count   // the rendezvous's Src
	briefs    []schedule.Brief // the rendezvous's Dst
	hasBriefs bool             // of all the ranks
	before    uint64           // the elements of the ranks before this one
}

func (x *exchange) ShareCounts(collects schedule.Range) {
	x.count, x.before = schedule.NewCount(x.Parcels[0].Count), 0
	x.briefs = slices.Grow(x.briefs[:0], collects.Len())[:collects.Len()]
	x.runner.Data = Data{Type: plainBytes, Dst: elem.Bytes(x.briefs), Src: elem.One(&x.count)}
	x.Member.Begin(0)
	x.hasBriefs = x.job.SpreadCounts(counter{&x.runner}, &x.Seat, collects)
	x.bytes = int(min(x.count.Sum, math.MaxInt)) * x.Size
	if x.WantsCounts {
		x.expect()
	}
}

func (x *exchange) LookAtCount(sender int) {
	if x.hasBriefs && x.briefs[sender] < schedule.LongCount {
		x.incoming[sender].Count = int(x.briefs[sender])
		return
	}
	whole, _ := readCounts(x.First(sender).Payload())
	x.incoming[sender].Count = int(whole)
}

// countedStart returns the byte of the result at which the rank's own block goes.
func (x *exchange) countedStart() int { return int(x.before) * x.Size }

func (x *exchange) Deposit() {
	d := x.gathered()
	x.KnowShare(uint64(x.countedStart()), uint64(len(d.Src)), uint64(x.bytes))
	x.run(schedule.Gather, d, true)
}

// A counter is a runner as a [schedule.Counting].
type counter struct{ *runner }

func (x counter) Hear(message schedule.Span, before bool) bool {
	c := &x.exchange.counting
	sum, first := readCounts(x.view(message, schedule.CountHeader))
	c.count.Sum += sum
	if before {
		c.before += sum
	}
	return first != schedule.Gap
}

// readCounts returns the sum and the first brief of a message in the rendezvous of counts.
func readCounts(message []byte) (sum uint64, first schedule.Brief) {
	return elem.Typed[uint64](message)[0], elem.Typed[schedule.Brief](message[elem.Size[uint64]():])[0]
}
