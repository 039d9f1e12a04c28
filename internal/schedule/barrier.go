package schedule

import "github.com/lockstep/lockstep/internal/tuning"

// Barrier is the rendezvous and nothing else.
//
//	staged  k hops, or s stages on a plan that is not wide
//	eager   k hand-offs
var Barrier Startable = barrier{}

type barrier struct {
	noClimb
	needsAll
}

func (barrier) Collective() tuning.Collective          { return tuning.Barrier }
func (barrier) Stage(x Rendezvous, _ *Job, seat *Seat) { swapAll(x, seat) }
func (barrier) Lay(j *Job)                             { j.Layout = Layout{} }
func (barrier) Work(Runner, *Job, int, int)            {}
func (barrier) PayloadBytes(*Job, int) int             { return 0 }
func (barrier) Pack(Runner, *Job, int)                 {}
func (barrier) Collect(Runner, *Job, int)              {}
