package agent

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/process/wire"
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
			c.statusesDue, c.sum = 1, status{AtRest: true}
			c.handle(control{Status: &p})
		}
		if found := c.cause != nil; found != test.found {
			t.Errorf("%s: found is %v", name, found)
		}
	}
}

// A ruler is a carrier that only measures the longest body that it is given.
type ruler struct {
	wire.Carrier
	longest int
}

func (*ruler) Open(*wire.Pool) (process, processes int, err error) { return 0, 0, nil }

func (r *ruler) Send(_ int, _ *wire.Head, body []byte, _ func()) error {
	r.longest = max(r.longest, len(body))
	return nil
}

// A process of another version takes no long body, so the coordinator would wait for ever to send it one.
func TestTheVerdictOnMixedVersionsIsShortHoweverManyTheHosts(t *testing.T) {
	const processes = 701
	var carrier ruler
	node, _, _, _ := remote.NewNode(&carrier, wire.Version)
	c := newCoordinator(&Agent{node: node, processes: processes})
	for process := range processes - 1 {
		c.handle(control{from: process, Outcome: &outcome{Host: fmt.Sprintf("node%056d", process)}})
	}
	c.handle(control{from: processes - 1, foreignVersion: new(uint32(wire.Version + 1))})
	c.act(nil)
	if carrier.longest == 0 || carrier.longest > wire.Short {
		t.Errorf("the verdict has %d bytes", carrier.longest)
	}
}
