package schedule

import "testing"

// A root that hears a gap still gets its counts, but only by reading every rank's payload.
func TestNoGapLiesOnTheWayToARoot(t *testing.T) {
	oddPlans(t, func(t *testing.T, p *Plan) {
		for root := 0; root < p.Size && p.Size > 1; root++ {
			// has reports whether a rank will have the briefs of all of a node.
			var has func(rank int, n *Node) bool
			has = func(rank int, n *Node) bool {
				if n.Left == nil {
					return true
				}
				seat := p.Seat(rank)
				own, other := n.Halves(rank)
				return seat.collects(root, rank == root).Has(other.Lo) && has(rank, own) && has(n.Peer(rank), other)
			}
			if !has(root, p.Top) {
				t.Errorf("root %d hears a gap", root)
			}
		}
	})
}

func TestNoGapLiesOnTheHopsToARoot(t *testing.T) {
	oddPlans(t, func(t *testing.T, p *Plan) {
		for root := 0; root < p.Size && p.Wide(); root++ {
			// need checks that a rank will have the briefs of all its block below a level.
			var need func(rank, level int)
			need = func(rank, level int) {
				seat := p.Seat(rank)
				for _, h := range seat.Hops {
					if h.Level >= level {
						return
					}
					if b, collects := p.Block(h.Level, rank), seat.collects(root, rank == root); collects.Len() < b.Len() {
						t.Errorf("for root %d, rank %d collects %v and not %v", root, rank, collects, b.Range)
					}
					for _, source := range h.Sources {
						need(int(source.Rank), h.Level)
					}
				}
			}
			need(root, len(p.Levels))
		}
	})
}
