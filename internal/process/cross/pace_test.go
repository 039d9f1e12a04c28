package cross

import (
	"testing"

	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// A pace is a Transport that finds the most bytes that a process sends with no receive between.
type pace struct{ since, most int }

func (*pace) Reserve(int) schedule.Span                      { return schedule.Kept(0) }
func (*pace) Share(_, _ int, _ func(Worker, schedule.Range)) {}
func (*pace) EndRendezvous()                                 {}

func (p *pace) Send(_ int, _ schedule.Span, n int) {
	p.since += n
	p.most = max(p.most, p.since)
}

func (p *pace) Receive(_, _ int) schedule.Span {
	p.since = 0
	return schedule.In(0)
}

// Every frame is taken in, so a process that ran far ahead would fill a slower one's memory.
func TestNoProcessSendsMuchWithoutHearingFromAnother(t *testing.T) {
	const bytes = 256 << 20
	for name, a := range map[string]schedule.Algorithm{"Bcast": schedule.Bcast, "Reduce": schedule.Reduce, "Scan": schedule.Scan, "Gather": schedule.Gather, "Scatter": schedule.Scatter} {
		for _, holders := range [][]int{{0, 1}, {0, 1, 2}, {0, 1, 2, 3, 4}} {
			grid, _ := topo.NewCart([]int{len(holders)}, nil)
			for process := range holders {
				var x pace
				job := &Job{Spread: NewSpread(grid, holders, process, DefaultLengths), Bytes: bytes, Record: 8, Root: 1}
				for segment := 0; Of[a].Plan(&x, job, segment); segment++ {
				}
				if x.most > bytes/8 {
					t.Errorf("%s: process %d of %d sends %d bytes unanswered", name, process, len(holders), x.most)
				}
			}
		}
	}
}
