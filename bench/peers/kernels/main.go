// Command kernels races combine against gonum's floats and viterin/vek, on
// ordinary slices, and prints our speed-up over the faster of the two.
package main

import (
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/bench/peers/stats"
	"github.com/lockstep/lockstep/combine"
)

var sizes = []int{1 << 10, 8 << 10, 64 << 10, 1 << 20, 16 << 20}

func main() {
	rounds := flag.Int("rounds", 15, "rounds of each case")
	flag.Parse()
	fmt.Printf("%s, %s. Speed-up over the faster peer; medians of %d rounds.\n\n", cpuid.CPU.BrandName, combine.ISA(), *rounds)
	fmt.Printf("| | 1 KiB | 8 KiB | 64 KiB | 1 MiB | 16 MiB |\n|%s\n", strings.Repeat("---|", 1+len(sizes)))
	ratios := append(run(os.Stdout, doubles, sizes, max(1, *rounds)), run(os.Stdout, singles, sizes, max(1, *rounds))...)
	fmt.Printf("\nGeometric mean %.2f×, worst %.2f×.\n", stats.Geomean(ratios), slices.Min(ratios))
	fmt.Print("\nSpeed-up over a plain Go loop.\n\n| | 8 elements | 1 KiB | 8 KiB |\n|---|---|---|---|\n")
	run(os.Stdout, loops[float64](), []int{64, 1 << 10, 8 << 10}, max(1, *rounds))
	run(os.Stdout, namedFold, []int{64, 1 << 10, 8 << 10}, max(1, *rounds))
	run(os.Stdout, loops[float32](), []int{32, 1 << 10, 8 << 10}, max(1, *rounds))
}

// operands returns values near 1, whose products neither overflow nor vanish.
func operands[T float32 | float64](n int) (dst, a, b []T) {
	dst, a, b = make([]T, n), make([]T, n), make([]T, n)
	for i := range n {
		dst[i], a[i], b[i] = 1, T(math.Exp(rand.NormFloat64()/1e4)), T(math.Exp(rand.NormFloat64()/1e4))
	}
	return dst, a, b
}

func run[T float32 | float64](out io.Writer, races []race[T], sizes []int, rounds int) (all []float64) {
	for _, r := range races {
		fmt.Fprintf(out, "| %s, %T |", r.name, T(0))
		for _, bytes := range sizes {
			var ratios []float64
			for range rounds {
				dst, a, b := operands[T](bytes / binary.Size(T(0)))
				times := stats.Round(len(r.entrants), func(i int) float64 {
					best := math.Inf(1)
					for range 4 { // the first pass warms the caches, and the host may interrupt any
						start := time.Now()
						for range 1 + (8<<20)/(bytes+256) {
							r.entrants[i](dst, a, b)
						}
						best = min(best, float64(time.Since(start)))
					}
					return best
				})
				ratios = append(ratios, slices.Min(times[1:])/times[0])
			}
			all = append(all, stats.Median(ratios))
			fmt.Fprintf(out, " %.2f |", stats.Median(ratios))
		}
		fmt.Fprintln(out)
	}
	return all
}
