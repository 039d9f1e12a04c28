package agent

import (
	"cmp"
	"context"
	"slices"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/ranks"
)

// A teamAgent is the agent as one team sees it. Its exported methods are those of [remote.Agent].
type teamAgent struct {
	*Agent
	ctx     context.Context // bounds the team's making and its closing
	closing *closer
	// ownsJob says that the job was not open, and so begins and ends with this team.
	ownsJob bool
	run     *run        // the latest
	made    *ranks.Team // the agent's lock guards it
}

func (a *Agent) newTeamAgent(ctx context.Context) *teamAgent {
	t := &teamAgent{Agent: a, ctx: ctx, ownsJob: a.leaving == nil}
	t.closing = newCloser(t.close)
	return t
}

// NewTeam is ranks.NewTeam with the job's processes. Without [Agent.Open], the job begins and
// ends with the team. Once ctx has ended, neither NewTeam nor the team's Close waits for long.
func (a *Agent) NewTeam(ctx context.Context, n int, opts ...ranks.Option) (*ranks.Team, error) {
	t := a.newTeamAgent(ctx)
	team, err := ranks.NewTeam(n, slices.Concat([]ranks.Option{optionOf[ranks.Option](t)}, opts)...)
	a.mu.Lock()
	defer a.mu.Unlock()
	t.made = team
	return team, err
}

// Option returns the option with which a test's ranks.NewTeam joins through a. It must be the first.
func (a *Agent) Option() ranks.Option {
	return optionOf[ranks.Option](a.newTeamAgent(context.Background()))
}

// optionOf leaves the type of a team's configuration to be inferred, since that has no name here.
func optionOf[O ~func(C), C remote.Joiner[ranks.RankProfile]](t *teamAgent) O {
	return func(c C) { c.JoinThrough(t) }
}

func (t *teamAgent) Join(application remote.Application) (*remote.Node, remote.Deal, error) {
	if err := t.enter(); err != nil {
		return nil, remote.Deal{}, err
	}
	v, err := t.agree(t.ctx, account{Hello: newHello(application)}, application.Refusal)
	if err != nil {
		_ = t.exit() // the refusal is the error to report
		return nil, remote.Deal{}, err
	}
	t.roster.starts = v.Deal.Starts
	return t.node, v.Deal, nil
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
	case other.closing.isPutOff():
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

func (t *teamAgent) Confirm(refusal error) error {
	_, err := t.agree(t.ctx, account{}, refusal)
	if err != nil {
		_ = t.closing.finish() // the refusal is the error to report
	}
	return err
}

func (t *teamAgent) Begin(ctx context.Context, stop func(cause error)) { t.run = t.begin(ctx, stop) }

func (t *teamAgent) Fail(cause error) {
	t.run.failed <- cause
	t.node.Ring()
}

func (t *teamAgent) End(own remote.Account, profiles []ranks.RankProfile) ([]ranks.RankProfile, error) {
	v, err := t.run.end(newAccount(own, profiles), own)
	return v.Profiles, err
}

func (t *teamAgent) Close() error { return t.closing.close() }

func (t *teamAgent) close() error {
	err := t.agreeToClose(t.ctx, "has closed it")
	t.node.Host = nil
	return cmp.Or(err, t.exit())
}
