package ranks_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

type halfBits uint16

// halfOperators all take one element type, so only their codes tell their calls apart.
var halfOperators = []struct {
	name string
	op   combine.Op[halfBits]
}{
	{"Sum", combine.Sum[halfBits]}, {"SumFloat16", combine.SumFloat16[halfBits]}, {"SumBFloat16", combine.SumBFloat16[halfBits]},
	{"Min", combine.Min[halfBits]}, {"MinFloat16", combine.MinFloat16[halfBits]}, {"MinBFloat16", combine.MinBFloat16[halfBits]},
	{"Max", combine.Max[halfBits]}, {"MaxFloat16", combine.MaxFloat16[halfBits]}, {"MaxBFloat16", combine.MaxBFloat16[halfBits]},
}

// halvesOf returns a rank's numbers. They are of both signs, and so alike in size that
// the order of a sum shows. One in 16 is infinite as a Float16, and never NaN.
func halvesOf(rank, n int) []halfBits {
	r := rand.New(rand.NewPCG(uint64(rank), uint64(n)))
	return tabulate(n, func(i int) halfBits {
		if i%16 == 15 {
			return 0x7c00
		}
		return halfBits(0x3800 + r.IntN(0x600) + r.IntN(2)<<15)
	})
}

// halvesByTheTree reduces the numbers of ranks 0 to size-1 by pairs of neighbours.
func halvesByTheTree(size, n int, op combine.Op[halfBits]) []halfBits {
	partial := tabulate(size, func(rank int) []halfBits { return halvesOf(rank, n) })
	for step := 1; step < size; step *= 2 {
		for i := 0; i+step < size; i += 2 * step {
			err := combine.Into(partial[i], partial[i], partial[i+step], op)
			check(err == nil, "%v", err)
		}
	}
	return partial[0]
}

// Each call is made with every operator in turn, so a program that was written down for
// one is there to be wrongly replayed for the next. It is then made again, and replayed.
func TestHalfOperatorsGiveTheTreesBitsAndShareNoProgram(t *testing.T) {
	type op = combine.Op[halfBits]
	calls := []struct {
		name string
		call func(c *ranks.Comm, dst, src []halfBits, op op)
	}{
		{"Allreduce", ranks.Allreduce[halfBits]},
		{"Iallreduce", func(c *ranks.Comm, dst, src []halfBits, op op) { ranks.Iallreduce(c, dst, src, op).Wait() }},
		{"AllreduceParts", func(c *ranks.Comm, dst, src []halfBits, op op) { ranks.AllreduceParts(c, dst, [][]halfBits{src}, op) }},
		{"AllreduceValue", func(c *ranks.Comm, dst, src []halfBits, op op) {
			dst[0] = ranks.AllreduceValue(c, src[0], op)
			ranks.Allreduce(c, dst[1:], src[1:], op)
		}},
		{"Reduce", func(c *ranks.Comm, dst, src []halfBits, op op) {
			ranks.Reduce(c, dst, src, op, 1)
			ranks.Bcast(c, dst, 1)
		}},
		{"ReduceScatter", func(c *ranks.Comm, dst, src []halfBits, op op) {
			share := dst[:0]
			if c.Rank() == 1 {
				share = dst
			}
			ranks.ReduceScatter(c, share, src, op)
			ranks.Bcast(c, dst, 1)
		}},
	}
	for _, size := range []int{2, 5} {
		for _, n := range []int{1, 7, 64, 1001, 20_000} {
			wants := tabulate(len(halfOperators), func(i int) []halfBits { return halvesByTheTree(size, n, halfOperators[i].op) })
			run(t, size, func(c *ranks.Comm) {
				src, dst := halvesOf(c.Rank(), n), make([]halfBits, n)
				for _, call := range calls {
					for i, o := range halfOperators {
						for range 3 {
							clear(dst)
							call.call(c, dst, src, o.op)
							same(call.name+" with "+o.name, dst, wants[i])
						}
					}
				}
			})
		}
	}
}

func TestScansTakeHalfOperators(t *testing.T) {
	for _, n := range []int{1, 1001} {
		run(t, 3, func(c *ranks.Comm) { // on so few, the tree goes from left to right
			src, dst := halvesOf(c.Rank(), n), make([]halfBits, n)
			for _, o := range halfOperators {
				ranks.Scan(c, dst, src, o.op)
				same("Scan with "+o.name, dst, halvesByTheTree(c.Rank()+1, n, o.op))
				ranks.Exscan(c, dst, src, o.op)
				if c.Rank() > 0 {
					same("Exscan with "+o.name, dst, halvesByTheTree(c.Rank(), n, o.op))
				}
			}
		})
	}
}

func TestUnlikeHalfOperatorsAreAMismatchByName(t *testing.T) {
	started := func(c *ranks.Comm, dst, src []halfBits, op combine.Op[halfBits]) {
		ranks.Iallreduce(c, dst, src, op).Wait()
	}
	for name, call := range map[string]func(*ranks.Comm, []halfBits, []halfBits, combine.Op[halfBits]){
		"Allreduce": ranks.Allreduce[halfBits], "Iallreduce": started,
	} {
		for _, n := range []int{1, 64} {
			for i, first := range halfOperators {
				for _, second := range halfOperators[:i] {
					err := settled(t, 2, func(c *ranks.Comm) {
						x := make([]halfBits, n)
						call(c, x, x, first.op) // so that rank 0 replays the next call
						call(c, x, x, []combine.Op[halfBits]{first.op, second.op}[c.Rank()])
					})
					if !errors.Is(err, ranks.ErrMismatch) {
						t.Fatalf("%s of %d with %s and %s: got %v", name, n, first.name, second.name, err)
					}
					for rank, operator := range []string{first.name, second.name} {
						want := fmt.Sprintf("rank %d: %s(ranks_test.halfBits × %d, %s)", rank, name, n, operator)
						if !strings.Contains(err.Error(), want) {
							t.Fatalf("want %q in:\n%v", want, err)
						}
					}
				}
			}
		}
	}
}

// brainFloat shows by its method that it is a bfloat16.
type brainFloat uint16

func (x brainFloat) Float32() float32 { return math.Float32frombits(uint32(x) << 16) }

func TestEveryReductionRefusesAnOperatorThatWouldMisreadAHalf(t *testing.T) {
	type op = combine.Op[brainFloat]
	calls := reductions[brainFloat]()
	maps.Copy(calls, scans[brainFloat]())
	for name, call := range calls {
		for _, n := range []int{1, 64} {
			for _, wrong := range []op{combine.Sum[brainFloat], combine.Max[brainFloat], combine.SumFloat16[brainFloat]} {
				err := try(t, 2, func(c *ranks.Comm) {
					src, dst := slices.Repeat([]brainFloat{0x3f80}, n), make([]brainFloat, n)
					for range 3 { // so that the short paths are open
						call(c, dst, src, combine.SumBFloat16)
					}
					call(c, dst, src, wrong)
				})
				if !errors.Is(err, combine.ErrOp) || !errors.Is(err, ranks.ErrArgument) || !strings.Contains(err.Error(), "use SumBFloat16") {
					t.Errorf("%s of %d: got %v", name, n, err)
				}
			}
		}
	}
}
