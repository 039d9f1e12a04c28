package count

import (
	"errors"
	"testing"

	"github.com/lockstep/lockstep/topo"
)

func panicOf(f func()) (p any) {
	defer func() { p = recover() }()
	f()
	return nil
}

// An algorithm that would hang must not be given the time of the steps that it got through.
func TestATraceThatCannotEndIsGivenNoTime(t *testing.T) {
	stuck := trace{Counter: New(Machine{Sockets: 1, L3s: 1, Cores: 2}, Defaults()), flags: 2}
	stuck.steps = [][]step{{{awaits: []flag{1}, sets: 0}}, {{awaits: []flag{0}, sets: 1}}}
	if p := panicOf(func() { stuck.play() }); p != "count: a rank waits for a flag that is never set" {
		t.Errorf("got %v", p)
	}
}

func TestAMachineWithNoCoresIsRefused(t *testing.T) {
	p := panicOf(func() { New(Machine{Sockets: 1, L3s: 1}, Defaults()) })
	if err, _ := p.(error); !errors.Is(err, topo.ErrDims) {
		t.Errorf("got %v", p)
	}
}
