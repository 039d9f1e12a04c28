// Command conform puts the same seeded group, split, scan, grid, neighbour and
// matching cases to lockstep and to a real MPI, and compares every rank's answers.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/bench/peers/mpi"
	"github.com/lockstep/lockstep/ranks"
)

//go:embed c/conform.c
var source []byte

func main() {
	name := flag.String("mpi", "openmpi", "the library: openmpi, mpich or intelmpi")
	cases := flag.Int("cases", 400, "cases at each number of ranks")
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), *name, *cases); err != nil {
		log.Fatal("conform: ", err)
	}
}

func run(ctx context.Context, name string, cases int) error {
	i := slices.IndexFunc(mpi.Libraries, func(l mpi.Library) bool { return l.Name == name })
	if i < 0 || cases < 1 {
		return fmt.Errorf("cannot put %d cases to %q", cases, name)
	}
	library, err := mpi.Libraries[i].Find(ctx, os.Stderr)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	dir, err := os.MkdirTemp("", "conform")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "conform")
	if err := errors.Join(os.WriteFile(program+".c", source, 0o600), library.Build(ctx, program+".c", program)); err != nil {
		return err
	}
	for _, n := range []int{1, 2, 3, 7, 12} {
		if err := compare(ctx, library, program, n, cases); err != nil {
			return fmt.Errorf("%d ranks: %w", n, err)
		}
		fmt.Printf("%d ranks: %d cases agree with %s %s\n", n, cases, name, library.Version(ctx))
	}
	return nil
}

func compare(ctx context.Context, library mpi.Library, program string, n, cases int) error {
	var text []byte
	for seed := range cases {
		text = fmt.Appendln(text, ask(seed, n))
	}
	path := program + ".cases"
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	if out, err := library.Command(ctx, n, program, path).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return ranks.Run(ctx, n, func(c *ranks.Comm) error {
		text, err := os.ReadFile(fmt.Sprint(path, ".", c.Rank()))
		theirs := strings.Split(string(text), "\n")
		if err != nil || len(theirs) != cases+1 {
			return errors.Join(err, fmt.Errorf("MPI gave %d answers", len(theirs)-1))
		}
		for seed := range cases {
			q := ask(seed, n)
			if ours, want := fmt.Sprint(q.answer(c)), fmt.Sprint(strings.Fields(theirs[seed])); ours != want {
				return fmt.Errorf("case %d (%v):\n  lockstep %s\n  MPI      %s", seed, q, ours, want)
			}
		}
		return nil
	})
}
