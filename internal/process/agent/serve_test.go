package agent_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/process/agent"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/process/wire/wiretest"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// These tests count what agents do. Most run in a synctest bubble, whose clock is made up: a rank
// computes by sleeping, and nothing else takes any time.

// A meter is a carrier that counts.
type meter struct {
	wire.Carrier
	agent        uint64 // the agent's goroutine
	agentsPolls  atomic.Int64
	ranksPolls   atomic.Int64
	controlBytes atomic.Int64
}

func (m *meter) Open(pool *wire.Pool) (process, processes int, err error) {
	m.agent = goid.Current()
	return m.Carrier.Open(pool)
}

func (m *meter) Poll(f *wire.Frame) (bool, error) {
	if goid.Current() == m.agent {
		m.agentsPolls.Add(1)
	} else {
		m.ranksPolls.Add(1)
	}
	return m.Carrier.Poll(f)
}

func (m *meter) Send(to int, head *wire.Head, body []byte, done func()) error {
	if head.Kind == wire.Control {
		m.controlBytes.Add(int64(len(body)))
	}
	return m.Carrier.Send(to, head, body, done)
}

// looksDuring returns about how often the agent has looked, at two polls a look.
func (m *meter) looksDuring(f func()) int {
	before := m.agentsPolls.Load()
	f()
	return int(m.agentsPolls.Load()-before) / 2
}

// A metered process has a team, with one rank in each process.
type metered struct {
	process
	*meter
	team *ranks.Team
}

// withMeters calls f in each of two processes. Go has a processor for each rank and each agent.
func withMeters(t *testing.T, f func(metered), opts ...ranks.Option) {
	const processes = 2
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2 * processes))
	net, meet := wiretest.NewNet(processes), newBarrier(processes)
	var all sync.WaitGroup
	for i := range processes {
		all.Go(func() {
			m := &meter{Carrier: net.Carrier(i)}
			p := process{agent.New(m), t, i, net, meet}
			team, err := p.NewTeam(context.Background(), processes, opts...)
			if err != nil {
				panic(err)
			}
			f(metered{p, m, team})
			p.want(team.Close(), nil)
		})
	}
	all.Wait()
}

func onMadeUpClock(t *testing.T, f func(metered)) {
	synctest.Test(t, func(t *testing.T) { withMeters(t, f) })
}

func (p metered) play(f func(*ranks.Comm)) {
	p.t.Helper()
	p.want(p.team.Run(context.Background(), func(c *ranks.Comm) error { f(c); return nil }), nil)
}

func (p metered) atMost(what string, got, most int) {
	p.t.Helper()
	if got > most {
		p.t.Errorf("process %d: %d %s, and not at most %d", p.number, got, what, most)
	}
}

func TestAnEmptyRunSendsAFewBytesAndWakesNoAgent(t *testing.T) {
	const runs = 500
	alone := new(wait.Company)
	alone.Decree(false)
	withMeters(t, func(p metered) {
		time.Sleep(100 * time.Millisecond) // in which the agent's pauses grow
		p.meet()
		bytes, start := p.controlBytes.Load(), time.Now()
		looks := p.looksDuring(func() {
			for range runs {
				p.play(func(*ranks.Comm) {})
			}
		})
		p.atMost("looks", looks, runs/4+int(time.Since(start)/(4*time.Millisecond)))
		p.atMost("bytes a run", int(p.controlBytes.Load()-bytes)/runs, 10)
	}, ranks.WithSpin(time.Second), ranks.WithPinning(false), func(c *comm.Config) { c.Company = alone })
}

// lateness has times from well within a rank's spin to well beyond the agent's longest pause.
var lateness = []time.Duration{300 * time.Microsecond, 1100 * time.Microsecond, 7 * time.Millisecond, 93 * time.Millisecond, 301 * time.Millisecond}

// goesOnWhileComputing has rank 0 start a call and compute. Rank 1 starts its call late, and that must be complete within limit.
func goesOnWhileComputing(t *testing.T, limit time.Duration, start, call func(*ranks.Comm) ranks.Request) {
	onMadeUpClock(t, func(p metered) {
		for _, late := range lateness {
			time.Sleep(10 * late) // so that the agent may be in its longest pause
			p.play(func(c *ranks.Comm) {
				c.Barrier()
				time.Sleep(late)
				if c.Rank() == 0 {
					request := start(c)
					time.Sleep(late + 40*time.Millisecond)
					request.Wait()
					return
				}
				time.Sleep(late)
				posted := time.Now()
				for request := call(c); !request.Done(); {
					time.Sleep(time.Microsecond) // a spin, since on this clock a wait would sleep at once
				}
				if took := time.Since(posted); took > limit {
					t.Errorf("a call that was %v late took %v", late, took)
				}
			})
		}
	})
}

const longMessage = 256 << 10

func TestALongIsendGoesOnWhileItsRankComputes(t *testing.T) {
	goesOnWhileComputing(t, 300*time.Microsecond,
		func(c *ranks.Comm) ranks.Request { return ranks.Isend(c, make([]byte, longMessage), 1, 0) },
		func(c *ranks.Comm) ranks.Request { return ranks.Irecv(c, make([]byte, longMessage), 0, 0) })
}

func TestAStartedCollectiveGoesOnWhileItsRankComputes(t *testing.T) {
	start := func(c *ranks.Comm) ranks.Request {
		x := make([]int, longMessage/8)
		return ranks.Iallreduce(c, x, x, combine.Sum)
	}
	goesOnWhileComputing(t, time.Millisecond, start, start) // it takes several rounds
}

