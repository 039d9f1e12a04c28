package meet

import (
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/wait"
)

// After its rendezvous, a call may go on in phases in which a member waits for only
// a few others. All members count the same phases, so one growing number for each
// says how far it has come.

// BeginPhase readies the member to publish the end of a phase.
func (m *Member) BeginPhase() { move.PrefetchLineForWrite(&m.desk.progress) }

// EndPhase publishes that the member has done another phase.
func (m *Member) EndPhase() { // steps: rendezvous
	m.phases++
	m.desk.progress.Set(m.phases) // step: list.progress
	wait.Fence()                  // step: list.fence
	m.desk.watchers.WakeAll()     // step: list.wake-all
}

// AwaitPhase returns once these members have done as many phases as the caller.
func (m *Member) AwaitPhase(ranks []int) { // steps: rendezvous
	caughtUp := func() bool {
		for ; len(ranks) > 0; ranks = ranks[1:] {
			d := m.table.desks[ranks[0]].Load()
			d.watchers.Join(m.waiter)         // step: list.join
			if d.progress.Load() < m.phases { // step: list.look
				return false
			}
		}
		return true
	}
	if !caughtUp() {
		m.waiter.Until(caughtUp)
	}
}
