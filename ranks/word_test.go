package ranks_test

import (
	"errors"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// The first rank to use a type makes it known to those that come later. If that chose
// their path, some would meet by stages and some by hops, and none would finish.
func TestRanksThatFindATypeNewMeetThoseThatFindItKnown(t *testing.T) {
	type (
		forSlices int32
		forValues int32
	)
	const n = 8
	run(t, n, func(c *ranks.Comm) {
		letRank0Lead := func() {
			c.Barrier()
			time.Sleep(time.Duration(min(1, c.Rank())) * 10 * time.Millisecond)
		}
		letRank0Lead()
		sum := []forSlices{1}
		ranks.Allreduce(c, sum, sum, combine.Sum)
		letRank0Lead()
		value := ranks.AllreduceValue(c, forValues(1), combine.Sum)
		check(sum[0] == n && value == n, "the sums are %d and %d", sum[0], value)
	})
}

// A rank that sleeps by stages is woken by no rank that hops, so one of those must find it.
func TestCallsThatMeetInDifferentFormsAreAMismatch(t *testing.T) {
	sum := func(length int) func(*ranks.Comm) {
		return func(c *ranks.Comm) { ranks.Allreduce(c, make([]int, length), make([]int, length), combine.Sum) }
	}
	calls := map[string]func(*ranks.Comm){
		"a barrier": (*ranks.Comm).Barrier, "one word": sum(1), "a lent sum": sum(1 << 12),
		"two words": sum(2), "five words": sum(5),
		"a short Bcast": func(c *ranks.Comm) { ranks.Bcast(c, make([]int, 5), 2) },
		"a staged scan": func(c *ranks.Comm) { ranks.Scan(c, make([]int, 3), make([]int, 3), combine.Sum) },
	}
	for _, n := range []int{7, 19} {
		for usualName, usual := range calls {
			for oddName, odd := range calls {
				for _, firstOdd := range []int{1, 4, n - 1} {
					err := try(t, n, func(c *ranks.Comm) {
						c.Barrier() // since a communicator's first call takes the general path
						if c.Rank() < firstOdd {
							usual(c)
						} else {
							odd(c)
						}
					})
					if agree := usualName == oddName; agree && err != nil || !agree && !errors.Is(err, ranks.ErrMismatch) {
						t.Errorf("%s, and from rank %d of %d %s: got %v", usualName, firstOdd, n, oddName, err)
					}
				}
			}
		}
	}
}

// The L3s and sockets of these machines are no subtrees of the one tree, and some have more than a slot holds.
func TestOneValueHasTheSameBitsOnEveryMachine(t *testing.T) {
	for _, m := range [][3]int{{2, 4, 6}, {2, 1, 7}, {3, 2, 2}, {2, 5, 3}} {
		cpus := oracle.Machine(m[0], m[1], m[2])
		for _, dims := range [][]int{{len(cpus)}, {len(cpus) - 1}, {len(cpus) / 3, 3}, {2, len(cpus) / 2}} {
			g := grid(dims...)
			run(t, g.Size(), func(c *ranks.Comm) {
				c = c.Cart(g)
				for seed := range uint64(20) {
					values := tabulate(c.Size(), func(rank int) float64 { return wild(oracle.Mix(uint64(rank), seed)) })
					got, want := ranks.AllreduceValue(c, values[c.Rank()], combine.Sum), oracle.Grid(values, dims, add)
					check(got == want, "grid %v on %v: got %v, not %v", dims, m, got, want)
				}
			}, ranks.On(cpus))
		}
	}
}

// On the first two machines, three words leave the slot at the top level only.
func TestAFewWordsRideWithTheHopsOnAnyMachine(t *testing.T) {
	for _, m := range [][3]int{{2, 9, 1}, {2, 11, 2}, {1, 1, 13}, {1, 1, 37}, {3, 3, 3}} {
		cpus := oracle.Machine(m[0], m[1], m[2])
		n := len(cpus)
		inputs := tabulate(n, func(rank int) []uint64 {
			return tabulate(9, func(i int) uint64 { return oracle.Mix(uint64(rank), uint64(i)) })
		})
		want := oracle.Vectors(inputs, []int{n}, oracle.Mix)
		run(t, n, func(c *ranks.Comm) {
			for turn := range 3 * len(want) { // a program is replayed on both turns of the slots
				length := 1 + turn/3
				src, dst, root := inputs[c.Rank()][:length], make([]uint64, length), 5*length%n
				ranks.Allreduce(c, dst, src, mix)
				same("Allreduce", dst, want[:length])
				clear(dst)
				ranks.Reduce(c, dst, src, mix, root)
				ranks.Bcast(c, dst, root)
				same("Reduce and Bcast", dst, want[:length])
			}
		}, ranks.On(cpus))
	}
}