func TestTheAgentRestsOnceNothingIsPending(t *testing.T) {
	onMadeUpClock(t, func(p metered) {
		p.play(func(c *ranks.Comm) {
			peer, sum := 1-c.Rank(), []int{1}
			requests := []ranks.Request{
				ranks.Irecv(c, make([]byte, longMessage), peer, 0), ranks.Isend(c, make([]byte, longMessage), peer, 0),
				ranks.Iallreduce(c, sum, sum, combine.Sum), ranks.Irecv(c, []int{0}, peer, 1),
			}
			p.atMost("looks in a second of computing", p.looksDuring(func() { time.Sleep(time.Second) }), 70)
			ranks.Send(c, []int{0}, peer, 1)
			ranks.WaitAll(requests...)
		})
	})
}

func TestALongWaitTakesFewLooks(t *testing.T) {
	for name, call := range map[string]func(*ranks.Comm){
		"a barrier":         (*ranks.Comm).Barrier,
		"a started barrier": func(c *ranks.Comm) { c.Ibarrier().Wait() },
		"the run's end":     func(*ranks.Comm) {},
	} {
		for slow := range 2 {
			onMadeUpClock(t, func(p metered) {
				looks := p.looksDuring(func() {
					p.play(func(c *ranks.Comm) {
						if c.Rank() == slow {
							time.Sleep(10 * time.Second)
						}
						call(c)
					})
				})
				p.atMost("looks in 10 s of waiting for "+name, looks, 4000) // on this clock no rank spins first
			})
		}
	}
}

func TestTheCallsOfARankThatHasStoppedAreNotPolledFor(t *testing.T) {
	onMadeUpClock(t, func(p metered) {
		looks := p.looksDuring(func() {
			err := p.team.Run(p.t.Context(), func(c *ranks.Comm) error {
				if c.Rank() == 1 {
					time.Sleep(10 * time.Second)
					return nil
				}
				c.Ibarrier()
				ranks.Isend(c, make([]byte, longMessage), 1, 0)
				return errOurs
			})
			if err == nil {
				t.Error("the run has not failed")
			}
		})
		p.atMost("looks in 10 s of waiting for the run's end", looks, 4000)
	})
}

func TestBetweenRunsTheAgentLooksOnlyForPings(t *testing.T) {
	onMadeUpClock(t, func(p metered) {
		p.play((*ranks.Comm).Barrier)
		p.atMost("looks in a minute", p.looksDuring(func() { time.Sleep(time.Minute) }), 250)
	})
}

func TestAFailureSoonReachesARunThatFollowsALongRest(t *testing.T) {
	onMadeUpClock(t, func(p metered) {
		for _, rest := range lateness {
			time.Sleep(100 * rest)
			start := time.Now()
			err := p.team.Run(p.t.Context(), func(c *ranks.Comm) error {
				if c.Rank() == 0 {
					panic(errOurs)
				}
				<-c.Context().Done()
				return nil
			})
			if took := time.Since(start); err == nil || took > 40*time.Millisecond {
				t.Errorf("after %v, a run returned %v in %v", 100*rest, err, took)
			}
		}
	})
}

func TestAProcessThatHasLongBeenIdleIsLateAndNotSilent(t *testing.T) {
	onMadeUpClock(t, func(p metered) {
		for _, rest := range lateness {
			time.Sleep(time.Minute + 13*rest)
			call := func(ctx context.Context) error { return p.team.Run(ctx, addUp) }
			if p.number == 0 {
				p.want(p.inTime(call), context.DeadlineExceeded, "had not made the call")
			}
			p.meet()
			if p.number == 1 {
				p.want(call(p.t.Context()), context.DeadlineExceeded)
			}
			p.meet()
		}
	})
}

func TestAWaitForWhatIsCompleteSeldomPolls(t *testing.T) {
	const sends = 160
	onMadeUpClock(t, func(p metered) {
		p.play(func(c *ranks.Comm) {
			word, before := []int{0}, p.ranksPolls.Load()
			for range sends / 2 {
				ranks.WaitAny(ranks.Isend(c, word, 1-c.Rank(), 0))
				ranks.WaitAll(ranks.Isend(c, word, 1-c.Rank(), 0))
			}
			p.atMost("polls", int(p.ranksPolls.Load()-before), sends/8)
			for range sends {
				ranks.Recv(c, word, 1-c.Rank(), 0)
			}
		})
	})
}

// The clock stands still while the rank runs, so the agent is no help.
func TestARenewedRequestStarvesNoneThatNeedsAPoll(t *testing.T) {
	onMadeUpClock(t, func(p metered) {
		p.play(func(c *ranks.Comm) {
			time.Sleep(time.Second) // in which the agent's pauses grow
			receive := ranks.Irecv(c, []int{0}, 1-c.Rank(), 0)
			p.meet()
			ranks.Send(c, []int{1}, 1-c.Rank(), 0)
			p.meet()
			calls := 0
			for requests := []ranks.Request{receive, {}}; requests[0] == receive && calls < 1000; calls++ {
				requests[1] = ranks.Isend(c, []int{2}, topo.NoRank, 0)
				ranks.WaitAny(requests...)
				requests[1].Wait()
			}
			p.atMost("calls", calls, 200)
		})
	})
}
