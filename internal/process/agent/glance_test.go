package agent

import (
	"testing"

	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/process/wire/wiretest"
	"github.com/lockstep/lockstep/internal/wait"
)

func TestAGlanceIsEnoughOnlyWhileARankIsPolling(t *testing.T) {
	node, _, _, err := remote.NewNode(wiretest.NewNet(1).Carrier(0), wire.Version)
	if err != nil {
		t.Fatal(err)
	}
	a := &Agent{node: node}
	c := a.newCrew(1, false)
	c.ranks[0].waiter = new(wait.Waiter)
	want := func(when string, want bool) {
		if s, enough := a.glance(c); enough != want || s.attended != want || s.pending != want {
			t.Errorf("%s, enough is %t, and the sight is %+v", when, enough, s)
		}
	}
	c.ranks[0].worker.Progress()
	want("once the rank has left the node", false)
	node.Look(func(remote.State) { // which holds the node's lock
		want("while it is there", true)
		want("if it has not polled since", false)
	})
}
