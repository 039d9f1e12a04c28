package abort_test

import (
	"testing"
	"testing/synctest"

	"github.com/lockstep/lockstep/internal/abort"
)

func guards(signal *abort.Signal, n int) []abort.Guard {
	scope, all := signal.NewScope(), make([]abort.Guard, n)
	for i := range all {
		scope.Attach(&all[i])
	}
	return all
}

// drain starts g.Drain, and returns a function that reports whether it has
// returned, once nothing more can happen.
func drain(g *abort.Guard) (returned func() bool) {
	done := make(chan bool, 1)
	go func() {
		g.Drain()
		done <- true
	}()
	return func() bool {
		synctest.Wait()
		return len(done) == 1
	}
}

func unwinds(f func()) (did bool) {
	defer func() { did = recover() == abort.Unwinding{} }()
	f()
	return false
}

func TestDrainWaitsForEveryBusyGuardInEveryFailedRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signal abort.Signal
		g := guards(&signal, 5)
		for _, order := range [][2]int{{0, 4}, {4, 0}, {2, 0}} {
			first, last := &g[order[0]], &g[order[1]]
			first.Enter()
			first.Enter()
			last.Enter()
			last.Enter()
			signal.Raise()
			one, another := drain(&g[1]), drain(&g[3])
			for i, leave := range []func(){func() { first.Drop() }, last.Exit, last.Exit} {
				if one() || another() {
					t.Fatalf("guards %v: Drain returned after %d of 3 steps", order, i)
				}
				leave()
			}
			if !one() || !another() || !drain(first)() {
				t.Fatalf("guards %v: Drain still waits", order)
			}
			signal.Reset()
		}
	})
}

func TestDrainIgnoresOtherScopes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signal abort.Signal
		ours, theirs := guards(&signal, 2), guards(&signal, 2)
		theirs[0].Enter()
		signal.Raise()
		if !drain(&ours[0])() {
			t.Error("Drain waits for a rank that cannot be in its buffers")
		}
	})
}

func TestNobodyEntersAFailedRun(t *testing.T) {
	var signal abort.Signal
	g := &guards(&signal, 1)[0]
	signal.Raise()
	if !unwinds(g.Enter) || !unwinds(g.Check) || !g.Drop() || g.Drop() {
		t.Error("a guard let its rank in, or was not left for Drop")
	}
	signal.Reset()
	if unwinds(g.Enter) {
		t.Error("the next run has failed too")
	}
}
