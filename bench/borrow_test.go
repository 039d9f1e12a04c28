package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench"
	"github.com/lockstep/lockstep/ranks"
)

// BenchmarkPiece reports the speed with Piece, over that with From, of two ranks that trade
// their rows of a square matrix for its columns. Piece asks that the rows be rewritten.
func BenchmarkPiece(b *testing.B) {
	for _, rewritten := range []bool{true, false} {
		for _, side := range []int{128, 256, 512, 1024} {
			b.Run(fmt.Sprintf("rewritten=%v/side=%d", rewritten, side), func(b *testing.B) {
				var ratios []float64
				bench.Run(b, 2, func(c *ranks.Comm) func() {
					t := newTrade(c, side, rewritten)
					return func() {
						from := t.time(func(l ranks.Loan[float64], rank, lo, hi int) []float64 { return l.From(rank)[lo:hi] })
						piece := t.time(ranks.Loan[float64].Piece)
						if c.Rank() == 0 {
							ratios = append(ratios, from/piece)
						}
					}
				})
				slices.Sort(ratios)
				b.ReportMetric(ratios[len(ratios)/2], "×From")
			})
		}
	}
}

// A trade is one rank's half of the rows of a matrix, and its half of the columns.
type trade struct {
	c             *ranks.Comm
	side          int
	rewritten     bool
	rows, columns []float64
}

func newTrade(c *ranks.Comm, side int, rewritten bool) trade {
	half := func() []float64 { return slices.Repeat([]float64{1}, side*side/2) }
	return trade{c, side, rewritten, half(), half()}
}

// time returns how long some trades take, after two that are not timed.
func (t trade) time(view func(l ranks.Loan[float64], rank, lo, hi int) []float64) float64 {
	var start time.Time
	half := t.side / 2
	for step := range 10 {
		if step == 2 {
			start = time.Now()
		}
		for i := 0; t.rewritten && i < len(t.rows); i += 8 {
			t.rows[i] = float64(step)
		}
		ranks.Borrow(t.c, t.rows, func(l ranks.Loan[float64]) {
			for _, rank := range []int{t.c.Rank(), 1 - t.c.Rank()} {
				for row := range half {
					lo := row*t.side + t.c.Rank()*half
					copy(t.columns[(rank*half+row)*half:], view(l, rank, lo, lo+half))
				}
			}
		})
	}
	return float64(time.Since(start))
}
