// Command fem solves Poisson's equation by linear finite elements, on an unstructured mesh of
// triangles. It saves the solution for NumPy, and draws it. The bits are the same on any number of ranks.
// The assembly is in assemble.go, and the solver in solve.go.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"fmt"
	"image/png"
	"io"
	"os"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/fem/mesh"
	"github.com/lockstep/lockstep/examples/internal/cli"
	"github.com/lockstep/lockstep/ranks"
)

func main() { cli.Main("fem", run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("fem", flag.ContinueOnError)
	nodes := flags.Int("nodes", 3000, "nodes in the mesh")
	seed := flags.Uint64("seed", 1, "seed of the mesh")
	n := flags.Int("ranks", 0, "number of ranks, or 0 for one on each core")
	saved := flags.String("save", "fem.npy", "the solution's `file`")
	picture := flags.String("o", "fem.png", "the picture's `file`")
	if err := cli.Parse(flags, args, out); err != nil {
		return err
	}
	if err := cli.Within("nodes", *nodes, mesh.MinNodes, mesh.MaxNodes); err != nil {
		return err
	}
	team, err := cluster.NewTeam(*n)
	if err != nil {
		return err
	}
	defer team.Close()
	m, err := mesh.New(*nodes, *seed) // each process makes its own, and its ranks share that
	if err != nil {
		return err
	}
	whole := patternOf(m)

	var solution []float64 // only in the process that has rank 0
	var iterations int
	var took time.Duration
	err = team.Run(ctx, func(c *ranks.Comm) error {
		start := time.Now()
		s, err := assemble(c, m, whole)
		if err != nil {
			return err
		}
		u, steps, err := s.solve(c)
		if err != nil {
			return err
		}
		elapsed := time.Since(start)
		ranks.SaveArray(c, *saved, u, []int{*nodes})
		if all := ranks.Gatherv(c, nil, u, nil, 0); c.Rank() == 0 {
			solution, iterations, took = all, steps, elapsed
		}
		return nil
	})
	if err != nil || solution == nil {
		return err
	}

	var encoded bytes.Buffer
	if err := png.Encode(&encoded, draw(m, solution)); err != nil {
		return err
	}
	if err := os.WriteFile(*picture, encoded.Bytes(), 0o666); err != nil {
		return err
	}
	bits, _ := binary.Append(nil, binary.LittleEndian, solution)
	worst := largestError(m, solution)
	fmt.Fprintf(out, "mesh       %d nodes, %d triangles\niterations %d\n", *nodes, len(m.Triangles), iterations)
	fmt.Fprintf(out, "bits       %.8x (a hash of every node)\nerror      %.1e (against the exact solution)\n", sha256.Sum256(bits), worst)
	fmt.Fprintf(out, "time       %.3f s\nsolution   %s\npicture    %s\n", took.Seconds(), *saved, *picture)
	return cli.Verdict(out, worst < errorTimesNodes/float64(*nodes))
}
