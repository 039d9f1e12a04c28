package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/ranks"
)

// A revision is this command, built on an earlier library. It is started when it is first timed.
type revision struct {
	name    string
	field   *harness.Field[exactCase]
	process *harness.Process
}

func (r *revision) start(ctx context.Context) (err error) {
	if r.process != nil {
		return nil
	}
	if r.field, err = harness.NewField[exactCase](ctx, 1, sources, io.Discard); err == nil {
		r.process, err = r.field.StartRevision(ctx, r.name, "./kernels")
	}
	return err
}

func (r *revision) stop() {
	if r.field != nil {
		r.field.Stop()
	}
}

// entrant fails unless the revision's sum has the bits of ours.
func (r *revision) entrant(ctx context.Context, c exactCase, want float64) entrant {
	return entrant{r.name, func(count, passes int) (time.Duration, error) {
		if err := r.start(ctx); err != nil {
			return 0, err
		}
		reply, err := r.process.Tell(fmt.Sprintln(c.call, c.data, c.n, c.ranks, count, passes))
		if err == nil && reply.Checksum != checksum(want) {
			err = fmt.Errorf("its sum is not %v", want)
		}
		return time.Duration(reply.Nanoseconds), err
	}}
}

// checksum folds a sum's bits into a whole number that a reply can carry. All NaNs are alike.
func checksum(sum float64) float64 {
	if math.IsNaN(sum) {
		return -1
	}
	const prime = 1<<53 - 111
	return float64(math.Float64bits(sum) % prime)
}

// serve is the revision's side.
func serve(pipes string, n int) error {
	var j exactJob
	return harness.Serve(&harness.Settings{Pipes: pipes, Ranks: n}, func(_ *ranks.Team, order string) (harness.Result, error) {
		var c exactCase
		var count, passes int
		if _, err := fmt.Sscanln(order, &c.call, &c.data, &c.n, &c.ranks, &count, &passes); err != nil {
			return harness.Result{}, err
		}
		if c != j.exactCase {
			j = c.job()
		}
		elapsed, sum, err := j.time(context.Background(), exactly, count, passes)
		return harness.Result{Nanoseconds: float64(elapsed), Checksum: checksum(sum)}, err
	})
}
