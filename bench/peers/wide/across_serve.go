package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/ranks"
)

// serveAcross is one process of a contestant that a launcher has started. It sleeps on its pipe between runs.
func serveAcross(ctx context.Context, s *settings) (err error) {
	placement := ranks.WithPinning(false)
	if s.cpu >= 0 {
		placement = ranks.WithCPUs(s.cpu)
	}
	team, err := cluster.NewTeam(s.Ranks, placement)
	if err != nil {
		return err
	}
	answer := answerer(ctx, s.Ranks)
	defer func() { err = cmp.Or(err, team.Close()) }()
	return harness.Answer(s.Pipes, s.process, func(order string) (harness.Result, error) {
		if strings.HasPrefix(order, "call=") {
			return answer(team, order)
		}
		return measureDelay(ctx, team, order)
	})
}
