package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/process/agent"
	"github.com/lockstep/lockstep/internal/process/wire/wiretest"
	"github.com/lockstep/lockstep/ranks"
)

// These tests play a job's life in made-up processes. Package cluster's play it under real MPIs.

// A process is one of a job's.
type process struct {
	*agent.Agent
	t      *testing.T
	number int
	net    *wiretest.Net
	// meet returns once every process has called it, and sends nothing.
	meet func()
}

// inProcesses calls f in so many processes, which have not joined.
func inProcesses(t *testing.T, processes int, f func(process)) {
	net, meet := wiretest.NewNet(processes), newBarrier(processes)
	var all sync.WaitGroup
	for i := range processes {
		all.Go(func() { f(process{agent.New(net.Carrier(i)), t, i, net, meet}) })
	}
	all.Wait()
}

func newBarrier(n int) func() {
	var mu sync.Mutex
	arrived, open := 0, make(chan struct{})
	return func() {
		mu.Lock()
		gate := open
		arrived++
		if arrived == n {
			close(gate)
			arrived, open = 0, make(chan struct{})
		}
		mu.Unlock()
		<-gate
	}
}

// inJob is inProcesses between Open and Leave.
func inJob(t *testing.T, processes int, f func(process)) {
	inProcesses(t, processes, func(p process) {
		p.want(p.Open(t.Context()), nil)
		f(p)
		p.want(p.Leave(), nil)
	})
}

// want fails the test unless err is of this kind, or nil like it, and holds the texts.
func (p process) want(err, kind error, texts ...string) {
	p.t.Helper()
	matches := errors.Is(err, kind)
	for _, text := range texts {
		matches = matches && strings.Contains(err.Error(), text)
	}
	if !matches {
		p.t.Errorf("process %d: want %v with %q, got %v", p.number, kind, texts, err)
	}
}

func (p process) newTeam(n int) *ranks.Team {
	team, err := p.NewTeam(context.Background(), n)
	if err != nil {
		panic(err)
	}
	return team
}

// run is cluster.Run.
func (p process) run(ctx context.Context, n int, f func(*ranks.Comm) error) error {
	team, err := p.NewTeam(ctx, n)
	if err != nil {
		return err
	}
	return errors.Join(team.Run(ctx, f), team.Close())
}

// addUp checks a collective, and a message that any stray one would take the place of.
func addUp(c *ranks.Comm) error {
	n, got := c.Size(), []int{0}
	ranks.Sendrecv(c, got, ranks.AnySource, []int{n}, (c.Rank()+1)%n, 0)
	if sum := ranks.AllreduceValue(c, c.Rank(), combine.Sum); sum != n*(n-1)/2 || got[0] != n {
		return fmt.Errorf("%d ranks have the sum %d, and the message %d", n, sum, got[0])
	}
	return nil
}

var errOurs = errors.New("ours")

func TestAJobHasOneTeamAfterAnother(t *testing.T) {
	for _, processes := range []int{1, 2, 3, 5} {
		inJob(t, processes, func(p process) {
			if number, count := p.Place(); number != p.number || count != processes {
				t.Errorf("process %d of %d is %d of %d", p.number, processes, number, count)
			}
			for _, n := range []int{7, 5, 13, 6} {
				err := p.run(t.Context(), n, func(c *ranks.Comm) error { // it leaves frames of every kind behind
					for to := range n {
						ranks.Isend(c, []int{-1}, to, 0)
						ranks.Isend(c, make([]int, 50_000), to, 0)
					}
					ranks.Iallreduce(c, []int{0}, []int{1000}, combine.Sum)
					return errOurs
				})
				if !strings.Contains(fmt.Sprint(err), ": ours") {
					t.Errorf("process %d got %v", p.number, err)
				}
				p.want(p.run(t.Context(), n, addUp), nil)
				p.want(p.run(t.Context(), []int{-1, n}[min(p.number, 1)], addUp), ranks.ErrArgument, "-1 ranks")
				p.want(p.run(t.Context(), n+1, addUp), nil)
			}
		})
	}
}

