package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/lockstep/lockstep/ranks"
)

// This file races lockstep against another of its own revisions. That contestant
// is this very program, built on the other revision's library and run with -serve.

// addRevision builds and starts the library as it was at a git revision.
func (f *field) addRevision(ctx context.Context, revision, dir string) error {
	library, program, modfile := filepath.Join(dir, "revision"), filepath.Join(dir, "served"), filepath.Join(dir, "go.mod")
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), text, 0o666)
		}
		if err != nil {
			return err
		}
	}
	for _, command := range [][]string{
		{"git", "clone", "--quiet", "--no-checkout", "../..", library},
		{"git", "-C", library, "switch", "--quiet", "--detach", "--", revision},
		{"go", "mod", "edit", "-replace", "github.com/lockstep/lockstep=" + library, modfile},
		{"go", "build", "-tags", "revision", "-modfile", modfile, "-o", program, "./compare"},
	} {
		if out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%q: %w\n%s", command, err, out)
		}
	}
	p, err := start(dir, 1, func(pipes string) *exec.Cmd {
		return exec.CommandContext(ctx, program, "-serve", pipes, "-ranks", strconv.Itoa(f.ranks))
	})
	if err != nil {
		return err
	}
	f.stops, f.versions = append(f.stops, p.stop), append(f.versions, "lockstep at "+revision)
	f.contestants = append(f.contestants, contestant{
		kindRevision, kindRevision, func(j job) bool { return j.call <= local || j.call == value || j.call == region },
		func(j job, count int) (result, error) { return p.run(j, count, 0) },
	})
	return nil
}

// serve answers orders for a whole team, as c/driver.h does for one rank.
func serve(ctx context.Context, n int, pipes string) error {
	team, err := ranks.NewTeam(n)
	if err != nil {
		return err
	}
	defer team.Close()
	orders, err := os.Open(filepath.Join(pipes, "orders.0"))
	if err != nil {
		return err
	}
	defer orders.Close()
	replies, err := os.OpenFile(filepath.Join(pipes, "replies"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer replies.Close()
	return answer(lockstep(ctx, team), bufio.NewReader(orders), replies)
}

func answer(c contestant, orders io.Reader, replies io.Writer) error {
	for {
		var j job
		var count, way, links int
		if _, err := fmt.Fscanln(orders, &j.call, &j.bytes, &count, &j.still, &j.fixed, &way, &links); err != nil {
			return nil // anything else is the order to stop
		}
		r, err := c.run(j, count)
		if err != nil {
			return err
		}
		fmt.Fprintf(replies, "%.0f %.0f\n", r.nanoseconds, r.checksum)
	}
}
