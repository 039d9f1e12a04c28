package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/process/agent"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/process/wire/wiretest"
	"github.com/lockstep/lockstep/ranks"
)

const (
	deadline = time.Second
	promised = 2 * time.Second
)

// atOnce runs a test for each case, all together, since they spend their time waiting.
func atOnce[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	var all sync.WaitGroup
	for name, c := range cases {
		all.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	all.Wait()
}

// inTime returns the error of f, which must come as soon after its context's deadline as is promised.
func (p process) inTime(f func(context.Context) error) error {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), deadline)
	defer cancel()
	start := time.Now()
	err := f(ctx)
	if over := time.Since(start) - deadline; over > promised {
		p.t.Errorf("process %d returned %v after the deadline", p.number, over)
	}
	return err
}

// cutOff has each process's first rank cut some links, once all have begun.
func (p process) cutOff(c *ranks.Comm, process int, others ...int) {
	if c.Local().Rank() == 0 {
		p.meet()
		p.net.Cut(process, others...)
		p.meet()
	}
}

// staysBroken checks that all which may follow the loss of a process returns, and sends nothing.
func (p process) staysBroken(team *ranks.Team) {
	p.t.Helper()
	p.meet()
	sent := p.net.Sent(wire.Control) + p.net.Sent(wire.Ping)
	p.want(team.Run(context.Background(), func(*ranks.Comm) error {
		p.t.Error("a rank has started")
		return nil
	}), wire.ErrMPI, "heard nothing from")
	p.want(team.Close(), wire.ErrMPI, "heard nothing from")
	p.want(p.run(context.Background(), 3, addUp), wire.ErrMPI)
	p.want(p.Leave(), wire.ErrMPI, "heard nothing from")
	if p.net.Sent(wire.Control)+p.net.Sent(wire.Ping) != sent || p.net.Closed() != 0 {
		p.t.Errorf("process %d has gone on using its carrier", p.number)
	}
}

func TestARunEndsSoonAfterItsDeadlineThoughAProcessIsLost(t *testing.T) {
	t.Parallel()
	long := func() []int { return make([]int, 200_000) }
	type loss struct {
		process int
		work    func(*ranks.Comm)
	}
	losses := map[string]loss{}
	for name, work := range map[string]func(*ranks.Comm){
		"with nothing to do":   func(*ranks.Comm) {},
		"in a barrier":         (*ranks.Comm).Barrier,
		"in a long collective": func(c *ranks.Comm) { ranks.Allreduce(c, long(), long(), combine.Sum) },
		"in a long message":    func(c *ranks.Comm) { ranks.Sendrecv(c, long(), ranks.AnySource, long(), (c.Rank()+1)%c.Size(), 0) },
	} {
		losses["the coordinator "+name], losses["another "+name] = loss{0, work}, loss{2, work}
	}
	atOnce(t, losses, func(t *testing.T, lost loss) {
		inProcesses(t, 3, func(p process) {
			p.want(p.Open(t.Context()), nil)
			team := p.newTeam(4)
			err := p.inTime(func(ctx context.Context) error {
				return team.Run(ctx, func(c *ranks.Comm) error {
					p.cutOff(c, lost.process, 0, 1, 2)
					lost.work(c)
					return nil
				})
			})
			if p.number == lost.process {
				p.want(err, context.DeadlineExceeded, "heard nothing from processes "+[]string{0: "1-2", 2: "0-1"}[p.number])
			} else {
				p.want(err, context.DeadlineExceeded, fmt.Sprintf("heard nothing from process %d (on ", lost.process))
			}
			p.want(err, wire.ErrMPI)
			p.staysBroken(team)
		})
	})
}

func TestOneCancellationEndsTheRunWhereverItCanReach(t *testing.T) {
	t.Parallel()
	atOnce(t, map[string][]int{"the coordinator is lost": {0, 1, 2, 3}, "another is": {3, 0, 1, 2}}, func(t *testing.T, cut []int) {
		inProcesses(t, 4, func(p process) {
			p.want(p.Open(t.Context()), nil)
			team := p.newTeam(4)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err := team.Run(ctx, func(c *ranks.Comm) error {
				p.cutOff(c, cut[0], cut[1:]...)
				if p.number == 2 || p.number == cut[0] {
					time.AfterFunc(deadline, cancel)
				}
				c.Barrier()
				return nil
			})
			p.want(err, context.Canceled, "heard nothing from")
			p.staysBroken(team)
		})
	})
}

// Both ends of the link still reach the coordinator, so the run has its verdict.
func TestCloseEndsThoughAFrameIsLostBetweenTwoProcesses(t *testing.T) {
	t.Parallel()
	inProcesses(t, 3, func(p process) {
		p.want(p.Open(t.Context()), nil)
		team := p.newTeam(3)
		p.want(p.inTime(func(ctx context.Context) error {
			return team.Run(ctx, func(c *ranks.Comm) error {
				p.cutOff(c, 1, 2)
				return addUp(c)
			})
		}), context.DeadlineExceeded)
		p.want(team.Close(), wire.ErrMPI, "heard nothing from")
	})
}

