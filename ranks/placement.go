package ranks

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/topo"
)

// A Placement says where a team's ranks run, or those that it has in this process.
type Placement struct {
	Ranks int
	// CPUs has each rank's CPU, or is nil if the ranks are not pinned.
	CPUs []topo.CPU
	// Reason says why they are not. It also says if a process of a cluster is confined to one core.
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
	text := fmt.Sprintf("%s, pinned to CPU %s (%s, %s)",
		words.Plural(p.Ranks, "rank"), strings.Join(ids, ","), words.Plural(len(l3s), "L3"), words.Plural(len(sockets), "socket"))
	if p.Reason != "" {
		text += "; " + p.Reason
	}
	return text
}

// Placement returns where the ranks are running, or last ran, or would run. It
// changes when the process's CPUs do, and while other programs are using them.
func (t *Team) Placement() Placement {
	if t.copied() {
		t = t.original
	}
	p := Placement(t.life.Placement())
	switch j := t.joined; {
	case j == nil || j.Remark == "":
	case p.Reason == "" || j.Coreless:
		p.Reason = j.Remark
	default:
		p.Reason += "; " + j.Remark
	}
	return p
}
