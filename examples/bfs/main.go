// Command bfs searches a Graph500-style graph breadth first, and checks its trees
// against a serial search. It searches with the NBX sparse exchange and with Route.
//
// NBX costs a message for each rank that is sent to, and a barrier. Route costs a
// look at every rank, which is far less than a message. So Route is the better
// choice when ranks have something for more than a few of the others, as in the middle
// levels here, and whenever there are few ranks. NBX is for many ranks that each talk to a few.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/internal/cli"
	"github.com/lockstep/lockstep/ranks"
)

// searches is how often each way is timed, in turn. The quickest counts.
const searches = 3

// A way is an exchange, and how it did.
type way struct {
	name    string
	swap    exchange
	time    time.Duration
	parents [][]int32 // by rank
}

func main() { cli.Main("bfs", run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("bfs", flag.ContinueOnError)
	scale := flags.Int("scale", 16, "the graph has 2^scale vertices")
	n := flags.Int("ranks", 0, "number of ranks, or 0 for one on each core")
	if err := cli.Parse(flags, args, out); err != nil {
		return err
	}
	if err := cli.Within("scale", *scale, 1, 24); err != nil {
		return err
	}
	team, err := ranks.NewTeam(*n)
	if err != nil {
		return err
	}
	defer team.Close()

	size, root := team.Size(), kronecker(*scale, 0).from
	ways := []*way{{"NBX", (*graph).nbx, math.MaxInt64, make([][]int32, size)}, {"Route", (*graph).route, math.MaxInt64, make([][]int32, size)}}
	var messages []int
	if err := team.Run(ctx, func(c *ranks.Comm) error {
		g := newGraph(c, *scale)
		for turn := range searches * len(ways) {
			w := ways[turn%len(ways)]
			c.Barrier()
			start := time.Now()
			w.parents[c.Rank()] = g.search(root, w.swap)
			if c.Rank() == 0 {
				w.time = min(w.time, time.Since(start))
			}
		}
		ranks.Reduce(c, g.messages, g.messages, combine.Sum, 0)
		if c.Rank() == 0 {
			messages = g.messages
		}
		return nil
	}); err != nil {
		return err
	}

	serial, ok := newReference(*scale, root), true
	vertices, edges := serial.reached()
	fmt.Fprintf(out, "reached    %d of %d vertices, and %d edges\n", vertices, 1<<*scale, edges)
	fmt.Fprintf(out, "messages   %v by level, of %d pairs of ranks\n", messages, size*size)
	for _, w := range ways {
		fmt.Fprintf(out, "%-10s %.2f ms, %.0f million edges a second\n", w.name, 1e3*w.time.Seconds(), float64(edges)/w.time.Seconds()/1e6)
		ok = ok && serial.accepts(func(v int) int32 { return w.parents[v%size][v/size] })
	}
	fmt.Fprintln(out, "advice     prefer Route unless there are many ranks, and each sends to only a few")
	return cli.Verdict(out, ok)
}
