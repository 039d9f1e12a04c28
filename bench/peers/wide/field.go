package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/ranks"
)

//go:embed c
var sources embed.FS

type (
	contestant = harness.Contestant[job]
	heat       = harness.Heat[job]
	standing   = harness.Standing[job]
)

// A field is the contestants. Each takes a count of 0 as the order to check its results.
type field struct {
	*harness.Field[job]
	specs
	wrong   []string // a line for each case that an MPI got wrong
	omitted []string // the calls that are not raced
}

// specs keeps each job's spec and plans.
type specs struct {
	ranks, links int
	known        map[job]*spec
}

func (all *specs) of(j job) *spec {
	if all.known[j] == nil {
		s, _ := newSpec(j, all.ranks) // the mix made it of a spec
		s.planned, all.known[j] = s.plans(all.links), s
	}
	return all.known[j]
}

// newField returns a field with no contestants. The caller stops it.
func newField(ctx context.Context, ranks int, log io.Writer) (*field, error) {
	common, err := harness.NewField[job](ctx, ranks, sources, log)
	if err != nil {
		return nil, err
	}
	return &field{Field: common, specs: specs{common.Ranks, harness.LinksInAMicrosecond(), map[job]*spec{}}}, nil
}

// assemble starts everyone that can be had. The caller stops the field.
func assemble(ctx context.Context, s *settings, log io.Writer) (*field, error) {
	f, err := newField(ctx, s.Ranks, log)
	if err != nil {
		return nil, err
	}
	ours := newOurs(f.Team)
	f.add(harness.Ours, harness.Ours, func(s *spec, o order) (harness.Result, error) { return ours.run(ctx, s, o) })
	f.StartMPIs(ctx, s.Libraries, log, func(p *harness.Process) error {
		_, err := inC(p)(f.of("call=Barrier/bytes=0"), order{})
		return err
	}, func(name string, p *harness.Process) { f.add(name, harness.MPI, inC(p)) })
	if err := errors.Join(f.addVariants(ctx, s), f.Keep(s.Rivals), ctx.Err()); err != nil {
		f.Stop()
		return nil, err
	}
	return f, nil
}

func (f *field) add(name, kind string, run func(*spec, order) (harness.Result, error)) {
	f.Contestants = append(f.Contestants, contestant{Name: name, Kind: kind, Run: func(j job, count int) (harness.Result, error) {
		r, err := run(f.of(j), newOrder(count, f.Ranks))
		if count > 0 && j.text("use") == "cold" {
			r.Checksum = 0 // its steps read whatever lay in the arena
		}
		return r, err
	}})
}

func inC(p *harness.Process) func(*spec, order) (harness.Result, error) {
	return func(s *spec, o order) (harness.Result, error) {
		return p.TellEach(func(rank int) []byte { return s.encode(o, rank, &s.planned[rank]) })
	}
}

func (f *field) inGo(p *harness.Process) func(*spec, order) (harness.Result, error) {
	return func(s *spec, o order) (harness.Result, error) {
		return p.Tell(fmt.Sprintln(s.job, o.count, o.start, f.links))
	}
}

// addVariants adds the contestants of -against and -tune, each a process of its own.
func (f *field) addVariants(ctx context.Context, s *settings) error {
	add := func(name string, p *harness.Process) { f.add(name, name, f.inGo(p)) }
	if s.Revision != "" {
		program, err := f.buildRevision(ctx, s.Revision)
		if err != nil {
			return err
		}
		p, err := f.StartServed(ctx, program)
		if err != nil {
			return err
		}
		add(harness.Revision, p)
	}
	for _, tuning := range s.tunings {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		p, err := f.StartServed(ctx, self, "LOCKSTEP_TUNE="+tuning)
		if err != nil {
			return err
		}
		add("tune:"+strings.ReplaceAll(tuning, " ", ""), p)
	}
	return nil
}

// serve is such a contestant.
func serve(ctx context.Context, s *settings) error {
	return harness.Serve(&s.Settings, answerer(ctx, s.Ranks))
}

// answerer returns the function that follows the orders of inGo.
func answerer(ctx context.Context, size int) func(*ranks.Team, string) (harness.Result, error) {
	var runner *ours
	all := specs{ranks: size, known: map[job]*spec{}}
	return func(team *ranks.Team, text string) (r harness.Result, err error) {
		var j job
		var o order
		if _, err := fmt.Sscan(text, &j, &o.count, &o.start, &all.links); err != nil {
			return r, err
		}
		if runner == nil {
			runner = newOurs(team)
		}
		return runner.run(ctx, all.of(j), o)
	}
}

// check holds each of a heat's entrants to the model. An MPI that is wrong leaves the heat, and is
// reported. If all are, the fault is surely this program's.
func (f *field) check(h *heat) error {
	want, isMPI := f.of(h.Job).want(), func(c contestant) bool { return c.Kind == harness.MPI }
	var right []contestant
	for _, c := range h.Entrants {
		got, err := c.Run(h.Job, 0)
		switch {
		case err != nil:
			return fmt.Errorf("%s, %v: %w", c.Name, h.Job, err)
		case got.Checksum == want:
			right = append(right, c)
		case isMPI(c):
			f.wrong = append(f.wrong, fmt.Sprintf("%s gave a wrong result, and is left out of %v.", c.Name, h.Job))
		default:
			return fmt.Errorf("%s, %v: wrong result", c.Name, h.Job)
		}
	}
	if slices.ContainsFunc(h.Entrants, isMPI) && !slices.ContainsFunc(right, isMPI) {
		return fmt.Errorf("every MPI, %v: wrong result", h.Job)
	}
	h.Entrants = right
	return nil
}
