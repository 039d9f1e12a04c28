package schedule

// Barrier is the meeting and nothing else.
//
//	staged  k hops, or s stages on a plan that is not wide
//	posted  k hand-offs
//	crossed log p messages
var Barrier Startable = barrier{}

type barrier struct {
	noClimb
	needsAll
}

func (barrier) Stages(*Job) bool                    { return true }
func (barrier) Stage(x Meeting, _ *Job, seat *Seat) { swapAll(x, seat) }
func (barrier) Lay(j *Job)                          { j.Layout = Layout{} }
func (barrier) Work(Runner, *Job, int, int)         {}
func (barrier) Posts(*Job, int) (int, bool)         { return 0, true }
func (barrier) Post(Runner, *Job, int)              {}
func (barrier) Collect(Runner, *Job, int)           {}

func (barrier) Cross(x Courier, p *Passage, _ int) bool {
	p.meet(x)
	return false
}
