package ranks_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/ranks"
)

// The groups differ too, which rank 0 would report if it did not wait for rank 1.
// Each wait takes a second of the bubble's, so the ranks take turns to be last.
func TestAStrangerInALaterMembersGroupIsNamedWhoeverIsSlower(t *testing.T) {
	for late := range 2 {
		synctest.Test(t, func(t *testing.T) {
			err := try(t, 2, func(c *ranks.Comm) {
				c.Barrier() // in a new team's first rendezvous both ranks wait, and Run may reuse a team or not
				c.AtEachPoll(func() { time.Sleep(time.Second) })
				if c.Rank() == late {
					time.Sleep(time.Millisecond)
				}
				c.Create(group([]int{0, 1, 8}[:2+c.Rank()]...))
			})
			wantError(t, err, ranks.ErrArgument, "rank 1: Create|lacks rank 8")
		})
	}
}
