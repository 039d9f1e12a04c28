package agent_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/lockstep/lockstep/ranks"
)

func TestAnErrorKeepsItsIdentityWhereverARankReturnsIt(t *testing.T) {
	const n = 7
	inJob(t, 3, func(p process) {
		team := p.newTeam(n)
		for slow := range n {
			for _, wrap := range []func(rank int) error{
				func(int) error { return errOurs },
				func(rank int) error { return fmt.Errorf("block %d: %w", rank, errOurs) },
				func(rank int) error { return &fs.PathError{Op: "read", Path: fmt.Sprint(rank), Err: errOurs} },
			} {
				if p.number == slow { // so the others have failed before its run begins
					time.Sleep(30 * time.Millisecond)
				}
				err := team.Run(t.Context(), func(c *ranks.Comm) error {
					if c.Rank() == slow {
						time.Sleep(time.Millisecond)
					}
					return wrap(c.Rank())
				})
				p.want(err, errOurs)
				if errors.As(err, new(*fs.PathError)) != errors.As(wrap(0), new(*fs.PathError)) {
					t.Errorf("errors.As is wrong on %v", err)
				}
			}
		}
	})
}

func TestAnErrorThatIsReturnedAfterTheFailureIsFoundButIsNotTheCause(t *testing.T) {
	first := &fs.PathError{Op: "read", Path: "first", Err: fs.ErrInvalid}
	later := &fs.PathError{Op: "read", Path: "later", Err: errOurs}
	inJob(t, 3, func(p process) {
		err := p.run(t.Context(), 6, func(c *ranks.Comm) error {
			if c.Rank() == 1 {
				return first
			}
			<-c.Context().Done()
			return []error{later, nil, c.Context().Err(), later, c.Context().Err(), nil}[c.Rank()]
		})
		found, _ := errors.AsType[*fs.PathError](err)
		cause, _ := errors.AsType[*ranks.RankError](err)
		if errors.Is(err, errOurs) != (p.number < 2) || errors.Is(err, first) != (p.number == 0) || errors.Is(err, context.Canceled) ||
			found != []*fs.PathError{first, later, nil}[p.number] || cause.Error() != "rank 1: "+first.Error() {
			t.Errorf("process %d found %v in %v", p.number, found, err)
		}
	})
}
