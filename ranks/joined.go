package ranks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/team"
)

// This file is a team whose ranks lie in several processes, as package cluster makes them.
// Each process runs its own ranks as any team does. Its agent then agrees with the others
// on the outcome, and until that is known the ranks' state is left as it is.

// A joining is what such a team has beyond any other. It is also the team's [remote.Host].
type joining struct {
	// These do not change.
	remote.Deal
	team  *Team
	agent remote.Agent[RankProfile]
	node  *remote.Node

	failure *team.Failure // of the current run in this process; the team's lock guards it while ranks run

	mu              sync.Mutex // guards the rest
	running, closed bool
}

// JoinThrough is how package cluster's option hands over its agent.
func (c *config) JoinThrough(agent remote.Agent[RankProfile]) { c.agent = agent }

// joinTeam is newTeam with the other processes. A refusal is why this one cannot take part.
func joinTeam(n int, c *config, refusal error) (*Team, error) {
	node, deal, err := c.agent.Join(remote.Application{Ranks: n, CPUs: len(c.life.CPUs), Lengths: c.lengths, Refusal: refusal})
	if err != nil {
		return nil, fmt.Errorf("cluster.NewTeam: %w", err)
	}
	j := &joining{Deal: deal, agent: c.agent, node: node}
	c.life.Share, c.life.Failing = deal.CPUs, j.failing
	if deal.Coreless {
		c.life.Pinning = team.PinNever
	}
	j.team, refusal = buildTeam(deal.Starts[deal.Process+1]-j.first(), c, j)
	node.Host = j

	// The processes now know how many ranks they have, and any may find that too many.
	if err := j.agent.Confirm(refusal); err != nil {
		return nil, fmt.Errorf("cluster.NewTeam: %w", err)
	}
	return j.team, nil
}

// first returns the number of the process's first rank. j is nil in a team of one process.
func (j *joining) first() int {
	if j == nil {
		return 0
	}
	return j.Starts[j.Process]
}

// reserve claims the team for a run or, if closes, for good.
func (j *joining) reserve(closes bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.closed:
		return ErrClosed
	case j.running:
		return ErrBusy
	}
	j.running, j.closed = !closes, closes
	return nil
}

// run is Team.Run. Even with a refusal it takes part, so that the run fails everywhere.
func (j *joining) run(ctx context.Context, f func(*Comm) error, refusal error) (err error) {
	if err := j.reserve(false); err != nil {
		return ofRun(err)
	}
	ctx = cmp.Or(ctx, context.Background())
	stoppable, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	refusal = cmp.Or(refusal, j.node.Broken())

	// A failure elsewhere must not keep the ranks from starting: they may be about to return
	// the same error, which only then has its identity in this process.
	started, start := context.WithCancel(context.Background())
	defer start()
	j.agent.Begin(ctx, func(cause error) { context.AfterFunc(started, func() { stop(cause) }) })

	returned := make([]error, len(j.team.ranks))
	defer func() { err = j.conclude(refusal, returned) }() // also if rank 0 ends the goroutine
	if refusal == nil {
		refusal, _ = j.team.life.Run(stoppable, func(c *Comm) error { // failing has the failure
			id := c.self.ID
			if id == 0 {
				start()
			}
			returned[id] = f(c)
			return returned[id]
		})
	}
	return nil
}

// failing is told of the run's first failure in this process, before any rank is.
func (j *joining) failing(f *team.Failure) {
	j.node.Halt()
	j.failure, f.Report = f, nil // the agent makes one of all the ranks
	j.agent.Fail(f.Cause)
}

// conclude returns the outcome of a run whose ranks in this process have stopped.
func (j *joining) conclude(refusal error, returned []error) error {
	t := j.team
	account := remote.Account{Returned: slices.DeleteFunc(returned, func(err error) bool { return err == nil })}
	var profiles []RankProfile
	for _, r := range t.ranks {
		account.Balance += r.box.Balance
		if j.failure != nil {
			account.LastWords = append(account.LastWords, r.lastWords)
		}
		if t.config.profile != nil {
			profiles = append(profiles, RankProfile{})
		}
		if t.config.profile != nil && refusal == nil {
			profiles[r.ID].gather(&r.observer)
		}
	}
	if j.failure != nil {
		account.Failure = j.failure.Cause
	} else if refusal != nil {
		account.Failure = ofRun(refusal)
		j.node.Halt()
	}
	profiles, err := j.agent.End(account, profiles)
	if t.config.profile != nil {
		t.config.profile.add(profiles)
	}
	for _, r := range t.ranks {
		r.worker.End()
	}
	t.tidy(err != nil)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failure, j.running = nil, false
	return err
}

func (j *joining) close() error {
	if err := j.reserve(true); errors.Is(err, ErrBusy) {
		return err
	}
	return cmp.Or(j.team.life.Close(), j.agent.Close()) // a second time too, since a panic may have put it off
}

func (j *joining) Box(rank int) *mail.Box { return &j.team.rankOf(rank).box }

func (j *joining) Disagree(ours, theirs meet.Signature, sameType bool) {
	what := disagreement(ours, theirs, sameType)
	if what == "element type" { // the report may show one name for both
		what += ", by its name or its layout"
	}
	j.Misfit(what)
}

func (j *joining) Misfit(what string) {
	j.Abandon(words.Errorf(ErrMismatch, "ranks disagree on the %s", what))
}

func (j *joining) Abandon(cause error) { j.team.life.Fail(&team.Failure{Cause: cause}) }

func (j *joining) Sleeping() bool {
	return slices.ContainsFunc(j.team.ranks, func(r *rank) bool { return r.Waiter.Asleep() })
}

func (j *joining) AtRest() (sleepers int, atRest bool) { return j.team.life.AtRest() }

func (j *joining) Unreceived() []string { return j.team.unreceived() }
