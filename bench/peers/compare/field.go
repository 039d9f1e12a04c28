package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/bench/peers/harness"

	"github.com/lockstep/lockstep/ranks"
)

//go:embed c
var sources embed.FS

type field struct{ *harness.Field[job] }

// assemble starts everyone that can be had, on n ranks. The caller stops the field.
func assemble(ctx context.Context, n int, s settings, log io.Writer) (f field, err error) {
	if f.Field, err = harness.NewField[job](ctx, n, sources, log); err != nil {
		return f, err
	}
	f.Contestants = append([]contestant{lockstep(ctx, f.Team), baseline(f.Ranks), blockingBesideWork(ctx, f.Team)}, newerContestants(ctx, f.Team)...)
	f.StartMPIs(ctx, s.Libraries, log, func(p *harness.Process) error {
		_, err := ordering(p, 0)(job{call: barrier, bytes: 8}, harness.LeastSteps)
		return err
	}, f.addMPI)
	for _, omp := range s.openMPs {
		if err := f.addOpenMP(ctx, omp); err != nil {
			fmt.Fprintf(log, "skipping %s: %v\n", omp.name, err)
		}
	}
	if s.Revision != "" {
		err = f.addRevision(ctx, s.Revision)
	}
	if f.Bare != nil {
		f.addBare(f.Bare)
	}
	if err = errors.Join(err, f.Keep(s.Rivals), ctx.Err()); err != nil {
		f.Stop()
	}
	return f, err
}

// ordering returns how to run a job on a process, in one of its ways: see harness/c/driver.h.
func ordering(p *harness.Process, way int) func(job, int) (harness.Result, error) {
	return func(j job, count int) (harness.Result, error) {
		return p.Tell(fmt.Sprintln(int(j.call), j.bytes, count, harness.Bit(j.still), harness.Bit(j.fixed), way, harness.LinksInAMicrosecond()))
	}
}

// serve answers those orders, as the contestant of -against.
func serve(ctx context.Context, s settings) error {
	return harness.Serve(&s.Settings, func(team *ranks.Team, order string) (r harness.Result, err error) {
		var j job
		var count int
		if _, err := fmt.Sscan(order, &j.call, &j.bytes, &count, &j.still, &j.fixed); err != nil {
			return r, err
		}
		return lockstep(ctx, team).Run(j, count)
	})
}

func (f field) addRevision(ctx context.Context, revision string) error {
	p, err := f.StartRevision(ctx, revision, "./compare")
	if err == nil {
		f.Contestants = append(f.Contestants, contestant{
			Name: harness.Revision, Kind: harness.Revision, Run: ordering(p, 0),
			Can: func(j job) bool { return j.call <= local || j.call == value || j.call == region },
		})
	}
	return err
}

func (f field) addMPI(name string, p *harness.Process) {
	f.Contestants = append(f.Contestants, contestant{Name: name, Kind: harness.MPI, Can: func(j job) bool { return j.call != region }, Run: ordering(p, 0)})
	for i, form := range []string{"started", "persistent"} { // in the order of c/mpi.c
		f.Contestants = append(f.Contestants, contestant{
			Name: name + "-" + form, Kind: harness.MPI, Can: func(j job) bool { return j.call == overlap }, Run: ordering(p, 1+i),
		})
	}
}

func (f field) addBare(p *harness.Process) {
	ways := []string{"pull", "push", "stream", "stage"} // in the order of harness/c/bare.c, where borrowing comes next
	for way, name := range ways {
		f.Contestants = append(f.Contestants, contestant{
			Name: "bare-" + name, Kind: kindBare,
			Can: func(j job) bool {
				staged := (j.inGrid() || j.call == overlap || j.call == value) && j.bytes <= 64<<10
				return f.Ranks == 2 && (name == "stage" && staged || name != "stage" && j.inGrid())
			},
			Run: ordering(p, way),
		})
	}
	borrowers := []string{kindBareInPlace, kindAdopting, kindShowingCopy}
	for way, kind := range borrowers {
		f.Contestants = append(f.Contestants, contestant{
			Name: kind, Kind: kind,
			Can: func(j job) bool {
				fits := kind != kindShowingCopy || j.bytes <= 8<<10
				return f.Ranks == 2 && j.inGrid() && j.call >= bcast && j.call != sendrecv && fits
			},
			Run: ordering(p, len(ways)+way),
		})
	}
	for way, name := range []string{"push", "stage", "pass"} {
		f.Contestants = append(f.Contestants, contestant{
			Name: "tuned-" + name, Kind: kindTuned,
			Can: func(j job) bool { return f.Ranks == 2 && j.inGrid() && (name == "push" || j.bytes <= 64<<10) },
			Run: ordering(p, len(ways)+len(borrowers)+way),
		})
	}
}
