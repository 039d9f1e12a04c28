package ranks_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/process/agent"
	"github.com/lockstep/lockstep/internal/process/wire/wiretest"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// This file runs a test's function in each of a team's processes. Those are made up, inside
// this one, or else started by a real MPI's launcher.

// A process is one of them.
type process struct {
	*ranks.Team
	t             *testing.T
	number, count int
}

// of returns the number of the process that has a rank.
func (p process) of(rank int) int { return topo.Owner(p.Size(), p.count, rank) }

// try is that of helpers_test.go.
func (p process) try(f func(*ranks.Comm)) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	return p.Run(ctx, func(c *ranks.Comm) error { f(c); return nil })
}

func (p process) run(f func(*ranks.Comm)) {
	p.t.Helper()
	if err := p.try(f); err != nil {
		p.t.Errorf("process %d of %d: %v", p.number, p.count, err)
	}
}

// agreeOn fails the test unless every process has an error that reads the same.
func (p process) agreeOn(err error) {
	p.t.Helper()
	text := []byte(fmt.Sprint(err))
	p.run(func(c *ranks.Comm) {
		first := ranks.Scatterv(c, nil, tabulate(c.Size(), func(int) []byte { return text }), 0)
		check(string(first) == string(text), "process 0 has\n%s\nand this one\n%s", first, text)
	})
}

// agentsOf returns those of a made-up net. They soon look for a deadlock.
func agentsOf(net *wiretest.Net, processes int) []*agent.Agent {
	return tabulate(processes, func(i int) *agent.Agent {
		a := agent.New(net.Carrier(i))
		a.Patience = time.Millisecond
		return a
	})
}

// together calls f with each number below n, all at once.
func together(n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}

// inProcesses calls f in so many made-up processes, which have n ranks in all.
func inProcesses(t *testing.T, processes, n int, f func(process), opts ...ranks.Option) *wiretest.Net {
	net := wiretest.NewNet(processes)
	agents := agentsOf(net, processes)
	together(processes, func(i int) {
		team := must(agents[i].NewTeam(context.Background(), n, opts...))
		defer func() { check(team.Close() == nil, "Close") }()
		f(process{team, t, i, processes})
	})
	return net
}

// A launch is the shape of a job.
type launch struct {
	processes, ranks int
	tiny             bool
}
