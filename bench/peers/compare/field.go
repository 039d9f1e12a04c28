package main

import (
	"context"
	"embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/bench/peers/mpi"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

//go:embed c
var sources embed.FS

// A field is all the contestants at one number of ranks. Ours is the first.
type field struct {
	ranks       int
	contestants []contestant
	versions    []string
	placement   ranks.Placement
	bare        *process // it measures the distance, even where it does not race
	stops       []func()
}

func (f *field) stop() {
	for _, stop := range f.stops {
		stop()
	}
}

// assemble starts everyone that can be had, working in dir.
func assemble(ctx context.Context, n int, s settings, dir string, log io.Writer) (*field, error) {
	rivals, err := regexp.Compile(s.rivals)
	if err != nil {
		return nil, err
	}
	team, err := ranks.NewTeam(n)
	if err != nil {
		return nil, err
	}
	n = team.Size()
	f := &field{ranks: n, contestants: []contestant{lockstep(ctx, team), baseline(n), blockingBesideWork(ctx, team)}, placement: team.Placement()}
	f.contestants = append(f.contestants, newerContestants(ctx, team)...)
	f.stops = append(f.stops, func() { _ = team.Close() })
	if dir, err = os.MkdirTemp(dir, "field"); err == nil {
		err = os.CopyFS(dir, sources)
	}
	if err != nil {
		return f, err
	}
	for _, library := range s.libraries {
		if err := f.addMPI(ctx, library, dir, log); err != nil {
			fmt.Fprintf(log, "skipping %s: %v\n", library.Name, err)
		}
	}
	for _, omp := range s.openMPs {
		if err := f.addOpenMP(ctx, omp, dir); err != nil {
			fmt.Fprintf(log, "skipping %s: %v\n", omp.name, err)
		}
	}
	if s.revision != "" {
		if err := f.addRevision(ctx, s.revision, dir); err != nil {
			return f, err
		}
	}
	if err := f.addBare(ctx, dir); err != nil {
		fmt.Fprintf(log, "skipping the bare threads: %v\n", err)
	}
	f.contestants = slices.DeleteFunc(f.contestants, func(c contestant) bool {
		return c.name != kindOurs && !rivals.MatchString(c.name) && !rivals.MatchString(c.kind)
	})
	return f, ctx.Err()
}

func (f *field) addMPI(ctx context.Context, library mpi.Library, dir string, log io.Writer) error {
	library, err := library.Find(ctx, log)
	if err != nil {
		return err
	}
	program := filepath.Join(dir, library.Name)
	if err := library.Build(ctx, filepath.Join(dir, "c", "mpi.c"), program); err != nil {
		return err
	}
	p, err := start(dir, f.ranks, func(pipes string) *exec.Cmd { return library.Command(ctx, f.ranks, program, pipes) })
	if err != nil {
		return err
	}
	if _, err := p.run(job{call: barrier, bytes: 8}, leastSteps, 0); err != nil {
		return err
	}
	f.stops, f.versions = append(f.stops, p.stop), append(f.versions, library.Name+" "+library.Version(ctx))
	f.contestants = append(f.contestants, contestant{
		library.Name, kindMPI, func(j job) bool { return j.call != region },
		func(j job, count int) (result, error) { return p.run(j, count, 0) },
	})
	for i, form := range []string{"started", "persistent"} { // in the order of c/mpi.c
		f.contestants = append(f.contestants, contestant{
			library.Name + "-" + form, kindMPI, func(j job) bool { return j.call == overlap },
			func(j job, count int) (result, error) { return p.run(j, count, 1+i) },
		})
	}
	return nil
}

func (f *field) addBare(ctx context.Context, dir string) error {
	cpus, err := topo.Host().Place(2, 0)
	if err != nil || runtime.GOOS != "linux" {
		return fmt.Errorf("they need Linux and two CPUs")
	}
	if len(f.placement.CPUs) > 1 {
		cpus = f.placement.CPUs
	}
	program := filepath.Join(dir, "bare")
	build := exec.CommandContext(ctx, "cc", "-O3", "-march=native", "-pthread", "-o", program, filepath.Join(dir, "c", "bare.c"))
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("they need a C compiler: %w %s", err, out)
	}
	if f.bare, err = start(dir, 2, func(pipes string) *exec.Cmd {
		return exec.CommandContext(ctx, program, pipes, strconv.Itoa(cpus[0].ID), strconv.Itoa(cpus[len(cpus)-1].ID))
	}); err != nil {
		return err
	}
	f.stops = append(f.stops, f.bare.stop)
	ways := []string{"pull", "push", "stream", "stage"} // in the order of c/bare.c, where borrowing comes next
	for way, name := range ways {
		f.contestants = append(f.contestants, contestant{
			"bare-" + name, kindBare,
			func(j job) bool {
				staged := (j.inGrid() || j.call == overlap || j.call == value) && j.bytes <= 64<<10
				return f.ranks == 2 && (name == "stage" && staged || name != "stage" && j.inGrid())
			},
			func(j job, count int) (result, error) { return f.bare.run(j, count, way) },
		})
	}
	borrowers := []string{kindBareInPlace, kindAdopting, kindShowingCopy}
	for way, kind := range borrowers {
		f.contestants = append(f.contestants, contestant{
			kind, kind,
			func(j job) bool {
				fits := kind != kindShowingCopy || j.bytes <= 8<<10
				return f.ranks == 2 && j.inGrid() && j.call >= bcast && j.call != sendrecv && fits
			},
			func(j job, count int) (result, error) { return f.bare.run(j, count, len(ways)+way) },
		})
	}
	for way, name := range []string{"push", "stage", "pass"} {
		f.contestants = append(f.contestants, contestant{
			"tuned-" + name, kindTuned,
			func(j job) bool { return f.ranks == 2 && j.inGrid() && (name == "push" || j.bytes <= 64<<10) },
			func(j job, count int) (result, error) { return f.bare.run(j, count, len(ways)+len(borrowers)+way) },
		})
	}
	return nil
}
