package remote

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file is what a team and its process's agent ask of each other. The agent itself is
// in package agent, which only programs that import cluster link.

// An Agent speaks for its process, so that all agree on their team and on how each run ends.
// Its methods are collective, but for Fail. P is one rank's profile.
type Agent[P any] interface {
	// Join deals the ranks.
	Join(a Application) (*Node, Deal, error)
	// Confirm follows Join, and closes the team if any process has a refusal.
	Confirm(refusal error) error
	// Begin opens a run, which fails if ctx ends before the verdict. stop ends it because of a failure elsewhere.
	Begin(ctx context.Context, stop func(cause error))
	// Fail tells the others of the run's first failure in this process. It never waits.
	Fail(cause error)
	// End returns once the ranks of every process have stopped, with the run's outcome. It
	// also returns all ranks' profiles, if it is given any.
	End(a Account, profiles []P) ([]P, error)
	// Close returns once every process has called it. Only its first call returns an error.
	Close() error
}

// A Joiner is a team's configuration, through which an option hands it an agent.
type Joiner[P any] interface{ JoinThrough(Agent[P]) }

// An Application is what one process asks of its team.
type Application struct {
	Ranks   int // in all, or 0
	CPUs    int // how many the process has named, if any
	Lengths schedule.Lengths
	Refusal error // why the process cannot take part, or nil
}

// Starts has each process's first rank, and then the team's size.
type Starts []int

// ProcessOf returns the process that has a rank.
func (s Starts) ProcessOf(rank int) int {
	next, _ := slices.BinarySearch(s, rank+1)
	return next - 1
}

// A Deal is one process's place in its team.
type Deal struct {
	Process int
	Starts  Starts
	// CPUs are its share of those that processes on its host have in common, or nil.
	CPUs []int
	// Coreless says that others have all its cores, so that those CPUs are not its own.
	Coreless bool
	// Remark says what the user should know about the process's CPUs, if anything.
	Remark string
}

// An Account is how a run went in one process, whose ranks have all stopped.
type Account struct {
	Failure   error
	Returned  []error               // by those of the ranks' functions that returned one
	LastWords []*diagnose.LastWords // by local rank, if the run has failed
	Balance   int                   // of the ranks' mailboxes
}

// A Host is a team, as its node and its agent see it. Ranks are numbered in the whole team.
type Host interface {
	// Box returns the mailbox of one of the process's ranks.
	Box(rank int) *mail.Box
	// Disagree fails the run because two ranks' calls differ.
	Disagree(ours, theirs meet.Signature, sameType bool)
	// Misfit fails it because they differ in something that a signature has no room for.
	Misfit(what string)
	// Abandon fails it for any other cause.
	Abandon(cause error)
	// Sleeping reports whether some rank is asleep.
	Sleeping() bool
	// AtRest reports whether every rank is asleep or has stopped, and how many are asleep.
	AtRest() (sleepers int, atRest bool)
	// Unreceived describes the messages that wait for ranks which have all returned.
	Unreceived() []string
}
