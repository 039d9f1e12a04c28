package ranks_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/ranks"
)

// dozeAndMeet has each rank in turn sleep by the bubble's clock before a barrier.
func dozeAndMeet(c *ranks.Comm) error {
	start := time.Now()
	for rank := range c.Size() {
		if c.Rank() == rank {
			time.Sleep(time.Hour)
		}
		c.Barrier()
	}
	check(time.Since(start) == time.Duration(c.Size())*time.Hour, "%v passed", time.Since(start))
	return nil
}

func waitForNobody(c *ranks.Comm) error {
	ranks.Recv(c, []int{0}, 0, 0)
	return nil
}

func TestRanksRunInASynctestBubble(t *testing.T) {
	for _, n := range []int{1, 2, 5} {
		synctest.Test(t, func(t *testing.T) {
			if err := ranks.Run(t.Context(), n, dozeAndMeet, ranks.WithSpin(time.Hour)); err != nil {
				t.Error(err)
			}
			wantError(t, ranks.Run(t.Context(), n, waitForNobody), ranks.ErrDeadlock, "Recv")
			works(t, must(ranks.NewTeam(n))) // it is never closed, and the bubble still ends
		})
	}
}

func TestATeamPassesInAndOutOfBubbles(t *testing.T) {
	for _, n := range []int{2, 5} {
		team := must(ranks.NewTeam(n, ranks.Impatient))
		for range 10 {
			works(t, team) // which leaves goroutines lingering, and a timer set
			synctest.Test(t, func(t *testing.T) {
				if err := team.Run(t.Context(), dozeAndMeet); err != nil {
					t.Error(err)
				}
				wantError(t, team.Run(t.Context(), waitForNobody), ranks.ErrDeadlock, "Recv")
				works(t, team)
			})
			wantError(t, team.Run(t.Context(), waitForNobody), ranks.ErrDeadlock, "Recv")
		}
		if err := team.Close(); err != nil {
			t.Error(err)
		}
	}
}

type contextKey struct{}

func TestDerivedContextsEndAsTheRunDoes(t *testing.T) {
	errLate := errors.New("late")
	for _, c := range []struct {
		fail       error
		want, from error
	}{{nil, context.DeadlineExceeded, errLate}, {errInjected, context.Canceled, errInjected}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeoutCause(context.WithValue(t.Context(), contextKey{}, 7), time.Minute, errLate)
			defer cancel()
			err := ranks.Run(ctx, 2, func(comm *ranks.Comm) error {
				if comm.Rank() == 1 {
					time.Sleep(time.Second)
					return c.fail
				}
				child, cancel := context.WithCancel(comm.Context())
				defer cancel()
				grandchild, cancel := context.WithTimeout(context.WithValue(child, t, 0), time.Hour)
				defer cancel()
				<-grandchild.Done()
				late, cancel := context.WithCancel(comm.Context())
				defer cancel()
				for i, ctx := range []context.Context{comm.Context(), child, grandchild, late} {
					if !errors.Is(ctx.Err(), c.want) || !errors.Is(context.Cause(ctx), c.from) || ctx.Value(contextKey{}) != 7 {
						t.Errorf("context %d ended with %v, because of %v", i, ctx.Err(), context.Cause(ctx))
					}
				}
				return nil
			})
			if !errors.Is(err, c.from) {
				t.Errorf("got %v", err)
			}
		})
	}
}
