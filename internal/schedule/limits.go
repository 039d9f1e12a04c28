package schedule

// limits are the most bytes that are staged or posted: of a vector, or for the
// gathers and for Scatter of all the blocks together.
type limits struct {
	allreduce, reduce, bcast, posted int
	allgather, gather, scatter       int
}

// Staging saves the hand-offs of the lent form, and pays for that with bytes: every
// rank reads the data at every stage. Inside one L3 it pays for as long as the
// copies stay in L1. Between L3s, all the ranks behind a link share it, so the limit
// is where the copies take about as long as the meeting itself.
func (p *Plan) stagingLimits() limits {
	seat := p.Seat(0)
	everyStage := 2 * p.Small / (1 + len(seat.Stages))
	l := limits{
		allreduce: everyStage, reduce: everyStage,
		bcast:     everyStage / 2, // lending lets both sides copy, so it pays sooner
		posted:    2 * p.Small / (len(p.TopFold().merges) + 1),
		allgather: p.Small, gather: p.Small, scatter: 2 * p.Small,
	}
	if p.Top.Distance == SameL3 {
		return l
	}
	return l
}

// Thresholds returns the lengths in bytes at which calls change their form.
func (p *Plan) Thresholds() []int {
	l := p.limits
	return []int{l.allreduce, l.reduce, l.bcast, l.posted, l.allgather / p.Size, l.gather / p.Size, l.scatter / p.Size, 2 * p.Small / p.Size, p.Small}
}