func TestARanksErrorOutlastsTheLossOfAProcess(t *testing.T) {
	t.Parallel()
	inProcesses(t, 2, func(p process) {
		err := p.inTime(func(ctx context.Context) error {
			return p.run(ctx, 2, func(c *ranks.Comm) error {
				p.cutOff(c, 0, 1)
				return errOurs
			})
		})
		p.want(err, errOurs, fmt.Sprintf("rank %d: ours; context deadline exceeded; MPI failed", p.number))
		p.want(err, context.DeadlineExceeded)
	})
}

func TestARankThatIsSlowToStopIsWaitedFor(t *testing.T) {
	t.Parallel()
	atOnce(t, map[string]int{"in the coordinator": 0, "in another": 2}, func(t *testing.T, slow int) {
		var saved atomic.Bool
		inJob(t, 3, func(p process) {
			team := p.newTeam(3)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err := team.Run(ctx, func(c *ranks.Comm) error {
				p.meet()
				cancel()
				if c.Rank() == slow {
					time.Sleep(promised + deadline)
					saved.Store(true)
				}
				return nil
			})
			if p.want(err, context.Canceled); !saved.Load() || errors.Is(err, wire.ErrMPI) {
				t.Errorf("process %d did not wait, and got %v", p.number, err)
			}
			p.want(team.Run(t.Context(), addUp), nil)
		})
	})
}

func TestALateProcessIsNamedAndTheJobWorksAgain(t *testing.T) {
	t.Parallel()
	atOnce(t, map[string][]int{"the coordinator": {0}, "another": {2}, "both": {0, 1}}, func(t *testing.T, late []int) {
		names := map[int]string{1: fmt.Sprint("process ", late[0]), 2: "processes 0-1"}[len(late)]
		inJob(t, 3, func(p process) {
			// miss has the late processes make a call only once the others have returned from it.
			miss := func(call func(context.Context) error) {
				if slices.Contains(late, p.number) {
					p.meet()
					p.want(call(t.Context()), context.DeadlineExceeded)
					return
				}
				p.want(p.inTime(call), context.DeadlineExceeded, names+" (on ", "had not made the call")
				p.meet()
			}
			miss(func(ctx context.Context) error { return p.run(ctx, 3, addUp) })
			team := p.newTeam(5)
			miss(func(ctx context.Context) error {
				return team.Run(ctx, func(c *ranks.Comm) error {
					ranks.Isend(c, []int{-1}, (c.Rank()+1)%5, 0)
					ranks.Allreduce(c, make([]int, 100_000), make([]int, 100_000), combine.Sum)
					return nil
				})
			})
			p.want(team.Run(t.Context(), addUp), nil)
		})
	})
}

// A stuck carrier's start and end each wait for a channel, as an MPI's do for the other processes.
type stuck struct {
	wire.Carrier
	start, end <-chan struct{}
}

func (s stuck) Open(pool *wire.Pool) (process, processes int, err error) {
	<-s.start
	return s.Carrier.Open(pool)
}

func (s stuck) Close() error {
	<-s.end
	return s.Carrier.Close()
}

func TestAContextBoundsTheCarriersStartAndEnd(t *testing.T) {
	t.Parallel()
	now := make(chan struct{})
	close(now)
	atOnce(t, map[string]string{"start": "start", "end": "end"}, func(t *testing.T, verb string) {
		s := stuck{wiretest.NewNet(1).Carrier(0), t.Context().Done(), now}
		if verb == "end" {
			s.start, s.end = s.end, s.start
		}
		p := process{Agent: agent.New(s), t: t}
		err := p.inTime(func(ctx context.Context) error { return p.run(ctx, 2, addUp) })
		p.want(err, context.DeadlineExceeded, "MPI failed to "+verb)
	})
}

func TestAProcessThatJoinsAfterAnotherHasGivenUpIsTold(t *testing.T) {
	t.Parallel()
	start, now := make(chan struct{}), make(chan struct{})
	close(now)
	inProcesses(t, 2, func(p process) {
		if p.number == 0 {
			p.Agent = agent.New(stuck{p.net.Carrier(0), start, now})
			p.want(p.inTime(p.Open), context.DeadlineExceeded)
			close(start)
		} else {
			p.want(p.Open(t.Context()), context.DeadlineExceeded, "in process 0")
		}
	})
}

func TestAContextBoundsTheMakingAndTheClosingOfATeam(t *testing.T) {
	t.Parallel()
	atOnce(t, map[string]bool{"making": false, "closing": true}, func(t *testing.T, made bool) {
		inProcesses(t, 2, func(p process) {
			p.want(p.Open(t.Context()), nil)
			cut := func() {
				p.meet()
				p.net.Cut(0, 1)
			}
			p.want(p.inTime(func(ctx context.Context) error {
				if !made {
					cut()
				}
				team, err := p.NewTeam(ctx, 2)
				if err != nil {
					return err
				}
				cut()
				return team.Close()
			}), context.DeadlineExceeded, fmt.Sprintf("heard nothing from process %d", 1-p.number))
			p.want(p.Leave(), wire.ErrMPI)
		})
	})
}
