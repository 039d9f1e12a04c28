package comm

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/team"
)

// A Team is the ranks that one process has of a team. It has no exported field, since ranks.Team is defined as it.
type Team struct {
	config   Config
	place    Place
	original *Team // which a copy can tell from itself
	life     team.Runner[func(*Comm) error]
	ranks    []*Rank
	plans    schedule.Plans
	messages *abort.Scope  // of the ranks that are copying a message
	contexts atomic.Uint64 // drawn so far, for communicators other than the whole team
	untidy   atomic.Bool   // a rank holds memory that only the end of the run can give back
}

// NewTeam implements ranks.NewTeam. A refusal is what is wrong with the options.
func NewTeam(n int, c *Config, refusal error) (*Team, error) {
	refusal = cmp.Or(c.complete(n), refusal)
	if c.Join != nil {
		return c.Join(n, c, refusal)
	}
	var t *Team
	if refusal == nil {
		t, refusal = NewPart(n, c, Place{Count: 1})
	}
	return t, failureOf("NewTeam", refusal)
}

// failureOf names the function that an error has come from, unless that error is nil.
func failureOf(function string, err error) error {
	if err != nil {
		return fmt.Errorf("ranks.%s: %w", function, err)
	}
	return nil
}

// NewPart makes the n ranks that a team has in this process.
func NewPart(n int, c *Config, place Place) (*Team, error) {
	t := &Team{config: *c, place: place}
	t.original = t
	if err := t.life.Init(n, c.Config, (*work)(t)); err != nil {
		return nil, err
	}
	t.place.Size = cmp.Or(place.Size, t.life.Size())
	t.messages = t.life.Signal.NewScope()
	t.ranks = make([]*Rank, t.life.Size())
	for id := range t.ranks {
		t.ranks[id] = newRank(t)
	}
	all := make([]int, t.Size())
	for number := range all {
		all[number] = number
	}
	world := t.newGroup("", all, line(len(all)), worldContext)
	for _, r := range t.ranks {
		r.world = world.comms[r.number]
	}
	return t, nil
}

// Size returns the number of ranks, in all the team's processes.
func (t *Team) Size() int { return t.place.Size }

// Life returns what starts and stops this process's ranks.
func (t *Team) Life() *team.Runner[func(*Comm) error] { return &t.life }

// rankOf returns the rank with this number, or nil if it is in another process.
func (t *Team) rankOf(number int) *Rank {
	if id := number - t.place.First; 0 <= id && id < len(t.ranks) {
		return t.ranks[id]
	}
	return nil
}

// Box returns the mailbox of one of this process's ranks, by its number in the team.
func (t *Team) Box(number int) *mail.Box { return &t.rankOf(number).box }

// Run implements ranks.Team.Run.
func (t *Team) Run(ctx context.Context, f func(*Comm) error) error {
	var refusal, failure error
	if ctx == nil || f == nil {
		refusal = words.Errorf(ErrArgument, "the context or the function is nil")
	}
	switch {
	case t.copied():
		refusal = cmp.Or(refusal, errCopiedTeam)
	case t.place.Processes != nil:
		return t.place.Run(ctx, f, refusal)
	case refusal == nil:
		refusal, failure = t.life.Run(ctx, f)
	}
	return cmp.Or(failureOf("Run", refusal), failure)
}

// Close implements ranks.Team.Close.
func (t *Team) Close() error {
	switch {
	case t.copied():
		return failureOf("Close", errCopiedTeam)
	case t.place.Processes != nil:
		return failureOf("Close", t.place.Close())
	}
	return failureOf("Close", t.life.Close())
}

var errCopiedTeam = words.Errorf(ErrArgument, "the Team is a copy; keep the pointer that NewTeam returned")

func (t *Team) copied() bool { return t.original != t && t.original != nil }

// Placement implements ranks.Team.Placement.
func (t *Team) Placement() team.Placement {
	if t.copied() {
		t = t.original
	}
	p := t.life.Placement()
	switch remark := t.place.Remark; {
	case remark == "":
	case p.Reason == "" || t.place.Coreless:
		p.Reason = remark
	default:
		p.Reason += "; " + remark
	}
	return p
}

// Outcome says how the ranks ended a run: their messages sent less those matched, and each one's final state.
func (t *Team) Outcome() (balance int, finalState []*diagnose.RankState) {
	for _, r := range t.ranks {
		balance, finalState = balance+r.box.Balance, append(finalState, r.ending())
	}
	return balance, finalState
}

// Timings returns the ranks' timings of the last run, or nil if the team has no profile.
func (t *Team) Timings() (all []Timing) {
	for i := 0; i < len(t.ranks) && t.config.Profile != nil; i++ {
		all = append(all, t.ranks[i].observer.take())
	}
	return all
}

// EndRun adds all ranks' timings to the profile, and drops what a run has left in the ranks.
// After a failure, that makes the team usable again.
func (t *Team) EndRun(failed bool, timings []Timing) {
	if t.config.Profile != nil {
		t.config.Profile(timings)
	}
	if !failed && !t.untidy.Load() && t.place.Processes == nil { // among processes, the next run counts its messages afresh
		return
	}
	t.untidy.Store(false)
	for _, r := range t.ranks {
		r.forgetStarted()
		r.awaited = nil
		r.engine.TrimRings()
		r.resetMail()
		if failed {
			r.engine.Epoch++ // step: rendezvous.epoch
			r.finalState, r.noReturn = nil, nil
		}
	}
}
