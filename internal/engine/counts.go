package engine

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file runs a Gatherv or an Allgatherv on several levels. A caller learns the
// counts by OfferCount, makes room, and goes on by GatherCounted.

// counting is what a member has learnt in the first meeting.
type counting struct {
	count     schedule.Count   // the meeting's Src
	briefs    []schedule.Brief // its Dst
	hasBriefs bool             // of all the ranks
	before    uint64           // the elements of the ranks before this one
	counts    []int
	deposit   schedule.Deposit
}

// OfferCount returns the elements that all ranks have, or math.MaxInt if there are more, and
// how many of them come before the rank's own. If wantsEach is set it also returns each
// rank's, which hold until the member's next call.
func (m *Member) OfferCount(count, root int, wantsEach bool) (total, before int, each []int) {
	c, collects := &m.counting, m.Seat.Collects(root, wantsEach)
	c.count, c.before = schedule.NewCount(count), 0
	c.briefs = slices.Grow(c.briefs[:0], collects.Len())[:collects.Len()]
	m.Use(elem.TypeOf[byte](), nil, elem.Bytes(c.briefs), elem.One(&c.count))
	m.Begin(0)
	x := counter{&m.runner}
	c.hasBriefs = m.job.SpreadCounts(x, &m.Seat, collects)
	if wantsEach {
		c.counts = slices.Grow(c.counts[:0], m.job.Size)[:m.job.Size]
		each = c.counts
		schedule.Survey(x, collects, m.rank)
	}
	return int(min(c.count.Sum, math.MaxInt)), int(c.before), each
}

// GatherCounted gathers so many bytes in all to root, or to everyone, in the buffers given to Use.
func (m *Member) GatherCounted(bytes, root int) {
	x, c := &m.runner, &m.counting
	if root == schedule.Everyone {
		m.RunShares(schedule.Allgather, bytes, len(x.Src), root)
		return
	}
	start := int(c.before) * x.Type.Size
	c.deposit.Block = schedule.Range{Lo: start, Hi: start + len(x.Src)}
	x.describe(&m.job, bytes, root)
	m.run(&c.deposit)
}

// A counter is a runner as a schedule.Counting, and as the schedule.Surveyor of the counts.
type counter struct{ *runner }

func (x counter) Hear(message schedule.Span, before bool) bool {
	c := &x.counting
	sum, first := readCounts(x.view(message, schedule.CountHeader))
	c.count.Sum += sum
	if before {
		c.before += sum
	}
	return first != schedule.Gap
}

func (x counter) Look(sender int) {
	c := &x.counting
	if c.hasBriefs && c.briefs[sender] < schedule.LongCount {
		c.counts[sender] = int(c.briefs[sender])
		return
	}
	whole, _ := readCounts(x.First(sender).Payload())
	c.counts[sender] = int(whole)
}

// readCounts returns how a message of that meeting starts.
func readCounts(message []byte) (sum uint64, first schedule.Brief) {
	return elem.Typed[uint64](message)[0], elem.Typed[schedule.Brief](message[elem.Size[uint64]():])[0]
}
