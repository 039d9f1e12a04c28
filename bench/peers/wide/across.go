//go:build !revision

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

// This file is the race between processes. Each rank of ours is a process of its own, under an MPI's
// launcher, and the rival is that same MPI, over the same transport, called from C.

func runAcross(ctx context.Context, s *settings, out, log io.Writer) error {
	if s.Ranks = cmp.Or(s.Ranks, 2); s.Ranks < 2 {
		return fmt.Errorf("-across needs two ranks or more, not %d", s.Ranks)
	}
	if s.cliffs || s.profile != "" || s.tunings != nil {
		return errors.New("-across takes no -cliffs, -cpuprofile or -tune")
	}
	all, err := fabrics(s.mpis, s.transports)
	if err != nil {
		return err
	}
	for _, b := range all {
		fmt.Fprintf(out, "\n## %s over %s\n\n", b.Name, b.over)
		if err := raceOn(ctx, s, b, out, log); err != nil {
			return fmt.Errorf("%v: %w", b, err)
		}
	}
	return nil
}

func raceOn(ctx context.Context, s *settings, b fabric, out, log io.Writer) error {
	f, err := newField(ctx, s.Ranks, log)
	if err != nil {
		return err
	}
	defer f.Stop()
	programs, err := f.launchAll(ctx, s, b)
	if err != nil {
		return err
	}
	if s.delays {
		return f.measureDelays(ctx, s, b, programs, out)
	}
	t := f.table()
	return f.run(s, contest{
		name: "across-" + b.String(), prepare: f.check, report: t.writeAcross,
		loses: func(*standing, job) bool { return false }, // to time nearly all cases again would double the wait
		plot:  func(*standing, string) error { return nil },
	}, out, log)
}

// cpus returns the CPU of each process: that of the rank of a team in one process.
func (f *field) cpus() []int {
	cpus := slices.Repeat([]int{noCPU}, f.Ranks)
	for rank, cpu := range f.Team.Placement().CPUs {
		cpus[rank] = cpu.ID
	}
	return cpus
}

// launchAll starts every contestant. It returns the programs of those in Go, by name.
func (f *field) launchAll(ctx context.Context, s *settings, b fabric) (programs map[string]string, err error) {
	f.omitted = []string{"Local"} // ours is a process, and an MPI's a host
	f.Versions = []string{b.version(ctx)}
	programs = map[string]string{}
	if programs[harness.Ours], err = os.Executable(); err == nil && s.Revision != "" {
		programs[harness.Revision], err = f.buildRevision(ctx, s.Revision)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range append([]string{harness.Ours, b.Kind}, onlyIf(s.Revision != "", harness.Revision)...) {
		var p *harness.Process
		kind, runner := name, f.inGo
		if name == b.Kind {
			kind, runner = harness.MPI, inC
			p, err = f.launchC(ctx, b, f.cpus(), "mpi.c")
		} else {
			p, err = f.launchGo(ctx, b, f.cpus(), programs[name])
		}
		if err == nil {
			err = f.checkTransport(b, p, runner(p))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		f.add(name, kind, runner(p))
	}
	return programs, f.Keep(s.Rivals)
}

// bands are the ranges of sizes that have a mean each.
var bands = []struct {
	name string
	most int
}{{"to 256 B", 256}, {"to 4 KiB", 4 << 10}, {"to 32 KiB", 32 << 10}, {"to 256 KiB", 256 << 10}, {"longer", math.MaxInt}}

// writeAcross pools the distances, since a message costs far more than a cache line's crossing.
func (t table) writeAcross(out io.Writer, all []*standing, top int) {
	if len(all) == 0 {
		return
	}
	pool := harness.Pooled(all)
	list := scores(t.rival, pool)
	t.summarise(out, pool.Heading(), "Group", byGroup(list))

	var bySize, byDistance []class
	least := 0
	for _, band := range bands {
		inBand := func(s score) bool { return least <= s.number("bytes") && s.number("bytes") <= band.most }
		bySize = append(bySize, class{band.name, where(counted(list, ""), inBand)})
		least = band.most + 1
	}
	t.summarise(out, "\n", "Size", bySize)
	for _, s := range onlyIf(len(all) > 1, all...) {
		byDistance = append(byDistance, class{s.Distance, counted(scores(t.rival, s), "")})
	}
	t.summarise(out, "\n", "Cores", byDistance)
	t.listAll(out, list, top)
}
