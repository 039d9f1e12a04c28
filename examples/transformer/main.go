// Command transformer decodes with a small seeded language model, whose rows are shared between
// the ranks. It checks the tokens, and every bit of their logits, against those of one rank.
// The decoder is in llama/decode.go.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/internal/cli"
	"github.com/lockstep/lockstep/examples/transformer/llama"
	"github.com/lockstep/lockstep/ranks"
)

func main() { cli.Main("transformer", run) }

// The settings are the flags.
type settings struct {
	model         llama.Model
	ranks, tokens int
}

func parse(args []string, out io.Writer) (s settings, err error) {
	flags, m := flag.NewFlagSet("transformer", flag.ContinueOnError), &s.model
	flags.IntVar(&s.ranks, "ranks", 0, "number of ranks, or 0 for one on each core")
	flags.IntVar(&s.tokens, "tokens", 256, "tokens to decode")
	flags.IntVar(&m.Width, "width", 288, "length of a token's vector")
	flags.IntVar(&m.Heads, "heads", 6, "heads of attention")
	flags.IntVar(&m.Layers, "layers", 4, "layers")
	flags.IntVar(&m.Vocabulary, "vocabulary", 2048, "number of different tokens")
	seed := flags.Int("seed", 1, "seed of the weights")
	if err := cli.Parse(flags, args, out); err != nil {
		return s, err
	}
	m.Seed = uint32(*seed)
	return s, cmp.Or( // the largest model has under 1 GiB of weights
		cli.Within("tokens", s.tokens, 1, 4096), cli.Within("width", m.Width, 2, 1024), cli.Within("heads", m.Heads, 1, 512),
		cli.Within("layers", m.Layers, 1, 12), cli.Within("vocabulary", m.Vocabulary, 1, 1<<15), cli.Within("seed", *seed, 0, math.MaxInt32),
		m.Check())
}

// A result is what one team decoded.
type result struct {
	choices []llama.Choice
	took    time.Duration // without making the weights
}

// decode returns the ranks' function, in which rank 0 sets r.
func (s settings) decode(r *result) func(*ranks.Comm) error {
	return func(c *ranks.Comm) error {
		shard := s.model.Shard(c.Size(), c.Rank())
		c.Barrier()
		start := time.Now()
		if choices := llama.Decode(c, shard, s.tokens); c.Rank() == 0 {
			*r = result{choices, time.Since(start)}
		}
		return nil
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	s, err := parse(args, out)
	if err != nil {
		return err
	}
	team, err := cluster.NewTeam(s.ranks)
	if err != nil {
		return err
	}
	defer team.Close()
	var shared, alone result
	if err := team.Run(ctx, s.decode(&shared)); err != nil || shared.choices == nil { // only rank 0's process goes on
		return err
	}
	if err := ranks.Run(ctx, 1, s.decode(&alone)); err != nil {
		return err
	}
	fmt.Fprintf(out, "isa        %s\nplacement  %v\n", combine.ISA(), team.Placement())
	return report(out, shared, alone)
}

func report(out io.Writer, shared, alone result) error {
	const shown = 12
	n := len(shared.choices)
	fmt.Fprint(out, "tokens    ")
	for _, choice := range shared.choices[:min(n, shown)] {
		fmt.Fprint(out, " ", choice.Index)
	}
	last := shared.choices[n-1]
	fmt.Fprintf(out, "\nlast       %d, with a logit of %v\n", last.Index, last.Value)
	fmt.Fprintf(out, "time       %.3f s for %d tokens, and %.3f s on one rank\n", shared.took.Seconds(), n, alone.took.Seconds())
	return cli.Verdict(out, slices.Equal(shared.choices, alone.choices))
}
