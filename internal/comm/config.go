package comm

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/steal"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/tuning/isa"
	"github.com/lockstep/lockstep/topo"
)

// MaxRanks is the most ranks that a team may have.
const MaxRanks = 1 << 16

// Every root and operator must fit its field of the signature, and every rank a loop's table.
const (
	_ = uint(1<<meet.RootBits - MaxRanks)
	_ = uint(meet.OpBits - kernel.CodeBits)
	_ = uint(steal.MostMembers - MaxRanks)
)

// The causes of failure. Package ranks describes them.
var (
	ErrArgument   = topo.ErrArgument
	ErrMismatch   = errors.New("mismatch")
	ErrDeadlock   = errors.New("deadlock")
	ErrTruncated  = errors.New("message too long")
	ErrUnfinished = errors.New("unfinished communication")
)

// A Config describes a team. The options of package ranks change it.
type Config struct {
	team.Config
	// RankError makes the error of one rank's failure. Its type is package ranks'.
	RankError func(rank int, err error, stack []byte) error
	// Eager is the longest message that is buffered, or negative if every send must wait for its receive.
	Eager int
	// Profile, if not nil, is given every rank's timing as a run ends.
	Profile func([]Timing)
	// Join, if not nil, makes the team together with other processes. A refusal is why this one cannot take part.
	Join func(n int, c *Config, refusal error) (*Team, error)

	// Tests change the rest, to reach deep paths cheaply.
	Row       *tuning.Row                    // or nil for the current one
	Described []topo.CPU                     // a made-up placement to plan for
	Crossing  struct{ Carried, Segment int } // package cross's lengths, unless zero
}

// DefaultEager is the same on every CPU, since whether a program deadlocks can depend on it.
const DefaultEager = 16 << 10

// complete checks a team's size and its surroundings, and finds its row.
func (c *Config) complete(n int) (err error) {
	switch {
	case n < 0 || n > MaxRanks:
		return words.Errorf(ErrArgument, "%d ranks are outside [0, %d]", n, MaxRanks)
	case isa.Err != nil:
		err = isa.Err
	case c.Row == nil:
		c.Row, err = tuning.Current()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrArgument, err)
	}
	return nil
}
