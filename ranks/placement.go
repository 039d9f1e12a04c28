package ranks

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/words"
	"github.com/lockstep/lockstep/topo"
)

// A Placement says where a team's ranks run.
type Placement struct {
	Ranks int
	// CPUs has each rank's CPU, or is nil if the ranks are not pinned.
	CPUs []topo.CPU
	// Reason says why they are not.
	Reason string
}

// String returns the placement in one line.
func (p Placement) String() string {
	if p.CPUs == nil {
		return fmt.Sprintf("%s, not pinned: %s", words.Plural(p.Ranks, "rank"), p.Reason)
	}
	ids, l3s, sockets := []string{}, map[int]bool{}, map[int]bool{}
	for _, cpu := range p.CPUs {
		ids, l3s[cpu.L3], sockets[cpu.Socket] = append(ids, fmt.Sprint(cpu.ID)), true, true
	}
	return fmt.Sprintf("%s, pinned to CPU %s (%s, %s)",
		words.Plural(p.Ranks, "rank"), strings.Join(ids, ","), words.Plural(len(l3s), "L3"), words.Plural(len(sockets), "socket"))
}

// Placement returns where the ranks are running, or last ran, or would run. It
// changes when the process's CPUs do, and while other programs are using them.
func (t *Team) Placement() Placement {
	if t.copied() {
		t = t.original
	}
	return Placement(t.life.Placement())
}
