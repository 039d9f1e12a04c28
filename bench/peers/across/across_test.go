// Package across races an Allreduce between two processes against the same MPI's own, from C.
package across

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench/peers/stats"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/mpitest"
	"github.com/lockstep/lockstep/ranks"
)

// contestantVariable tells the test binary that a launcher has started it as our contestant.
const contestantVariable = "LOCKSTEP_CONTESTANT"

func TestMain(m *testing.M) {
	if os.Getenv(contestantVariable) == "" {
		os.Exit(m.Run())
	}
	if err := cluster.Run(context.Background(), 2, timeAllreduce); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// timeAllreduce prints the median time of a step, and a checksum. A step rewrites every
// line of the input, and reads every line of the result.
func timeAllreduce(c *ranks.Comm) error {
	var n, batches, steps int
	if _, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &n, &batches, &steps); err != nil {
		return err
	}
	src, dst, times, sum := make([]float64, n), make([]float64, n), make([]float64, batches), 0.0
	for batch := range times {
		start := time.Now()
		for step := range steps {
			for i := 0; i < n; i += 8 {
				src[i] = float64(step + c.Rank())
			}
			ranks.Allreduce(c, dst, src, combine.Sum)
			for i := 0; i < n; i += 8 {
				sum += dst[i]
			}
		}
		times[batch] = float64(time.Since(start)) / float64(steps)
	}
	if c.Rank() == 0 {
		fmt.Printf("result %.0f %.0f\n", stats.Median(times), sum)
	}
	return nil
}

// BenchmarkAllreduce reports our speed over C's, as the median of rounds in which each is launched once.
func BenchmarkAllreduce(b *testing.B) {
	all := mpitest.MPIs(b)
	for _, m := range all {
		program := build(b, m, all)
		for _, job := range []struct{ elements, steps int }{{1, 500}, {1 << 10, 300}, {8 << 10, 100}, {128 << 10, 10}} {
			b.Run(fmt.Sprintf("mpi=%s/bytes=%d", m.Name, 8*job.elements), func(b *testing.B) {
				var ratios, ours, sums []float64
				for b.Loop() {
					times := stats.Round(2, func(i int) float64 {
						took, sum := launch(b, m, []string{os.Args[0], program}[i], job.elements, job.steps)
						sums = append(sums, sum)
						return took
					})
					ratios, ours = append(ratios, times[1]/times[0]), append(ours, times[0])
				}
				if slices.Min(sums) != slices.Max(sums) {
					b.Fatalf("the checksums differ: %v", sums)
				}
				b.ReportMetric(stats.Median(ratios), "×C")
				b.ReportMetric(stats.Median(ours), "ns/op")
			})
		}
	}
}

// build compiles C's contestant. Intel's runtime has no header, so it borrows MPICH's.
func build(b *testing.B, m mpitest.MPI, all []mpitest.MPI) (program string) {
	for _, other := range all {
		if other.Kind == "mpich" {
			m.Header = cmp.Or(m.Header, other.Header)
		}
	}
	program, folder := filepath.Join(b.TempDir(), "allreduce"), filepath.Dir(m.Library)
	args := []string{"-O2", "-o", program, "testdata/allreduce.c", "-I", filepath.Dir(m.Header), "-L", folder, "-l:" + filepath.Base(m.Library), "-Wl,-rpath," + folder}
	if m.Kind == "mpich-abi" {
		args = append(args, "-DMPI_ABI")
	}
	if out, err := exec.CommandContext(b.Context(), "cc", args...).CombinedOutput(); err != nil {
		b.Fatalf("%v:\n%s", err, out)
	}
	return program
}

func launch(b *testing.B, m mpitest.MPI, program string, elements, steps int) (took, sum float64) {
	const batches = 31
	ctx, cancel := context.WithTimeout(b.Context(), 20*time.Second)
	defer cancel()
	// Each process has a core, so no MPI is told to yield.
	env := []string{contestantVariable + "=1", "OMPI_MCA_mpi_yield_when_idle=0", "MPIR_CVAR_POLLS_BEFORE_YIELD=1000", "I_MPI_THREAD_YIELD=0"}
	env = append(env, "I_MPI_COLL_INTRANODE=pt2pt") // or else Intel's own Allreduce goes by shared memory
	out, err := m.Command(ctx, 2, mpitest.TCP, env, program, strconv.Itoa(elements), strconv.Itoa(batches), strconv.Itoa(steps)).CombinedOutput()
	_, result, _ := strings.Cut(string(out), "result ")
	if _, unread := fmt.Sscan(result, &took, &sum); unread != nil {
		b.Fatalf("%v:\n%s", cmp.Or(err, unread), out)
	}
	return took, sum
}
