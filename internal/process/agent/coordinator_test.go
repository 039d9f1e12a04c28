package agent

import (
	"testing"

	"github.com/lockstep/lockstep/internal/process/remote"
)

func TestADeadlockTakesTwoEqualAndBalancedSweeps(t *testing.T) {
	resting := func(sent, received uint64) status {
		return status{Traffic: remote.Traffic{Sent: sent, Received: received}, AtRest: true, Sleepers: 1}
	}
	busy := resting(5, 5)
	busy.AtRest = false
	for name, test := range map[string]struct {
		sweeps []status
		found  bool
	}{
		"one sweep":         {[]status{resting(5, 5)}, false},
		"two":               {[]status{resting(5, 5), resting(5, 5)}, true},
		"a frame under way": {[]status{resting(5, 4), resting(5, 4)}, false},
		"frames in between": {[]status{resting(5, 5), resting(6, 6)}, false},
		"work in between":   {[]status{resting(5, 5), busy, resting(5, 5)}, false},
		"work throughout":   {[]status{busy, busy}, false},
	} {
		c := newCoordinator(&Agent{processes: 1})
		for _, p := range test.sweeps {
			c.silent, c.sum = 1, status{AtRest: true}
			c.handle(control{Status: &p})
		}
		if found := c.cause != nil; found != test.found {
			t.Errorf("%s: found is %v", name, found)
		}
	}
}
