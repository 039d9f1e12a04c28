package ranks_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/ranks"
)

// This file counts the frames that calls send between processes.

func TestAShortCallSendsNoMoreThanABarrier(t *testing.T) {
	const n = 4
	ints := func(n int) []int { return make([]int, n) }
	for name, call := range map[string]func(*ranks.Comm){
		"Allreduce":     func(c *ranks.Comm) { ranks.Allreduce(c, ints(9), ints(9), combine.Sum) },
		"Gather":        func(c *ranks.Comm) { ranks.Gather(c, ints(n), ints(1), 1) },
		"Scatter":       func(c *ranks.Comm) { ranks.Scatter(c, ints(1), ints(n), 3) },
		"Alltoall":      func(c *ranks.Comm) { ranks.Alltoall(c, ints(n), ints(n)) },
		"ReduceScatter": func(c *ranks.Comm) { ranks.ReduceScatter(c, ints(2), ints(2*n), combine.Sum) },
		"ExchangeHalo":  func(c *ranks.Comm) { ranks.ExchangeHalo(c, ints(5), []int{3}, 1) },
		"Gatherv":       func(c *ranks.Comm) { ranks.Gatherv(c, nil, ints(c.Rank()), nil, 2) },
		"Allgatherv":    func(c *ranks.Comm) { ranks.Allgatherv(c, nil, ints(c.Rank()), nil) },
		"Scatterv":      func(c *ranks.Comm) { ranks.Scatterv(c, nil, tabulate(n, ints), 0) },
		"Alltoallv":     func(c *ranks.Comm) { ranks.Alltoallv(c, nil, tabulate(n, ints), nil) },
		"ExactSum":      func(c *ranks.Comm) { ranks.ExactSum(c, []float64{0.1}) },
	} {
		if got := stepsOf(t, 2, n, call); got != 2 {
			t.Errorf("%s sent %d frames between two processes", name, got)
		}
	}
	if got := stepsOf(t, 5, 5, func(c *ranks.Comm) { ranks.Alltoall(c, ints(5), ints(5)) }); got != 5*4 {
		t.Errorf("an Alltoall sent %d frames between five processes", got)
	}
}

func TestReduceScatterLearnsUnevenSharesAndFollowsTheirChanges(t *testing.T) {
	scatter := func(c *ranks.Comm, shares ...int) {
		dst, src := make([]int, shares[c.Rank()]), tabulate(12, func(i int) int { return i })
		ranks.ReduceScatter(c, dst, src, combine.Sum)
		start := 0
		for _, share := range shares[:c.Rank()] {
			start += share
		}
		check(slices.Equal(dst, tabulate(len(dst), func(i int) int { return c.Size() * (start + i) })), "with shares %v, got %v", shares, dst)
	}
	steps := func(repeats int) int {
		return stepsOf(t, 2, 4, func(c *ranks.Comm) {
			for _, shares := range [][]int{{3, 3, 1, 5}, {1, 5, 1, 5}, {3, 3, 3, 3}, {12, 0, 0, 0}} {
				for range repeats {
					scatter(c, shares...)
				}
			}
		})
	}
	if more := steps(2) - steps(1); more != 4*2 {
		t.Errorf("to repeat four calls took %d frames", more)
	}
}

func TestAMessageOfOneFrameGoesWithItsOffer(t *testing.T) {
	for length, pieces := range map[int]int{wire.Longest: 0, wire.Longest + 1: 1, 3 * wire.Longest: 2} {
		net := inProcesses(t, 2, 2, func(p process) {
			p.run(func(c *ranks.Comm) {
				want, got := tabulate(length, func(i int) byte { return byte(i % 251) }), make([]byte, length)
				if c.Rank() == 0 {
					ranks.Send(c, want, 1, 0)
				} else if ranks.Recv(c, got, 0, 0); !slices.Equal(got, want) {
					t.Errorf("%d bytes came wrong", length)
				}
			})
		})
		if got := net.Sent(wire.Piece); got != pieces {
			t.Errorf("%d bytes took %d more pieces, want %d", length, got, pieces)
		}
	}
}

func TestOffersThatWaitCarryBoundedData(t *testing.T) {
	const messages, length = 40, 200_000
	net := inProcesses(t, 2, 2, func(p process) {
		p.run(func(c *ranks.Comm) {
			var sends []ranks.Request
			for i := 0; i < messages && c.Rank() == 0; i++ {
				sends = append(sends, ranks.Isend(c, slices.Repeat([]byte{byte(i)}, length), 1, i))
			}
			c.Barrier()
			for i, got := messages-1, make([]byte, length); i >= 0 && c.Rank() == 1; i-- {
				ranks.Recv(c, got, 0, i)
				check(slices.Min(got) == byte(i) && slices.Max(got) == byte(i), "message %d came wrong", i)
			}
			ranks.WaitAll(sends...)
		})
	})
	if got, want := net.Sent(wire.Piece), messages-4<<20/length; got != want {
		t.Errorf("%d messages waited for their receives, want %d", got, want)
	}
}

func TestAnErrorLongerThanAFrameCrossesWhole(t *testing.T) {
	text := strings.Repeat("0123456789", wire.Longest/4)
	inProcesses(t, 3, 3, func(p process) {
		err := p.Run(t.Context(), func(c *ranks.Comm) error {
			if c.Rank() == 1 {
				return errors.New(text)
			}
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("process %d got %.100v", p.number, err)
		}
	})
}
