package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// This file is what a team's ranks need of other processes while they run.

// reserve claims the team for a run, with ErrBusy, or for good, with ErrClosed. Later claims get that error.
func (t *teamAgent) reserve(refusal error) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	err, t.reserved = t.reserved, cmp.Or(t.reserved, refusal)
	return err
}

// Run takes part even with a refusal, so that the run fails everywhere.
func (t *teamAgent) Run(ctx context.Context, f func(*comm.Comm) error, refusal error) (err error) {
	if err := t.reserve(ranks.ErrBusy); err != nil {
		return ofRun(err)
	}
	ctx = cmp.Or(ctx, context.Background())
	stoppable, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	refusal = cmp.Or(refusal, t.node.Broken())

	// A failure elsewhere must not keep the ranks from starting: they may be about to return
	// the same error, which only then has its identity in this process.
	started, start := context.WithCancel(context.Background())
	defer start()
	t.run = t.begin(ctx, func(cause error) { context.AfterFunc(started, func() { stop(cause) }) })

	returned := make([]error, len(t.workers))
	defer func() { err = t.conclude(refusal, returned) }() // also if rank 0 ends the goroutine
	if refusal == nil {
		refusal, _ = t.part.Life().Run(stoppable, func(c *comm.Comm) error { // t.failing has recorded the failure
			id := c.Self().ID
			if id == 0 {
				start()
			}
			returned[id] = f(c)
			return returned[id]
		})
	}
	return nil
}

func ofRun(refusal error) error { return fmt.Errorf("ranks.Run: %w", refusal) }

// failing is told of the run's first failure in this process, before any rank is. It never waits.
func (t *teamAgent) failing(f *team.Failure) {
	t.node.Halt()
	t.failure, f.Report = f, nil // the coordinator makes one report of all the ranks
	t.run.failed <- f.Cause
	t.node.Ring()
}

// conclude returns the outcome of a run whose ranks in this process have stopped, once those of every process have.
func (t *teamAgent) conclude(refusal error, returned []error) error {
	balance, states := t.part.Outcome()
	own := outcome{Balance: balance, Profiles: t.part.Timings()}
	if t.failure != nil {
		own.failure, own.Ranks = t.failure.Cause, make([]rankSummary, len(states))
		for i, s := range states {
			if s != nil {
				own.Ranks[i] = rankSummary{s.Text, s.Relative, s.Suffix, s.Stack, s.Early, s.Partners}
			}
		}
	} else if refusal != nil {
		own.failure = ofRun(refusal)
		t.node.Halt()
	}
	v, err := t.run.end(own, slices.DeleteFunc(returned, func(err error) bool { return err == nil }))
	for id := range t.workers {
		t.workers[id].End()
	}
	t.part.EndRun(err != nil, v.Profiles)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure, t.reserved = nil, nil
	return err
}

// Span numbers a communicator's processes in the order of their first ranks in it.
func (t *teamAgent) Span(context uint64, ids []int, grid topo.Cart, members []*comm.Comm) (backends []comm.Backend) {
	var processes []int
	holders, numbers := make([]int, len(ids)), map[int]int{}
	for rank, id := range ids {
		process := t.roster.starts.processOf(id)
		if _, seen := numbers[process]; !seen {
			numbers[process], processes = len(processes), append(processes, process)
		}
		holders[rank] = numbers[process]
	}
	group := t.node.NewGroup(context, cross.NewSpread(grid, holders, numbers[t.process], t.lengths), processes)
	for _, c := range members {
		backends = append(backends, group.Add(&t.workers[c.Self().ID], c))
	}
	return backends
}

func (t *teamAgent) Send(box *mail.Box, r *mail.Request, source, buffered int) {
	t.node.Send(box, r, source, t.roster.starts.processOf(r.Group.Ranks[r.Peer]), buffered)
}

func (t *teamAgent) Progress(id int, spans bool) {
	if w := &t.workers[id]; spans || w.Busy() {
		w.Progress()
	}
}

func (t *teamAgent) Deliver(box *mail.Box, r *mail.Request, e *mail.Envelope) {
	t.node.Deliver(box, r, e)
}
func (t *teamAgent) Drain()    { t.node.Drain() } // steps: guard
func (t *teamAgent) Sleeping() { t.node.Ring() }  // the agent polls in the rank's place