func TestATeamThatIsRefusedLateLeavesTheJobOpen(t *testing.T) {
	inJob(t, 2, func(p process) {
		_, err := p.NewTeam(t.Context(), 4+p.number)
		p.want(err, ranks.ErrMismatch, "asks for 5 ranks")
		_, err = p.NewTeam(t.Context(), 4, [][]ranks.Option{nil, {ranks.WithCPUs(1 << 20)}}[p.number]...)
		p.want(err, ranks.ErrArgument, "in process 1")
		p.want(p.run(t.Context(), 3, addUp), nil)
	})
}

func TestASecondTeamIsBusyAndLeavingClosesTheFirst(t *testing.T) {
	inJob(t, 3, func(p process) {
		team := p.newTeam(3)
		p.want(p.run(t.Context(), 3, addUp), ranks.ErrBusy, "one team at a time")
		p.want(team.Run(t.Context(), func(c *ranks.Comm) error {
			p.want(p.run(t.Context(), 3, addUp), ranks.ErrBusy)
			p.want(p.Leave(), ranks.ErrBusy)
			return addUp(c)
		}), nil)
		if p.number == 1 {
			p.want(team.Close(), nil)
		}
		p.want(p.Leave(), nil)
		p.want(team.Run(t.Context(), addUp), ranks.ErrClosed)
		p.want(team.Close(), nil)
		p.want(p.run(t.Context(), 3, addUp), ranks.ErrClosed, "Job has been closed")
	})
}

func TestAProcessThatHasLeftRefusesTheOthersTeams(t *testing.T) {
	for leaver := range 2 {
		inJob(t, 2, func(p process) {
			for i := 0; i < 2 && p.number != leaver; i++ {
				p.want(p.run(t.Context(), 2, addUp), ranks.ErrClosed, fmt.Sprintf("process %d has left the job", leaver))
			}
		})
	}
}

func TestAContextThatHasEndedInOneProcessFailsTheJoinInAll(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	inProcesses(t, 3, func(p process) {
		p.want(p.Open([]context.Context{t.Context(), ended}[p.number%2]), context.Canceled, "in process 1")
	})
}

// recovering calls f, which panics with errOurs.
func (p process) recovering(f func()) {
	defer func() { p.want(recover().(error), errOurs) }()
	f()
}

func TestCloseLetsAPanicPassAndIsFinishedAfterARecovery(t *testing.T) {
	inJob(t, 2, func(p process) {
		for _, finish := range []func(*ranks.Team){func(team *ranks.Team) { p.want(team.Close(), nil) }, func(*ranks.Team) {}} {
			team := p.newTeam(2)
			if p.number == 1 {
				p.recovering(func() {
					defer func() { p.want(team.Close(), nil) }()
					panic(errOurs)
				})
				p.meet() // so its Close has not waited for the other's
				finish(team)
			} else {
				p.meet()
				p.want(team.Run(t.Context(), addUp), ranks.ErrClosed, "process 1 has closed it")
				p.want(team.Close(), nil)
			}
			p.want(p.run(t.Context(), 3, addUp), nil)
		}
		p.newTeam(2)
		if p.number == 0 {
			p.recovering(func() {
				defer p.Leave() //nolint:errcheck // as users write it
				panic(errOurs)
			})
		}
		p.meet()
	})
}

func TestATeamThatIsMadeDuringAPanicClosesAsUsual(t *testing.T) {
	inProcesses(t, 2, func(p process) {
		p.recovering(func() {
			defer func() {
				p.want(p.run(t.Context(), 2, addUp), nil)
				if p.net.Closed() == 0 {
					t.Error("no carrier has been closed")
				}
			}()
			panic(errOurs)
		})
	})
}
