package ranks_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// The times are the bubble's, whose clock moves only once the receiver is asleep.
func TestAMessageWakesItsReceiverThoughTheSenderMakesNoMoreCalls(t *testing.T) {
	for name, send := range map[string]func(c *ranks.Comm, x []int) ranks.Request{
		"Isend": func(c *ranks.Comm, x []int) ranks.Request { return ranks.Isend(c, x, 1, 0) },
		"Send": func(c *ranks.Comm, x []int) (none ranks.Request) {
			ranks.Send(c, x, 1, 0)
			return none
		},
		"Sendrecv from nobody": func(c *ranks.Comm, x []int) (none ranks.Request) {
			ranks.Sendrecv(c, nil, topo.NoRank, x, 1, 0)
			return none
		},
		"Sendrecv of a message that is there": func(c *ranks.Comm, x []int) (none ranks.Request) {
			ranks.Sendrecv(c, []int{0}, 1, x, 1, 0)
			return none
		},
	} {
		for _, length := range []int{1, 50_000} { // buffered and lent
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				run(t, 2, func(c *ranks.Comm) {
					x := make([]int, length)
					if c.Rank() == 1 {
						if name == "Sendrecv of a message that is there" {
							ranks.Send(c, []int{7}, 0, 0)
						}
						ranks.Recv(c, x, 0, 0)
						check(time.Since(start) == time.Second, "%s of %d arrived after %v", name, length, time.Since(start))
						return
					}
					time.Sleep(time.Second)
					request := send(c, x)
					time.Sleep(time.Second)
					request.Wait()
				})
			})
		}
	}
}

// None of these would wait, so a loop of them would otherwise never notice the failure.
func TestACallThatNeedNotWaitStillUnwindsOnceTheRunHasFailed(t *testing.T) {
	x := []int{0}
	var ghosts *ranks.Ghosts // rank 0's, which has no neighbour
	for name, call := range map[string]func(c *ranks.Comm, sent, barrier ranks.Request){
		"Send":             func(c *ranks.Comm, _, _ ranks.Request) { ranks.Send(c, x, 1, 0) },
		"Isend":            func(c *ranks.Comm, _, _ ranks.Request) { ranks.Isend(c, x, 1, 0) },
		"Recv":             func(c *ranks.Comm, _, _ ranks.Request) { ranks.Recv(c, x, 0, 0) },
		"Irecv":            func(c *ranks.Comm, _, _ ranks.Request) { ranks.Irecv(c, x, 1, 0) },
		"Sendrecv":         func(c *ranks.Comm, _, _ ranks.Request) { ranks.Sendrecv(c, x, 0, x, 1, 0) },
		"Probe":            func(c *ranks.Comm, _, _ ranks.Request) { c.Probe(0, 0) },
		"Wait":             func(_ *ranks.Comm, sent, _ ranks.Request) { sent.Wait() },
		"Done":             func(_ *ranks.Comm, sent, _ ranks.Request) { sent.Done() },
		"Cancel":           func(_ *ranks.Comm, sent, _ ranks.Request) { sent.Cancel() },
		"WaitAll":          func(_ *ranks.Comm, sent, _ ranks.Request) { ranks.WaitAll(sent) },
		"WaitAny":          func(_ *ranks.Comm, sent, _ ranks.Request) { ranks.WaitAny(sent) },
		"a barrier's Wait": func(_ *ranks.Comm, _, barrier ranks.Request) { barrier.Wait() },
		"a barrier's Done": func(_ *ranks.Comm, _, barrier ranks.Request) { barrier.Done() },
		"FillGhosts":       func(*ranks.Comm, ranks.Request, ranks.Request) { ranks.FillGhosts(ghosts, nil, x) },
		"IfillGhosts":      func(*ranks.Comm, ranks.Request, ranks.Request) { ranks.IfillGhosts(ghosts, nil, x) },
	} {
		ready := make(chan bool)
		err := try(t, 2, func(c *ranks.Comm) {
			own := ranks.NewGhosts(c, len(x), nil)
			c.Barrier()
			barrier := c.Ibarrier()
			if c.Rank() == 1 {
				<-ready
				panic(errInjected)
			}
			ghosts = own
			sent := ranks.Isend(c, x, 0, 0)
			close(ready)
			<-c.Context().Done()
			call(c, sent, barrier)
			t.Errorf("%s returned", name)
		})
		if !errors.Is(err, errInjected) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAWildcardTakesAMessageThatComesWhileItWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run(t, 2, func(c *ranks.Comm) {
			if c.Rank() == 1 {
				time.Sleep(time.Second)
				ranks.Send(c, []int{7}, 0, 0)
				return
			}
			x := []int{0}
			status := ranks.Recv(c, x, ranks.AnySource, 0)
			check(status.Source == 1 && x[0] == 7, "got %v, with %+v", x, status)
		})
	})
}
