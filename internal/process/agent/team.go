package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/ranks"
)

// A teamAgent is the agent as one team sees it: its [comm.Processes]. Each process runs its own ranks as any team
// does. The agents then agree on the outcome, and until that is known the ranks' state is left as it is.
type teamAgent struct {
	*Agent
	ctx     context.Context // bounds the team's making and its closing
	closing *closer
	// ownsJob says that the job was not open, and so begins and ends with this team.
	ownsJob  bool
	made     *ranks.Team // Agent.mu guards it
	reserved error       // why a run would be refused now, or nil; Agent.mu guards it

	// The next three fields do not change once the team has been made.
	part    *comm.Team
	lengths cross.Lengths
	crew    *crew

	run     *run          // the latest
	failure *team.Failure // of the latest run in this process; the team's lock guards it while ranks run
}

// NewTeam is ranks.NewTeam with the job's processes. Without [Agent.Open], the job begins and
// ends with the team. Once ctx has ended, neither NewTeam nor the team's Close waits for long.
func (a *Agent) NewTeam(ctx context.Context, n int, opts ...ranks.Option) (*ranks.Team, error) {
	t := &teamAgent{Agent: a, ctx: ctx, ownsJob: a.leaving == nil}
	t.closing = newCloser(t.close)
	made, err := ranks.NewTeam(n, slices.Concat([]ranks.Option{t.option}, opts)...)
	a.mu.Lock()
	defer a.mu.Unlock()
	t.made = made
	return made, err
}

func (t *teamAgent) option(c *comm.Config) {
	c.Join = func(n int, c *comm.Config, refusal error) (*comm.Team, error) {
		if err := t.join(n, c, refusal); err != nil {
			return nil, fmt.Errorf("cluster.NewTeam: %w", err)
		}
		return t.part, nil
	}
}

// join agrees on the ranks, and makes this process's. A refusal is why it cannot take part.
func (t *teamAgent) join(n int, c *comm.Config, refusal error) error {
	if err := t.enter(); err != nil {
		return err
	}
	own := newHello(n, c, t.roster.hosts[t.process])
	v, err := t.agree(t.ctx, outcome{Hello: own, failure: refusal})
	if err != nil {
		_ = t.exit() // the refusal is the error to report
		return err
	}
	assigned := v.Assignment
	t.roster.starts, t.lengths = assigned.Starts, own.Lengths
	c.Share, c.Failing = assigned.CPUs, t.failing
	if assigned.Coreless {
		c.Pinning = team.PinNever
	}
	first := assigned.Starts[t.process]
	t.crew = t.newCrew(assigned.Starts[t.process+1]-first, assigned.Coreless)
	t.part, refusal = comm.NewPart(len(t.crew.ranks), c, comm.Place{
		Processes: t, Process: t.process, Count: t.processes, First: first, Size: assigned.Starts[t.processes],
		Remark: assigned.Remark, Coreless: assigned.Coreless, Moving: &t.node.Moving,
	})
	t.node.Team = t.part
	if refusal == nil {
		t.crew.attach(t.part, first, &t.node.Moving)
	}

	// The processes now know how many ranks they have, and any may find that too many.
	if _, err = t.agree(t.ctx, outcome{failure: refusal}); err != nil {
		_ = t.closing.finish() // the refusal is the error to report
	}
	return err
}

// enter makes t the job's one team.
func (t *teamAgent) enter() error {
	if t.ownsJob {
		return t.Open(t.ctx)
	}
	t.mu.Lock()
	other, left := t.team, t.left
	if other == nil && !left {
		t.team = t
	}
	t.mu.Unlock()
	switch {
	case left:
		return words.Errorf(ranks.ErrClosed, "the Job has been closed")
	case other == nil:
		return nil
	case other.closing.putOff.Load():
		_ = other.closing.finish() // its error comes again in this team's first run
		return t.enter()
	}
	return words.Errorf(ranks.ErrBusy, "a Job has one team at a time; close the other first")
}

// exit undoes enter.
func (t *teamAgent) exit() error {
	if t.ownsJob {
		return t.leave(t.ctx)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.team = nil
	return nil
}

func (t *teamAgent) Close() error {
	if err := t.reserve(ranks.ErrClosed); errors.Is(err, ranks.ErrBusy) {
		return err
	}
	return cmp.Or(t.part.Life().Close(), t.closing.close()) // a second time too, since a panic may have put it off
}

func (t *teamAgent) close() error {
	err := t.agreeToClose(t.ctx, "has closed it")
	t.node.Team = nil
	return cmp.Or(err, t.exit())
}
