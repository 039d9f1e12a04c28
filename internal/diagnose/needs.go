// Package diagnose finds deadlocks, and words the reports of failed runs. It knows
// ranks only by their numbers in the team, and by what they need of each other.
package diagnose

// A Group is some ranks. Equal values stand for the same group.
type Group interface {
	// TeamRanks returns the ranks' numbers in the team, in the group's order. The caller must not change the slice.
	TeamRanks() []int
}

// A Communicator is a group that makes collective calls.
type Communicator interface {
	Group
	// Arrivals returns how many rendezvous a member has begun, and how many calls
	// it has started. That member must be frozen or stopped.
	Arrivals(member int) (rendezvous, started uint64)
}

// A SyncPoint is a communicator's rendezvous, or its started call, counted from 1.
type SyncPoint struct {
	Of      Communicator
	Started bool
	Number  uint64
}

// absent returns the members that have not reached point. It leaves out those whose state may not be read.
func (point SyncPoint) absent(mayRead func(id int) bool) (ids []int) {
	for member, id := range point.Of.TeamRanks() {
		if !mayRead(id) {
			continue
		}
		reached, started := point.Of.Arrivals(member)
		if point.Started {
			reached = started
		}
		if reached < point.Number { // step: deadlock.absent
			ids = append(ids, id)
		}
	}
	return ids
}

// A Wait is what a rank cannot go on without.
type Wait struct {
	SyncPoints []SyncPoint // every member must reach these
	Partners   []int       // each of these ranks must send or receive
	Anyone     []Group     // in each of these, some rank must send
	// AnyOf says that any one sync point, partner or group is enough.
	AnyOf bool
}
