// Command kernels races combine and the exact sums against plain loops, gonum, viterin/vek,
// OpenBLAS, gcc and an earlier lockstep. It checks every rival's answer, times all in turn, and
// prints our speed-up as the median of the ratios within rounds.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/combine"
)

//go:embed c
var sources embed.FS

type settings struct {
	rounds   int
	cases    string
	all      bool
	revision string
}

func main() {
	var s settings
	flag.IntVar(&s.rounds, "rounds", 11, "timings of each entrant on each case")
	flag.StringVar(&s.cases, "cases", "", "`regexp` that selects among names of the form group/case, such as ^exact or dense/Dot/float32")
	flag.BoolVar(&s.all, "all", false, "print every case of a large group, and not only its worst ten")
	flag.StringVar(&s.revision, "against", "c8f69af", "git `revision` whose exact sums to race, or \"\" for none")
	pipes := flag.String("serve", "", "be an entrant of another race, on the pipes in this `directory`")
	n := flag.Int("ranks", 1, "number of ranks, with -serve")
	flag.Parse()
	var err error
	if *pipes != "" {
		err = serve(*pipes, *n)
	} else {
		err = run(context.Background(), s, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "kernels:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, out io.Writer) error {
	selected, err := regexp.Compile(s.cases)
	if err != nil {
		return err
	}
	if s.rounds < 1 {
		return fmt.Errorf("%d rounds measure nothing", s.rounds)
	}
	earlier := &revision{name: s.revision}
	defer earlier.stop()
	groups := slices.Concat(exactGroups(ctx, earlier), combineGroups())
	for i, g := range groups {
		groups[i].races = slices.DeleteFunc(g.races, func(r race) bool { return !selected.MatchString(g.name + "/" + r.name) })
	}
	if groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.races) == 0 }); len(groups) == 0 {
		return errors.New("no case matches " + s.cases)
	}
	fmt.Fprintf(out, "%s, %s, %s. Our time, and our speed-up over each rival; medians of %d rounds.\n",
		cpuid.CPU.BrandName, combine.ISA(), runtime.Version(), s.rounds)
	for _, g := range groups {
		results := make([]result, len(g.races))
		for i, r := range g.races {
			if results[i], err = r.measure(s.rounds, g.warmUp); err != nil {
				return fmt.Errorf("%s/%s: %w", g.name, r.name, err)
			}
		}
		report(out, g, results, s.all)
	}
	return nil
}
