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
	refusal = cmp.Or(refusal, t.node.Broken())
	r, begun := t.begin(ctx, t.crew), false
	t.run = r

	returned := make([]error, len(t.crew.ranks))
	defer func() { // also if rank 0 ends the goroutine
		if !begun {
			r.begun.Done()
		}
		err = t.conclude(refusal, returned)
	}()
	if refusal == nil {
		refusal, _ = t.part.Life().Run(ctx, func(c *comm.Comm) error { // t.failing has recorded the failure
			id := c.Self().ID
			if id == 0 {
				begun = true
				r.begun.Done()
			}
			defer t.crew.ranks[id].calls.forget()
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
	t.bell.Ring()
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
	t.crew.endRun()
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
		rank := &t.crew.ranks[c.Self().ID]
		if rank.calls.self == nil { // the first communicator is made before any rank runs
			rank.calls.self = c.Self()
		}
		backends = append(backends, &backend{group.Add(&rank.worker, c), t.Agent, &rank.calls})
	}
	return backends
}

func (t *teamAgent) Send(box *mail.Box, r *mail.Request, source, buffered int) {
	t.node.Send(box, r, source, t.roster.starts.processOf(r.Group.Ranks[r.Peer]), buffered)
	if !r.Done() {
		t.noteMessage(box)
	}
}

func (t *teamAgent) Deliver(box *mail.Box, r *mail.Request, e *mail.Envelope) {
	offered := e.Ticket != 0
	t.node.Deliver(box, r, e)
	if offered {
		t.noteMessage(box)
	}
}

func (t *teamAgent) Progress(id int, spans bool) {
	rank := &t.crew.ranks[id]
	crossed := spans || rank.worker.Busy()
	rank.waiter.Crossed = crossed
	if crossed {
		rank.worker.Progress()
		if t.takeNodeBell() {
			t.bell.Ring()
		}
	}
}

func (t *teamAgent) Drain()    { t.node.Drain() } // steps: guard
func (t *teamAgent) Sleeping() { t.bell.Ring() }  // the agent polls in the rank's place
