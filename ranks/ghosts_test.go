package ranks_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// A sharing is a global array's runs, and every rank's index into it.
type sharing struct {
	starts  []int // by rank, and then the length
	indices [][]int
}

// drawSharing mixes runs, strides, repeats and lone elements. Some ranks own nothing, and some use nothing.
func drawSharing(random *rand.Rand, size, scale int) sharing {
	s := sharing{starts: []int{0}, indices: make([][]int, size)}
	for rank := range size {
		s.starts = append(s.starts, s.starts[rank]+min(random.IntN(4), 1)*random.IntN(scale+1))
	}
	length := s.starts[size]
	for rank := range size {
		for pieces := random.IntN(6); pieces > 0 && length > 0; pieces-- {
			at, step := random.IntN(length), []int{1, 1, 1, 0, 2, length - 1, random.IntN(length)}[random.IntN(7)]
			for range 1 + random.IntN(scale+1)>>random.IntN(4) {
				s.indices[rank], at = append(s.indices[rank], at), (at+step)%length
			}
		}
	}
	return s
}

// ringOf has each rank own n elements, and use the first and the last of the ranks on either side.
func ringOf(size, n int) sharing {
	return sharing{tabulate(size+1, func(rank int) int { return rank * n }), tabulate(size, func(rank int) []int {
		return []int{(rank*n + size*n - 1) % (size * n), (rank + 1) * n % (size * n)}
	})}
}

func (s sharing) ghosts(c *ranks.Comm) *ranks.Ghosts {
	index := slices.Clone(s.indices[c.Rank()])
	defer clear(index) // it has been copied
	return ranks.NewGhosts(c, s.starts[c.Rank()+1]-s.starts[c.Rank()], index)
}

// ownedOf returns a rank's run of the array that has value(i) at i.
func ownedOf[T any](s sharing, rank int, value func(int) T) []T {
	return tabulate(s.starts[rank+1]-s.starts[rank], func(i int) T { return value(s.starts[rank] + i) })
}

// usedOf returns what a fill gives a rank, of the array that has value(i) at i.
func usedOf[T any](s sharing, rank int, value func(int) T) []T {
	return tabulate(len(s.indices[rank]), func(i int) T { return value(s.indices[rank][i]) })
}

// reducedOf folds all ranks' contributions into a rank's run, one at a time.
func reducedOf[T any](s sharing, rank int, value func(int) T, src func(rank, i int) T, f func(a, b T) T) []T {
	owned := ownedOf(s, rank, value)
	for user, index := range s.indices {
		for i, element := range index {
			if at := element - s.starts[rank]; 0 <= at && at < len(owned) {
				owned[at] = f(owned[at], src(user, i))
			}
		}
	}
	return owned
}

// useGhosts makes each call on g, and compares it with the serial answer.
func useGhosts[T comparable](c *ranks.Comm, s sharing, g *ranks.Ghosts, value func(int) T, op combine.Op[T], f func(a, b T) T) {
	rank, name := c.Rank(), fmt.Sprintf("%T", value(0))
	shifted := func(i int) T { return value(i + 1) }
	owned, dst, later := ownedOf(s, rank, value), make([]T, len(s.indices[rank])), make([]T, len(s.indices[rank]))
	request := ranks.IfillGhosts(g, later, ownedOf(s, rank, shifted))
	ranks.FillGhosts(g, dst, owned)
	same("FillGhosts of "+name, dst, usedOf(s, rank, value))
	same("owned, of "+name, owned, ownedOf(s, rank, value))

	src := func(rank, i int) T { return value(1000*rank + 7*i) }
	ranks.ReduceGhosts(g, owned, tabulate(len(dst), func(i int) T { return src(rank, i) }), op)
	same("ReduceGhosts of "+name, owned, reducedOf(s, rank, value, src, f))
	request.Wait()
	same("IfillGhosts of "+name, later, usedOf(s, rank, shifted))
}

func hashed(i int) uint64 { return oracle.Mix(uint64(i), 1) }

// rough returns numbers whose sums are rounded differently in any other order.
func rough(i int) float64 { return math.Ldexp(float64(int32(hashed(i))), int(hashed(i)>>40%60)) }

func plus[T combine.Number | string](a, b T) T { return a + b }

func useNumbers[T combine.Real](c *ranks.Comm, s sharing, g *ranks.Ghosts, value func(int) T) {
	useGhosts(c, s, g, value, combine.Sum, plus)
	useGhosts(c, s, g, value, combine.Min, func(a, b T) T { return min(a, b) })
	useGhosts(c, s, g, value, combine.Max, func(a, b T) T { return max(a, b) })
}

func useIntegers[T combine.Integer](c *ranks.Comm, s sharing, g *ranks.Ghosts) {
	useNumbers(c, s, g, func(i int) T { return T(hashed(i)) })
}

func usePlainTypes(c *ranks.Comm, s sharing) *ranks.Ghosts {
	type metres float64
	g := s.ghosts(c)
	useGhosts(c, s, g, hashed, mix, oracle.Mix)
	useGhosts(c, s, g, hashed, combine.BitXor, func(a, b uint64) uint64 { return a ^ b })
	useNumbers(c, s, g, func(i int) metres { return metres(rough(i)) })
	useNumbers(c, s, g, func(i int) float32 { return float32(rough(i)) })
	useIntegers[uint8](c, s, g)
	useGhosts(c, s, g, func(i int) uint16 { return uint16(hashed(i)) & 0xb7ff }, combine.SumFloat16, func(a, b uint16) uint16 {
		sum := []uint16{0}
		check(combine.Into(sum, []uint16{a}, []uint16{b}, combine.SumFloat16) == nil, "Into")
		return sum[0]
	})
	useGhosts(c, s, g, func(i int) complex128 { return complex(rough(i), rough(-i)) }, combine.Sum, plus)
	rotate := func(a, b [3]uint64) [3]uint64 { return [3]uint64{oracle.Mix(a[1], b[0]), a[2], b[1]} }
	useGhosts(c, s, g, func(i int) [3]uint64 { return [3]uint64{hashed(i), 1, hashed(-i)} }, combine.Func(rotate), rotate)
	nothing := func(a, _ struct{}) struct{} { return a }
	useGhosts(c, s, g, func(int) struct{} { return struct{}{} }, combine.Func(nothing), nothing)
	return g
}

func TestGhostsEqualTheSerialAnswer(t *testing.T) {
	for _, size := range []int{1, 2, 3, 4, 5, 7, 13, 23, 67} {
		for seed, scale := range []int{0, 1, 3, 40, 200, 9000 / size} {
			s := drawSharing(rand.New(rand.NewPCG(uint64(size), uint64(seed))), size, scale)
			options := [][]ranks.Option{nil, {ranks.WithSynchronousSends()}, {ranks.WithSpin(0), ranks.Impatient}}[(size+seed)%3]
			run(t, size, func(c *ranks.Comm) {
				useGhosts(c, s, usePlainTypes(c, s), func(i int) string { return fmt.Sprint(i, " ") }, combine.Func(plus[string]), plus)
			}, options...)
		}
	}
}

func TestGhostsAreFoldedAsEachKindOfNumber(t *testing.T) {
	s := sharing{[]int{0, 3, 6}, [][]int{{0, 4, 4, 2, 3, 0, 5}, {5, 3, 1, 4, 1, 0}}}
	run(t, 2, func(c *ranks.Comm) {
		g := s.ghosts(c)
		for _, use := range []func(*ranks.Comm, sharing, *ranks.Ghosts){
			useIntegers[int], useIntegers[int8], useIntegers[int16], useIntegers[int32], useIntegers[int64], useIntegers[uintptr],
			useIntegers[uint], useIntegers[uint8], useIntegers[uint16], useIntegers[uint32], useIntegers[uint64],
		} {
			use(c, s, g)
		}
		useGhosts(c, s, g, func(i int) complex64 { return complex64(complex(rough(i), rough(-i))) }, combine.Sum, plus)
	})
}

func TestGhostsInSeveralProcessesEqualTheSerialAnswer(t *testing.T) {
	for _, l := range []launch{{2, 2, false}, {3, 7, true}, {5, 11, false}} {
		inProcesses(t, l.processes, l.ranks, func(p process) {
			for seed, scale := range []int{1, 40, 30000 / l.ranks} {
				s := drawSharing(rand.New(rand.NewPCG(uint64(l.ranks), uint64(seed))), l.ranks, scale)
				p.run(func(c *ranks.Comm) { usePlainTypes(c.Split(0, -c.Rank()), s) })
			}
		}, map[bool][]ranks.Option{true: {ranks.Tiny}}[l.tiny]...)
	}
}

func TestContributionsInOneGlobalOrderGiveTheSameBitsOnAnyNumberOfRanks(t *testing.T) {
	const length, contributions = 50, 4000
	index := tabulate(contributions, func(i int) int { return int(hashed(i) % length) })
	want := make([]float64, length)
	for i, element := range index {
		want[element] += rough(i)
	}
	for _, size := range []int{1, 2, 3, 7, 16, 61} {
		run(t, size, func(c *ranks.Comm) {
			first, last := c.Block(length)
			lo, hi := c.Block(contributions)
			owned := make([]float64, last-first)
			ranks.ReduceGhosts(ranks.NewGhosts(c, len(owned), index[lo:hi]), owned, tabulate(contributions, rough)[lo:hi], combine.Sum)
			same("the sums", owned, want[first:last])
		})
	}
}

// Only ranks 99 to 101 start the fill, until the middle one has finished it.
func TestAFillOn256RanksTouchesOnlyNeighbours(t *testing.T) {
	const size, middle, fills = 256, 100, 10
	s := ringOf(size, 1<<10)
	run(t, size, func(c *ranks.Comm) {
		g, rank, dst := s.ghosts(c), c.Rank(), make([]uint64, 2)
		owned, met := ownedOf(s, rank, hashed), c.Rendezvous()
		for range fills {
			ranks.FillGhosts(g, dst, owned)
		}
		same("the ranks that it has sent to", c.Receivers(), slices.Sorted(slices.Values([]int{(rank + size - 1) % size, (rank + 1) % size})))
		check(c.MessagesSent() == 2*fills && c.Rendezvous() == met, "%d messages and %d rendezvous", c.MessagesSent(), c.Rendezvous()-met)

		var request ranks.Request
		if middle-1 <= rank && rank <= middle+1 {
			request = ranks.IfillGhosts(g, dst, owned)
		}
		if rank == middle {
			request.Wait()
		}
		c.Barrier()
		if request == (ranks.Request{}) {
			request = ranks.IfillGhosts(g, dst, owned)
		}
		if rank != middle {
			request.Wait()
		}
		same("dst", dst, usedOf(s, rank, hashed))
	})
}

func TestGhostsCostNothingForTheGlobalLength(t *testing.T) {
	run(t, 3, func(c *ranks.Comm) {
		owned := make([]struct{}, math.MaxInt/3)
		g := ranks.NewGhosts(c, len(owned), []int{0, 3*len(owned) - 1, len(owned), 5, 2*len(owned) - 1})
		ranks.FillGhosts(g, make([]struct{}, 5), owned)
	})
}

func TestAWaitForGhostsFinishesWhileItsNeighboursDoNothing(t *testing.T) {
	s := drawSharing(rand.New(rand.NewPCG(3, 3)), 4, 20000)
	for _, options := range [][]ranks.Option{nil, {ranks.WithSynchronousSends()}} {
		var turn atomic.Int32
		run(t, 4, func(c *ranks.Comm) {
			dst := make([]uint64, len(s.indices[c.Rank()]))
			request := ranks.IfillGhosts(s.ghosts(c), dst, ownedOf(s, c.Rank(), hashed))
			for int(turn.Load()) != c.Rank() && c.Context().Err() == nil {
				time.Sleep(100 * time.Microsecond)
			}
			request.Wait()
			same("dst", dst, usedOf(s, c.Rank(), hashed))
			turn.Add(1)
		}, options...)
	}
}

func TestFillsOfTwoGhostsMayBeStartedAndWaitedForInAnyOrder(t *testing.T) {
	const size, each = 5, 40
	random := rand.New(rand.NewPCG(1, 2))
	sharings := [2]sharing{drawSharing(random, size, 100), drawSharing(random, size, 100)}
	run(t, size, func(c *ranks.Comm) {
		ghosts := [2]*ranks.Ghosts{sharings[0].ghosts(c), sharings[1].ghosts(c)}
		var requests []ranks.Request
		var got, want [][]uint64
		for i := range 2 * each {
			which, value := (i/each+c.Rank())%2, func(element int) uint64 { return hashed(element + i%each) }
			want = append(want, usedOf(sharings[which], c.Rank(), value))
			got = append(got, make([]uint64, len(want[i])))
			requests = append(requests, ranks.IfillGhosts(ghosts[which], got[i], ownedOf(sharings[which], c.Rank(), value)))
		}
		barrier := c.Ibarrier()
		for !requests[len(got)-1].Done() {
			check(!requests[0].Cancel(), "a fill was cancelled")
		}
		for range each {
			i, _ := ranks.WaitAny(requests...)
			same("dst, after WaitAny", got[i], want[i])
		}
		ranks.WaitAll(append(requests, barrier)...)
		for i := range got {
			same("dst", got[i], want[i])
		}
	})
}

func TestGhostsMatchNoReceiveOrProbeOfTheUsers(t *testing.T) {
	s := ringOf(4, 3)
	f := func(c *ranks.Comm) {
		g, dst, owned, got := s.ghosts(c), make([]uint64, 2), ownedOf(s, c.Rank(), hashed), []int{-1}
		next := (c.Rank() + 1) % c.Size()
		var request ranks.Request
		if c.Rank()%2 == 0 {
			request = ranks.IfillGhosts(g, dst, owned)
		}
		c.Barrier()
		for _, from := range []int{ranks.AnySource, next} {
			_, found := c.Iprobe(from, ranks.AnyTag)
			check(!found, "a probe has found a message")
		}
		wildcard := ranks.Irecv(c, got, ranks.AnySource, ranks.AnyTag)
		if c.Rank()%2 != 0 {
			request = ranks.IfillGhosts(g, dst, owned)
		}
		request.Wait()
		useGhosts(c, s, g, hashed, mix, oracle.Mix)
		check(wildcard.Cancel(), "a receive has matched")
		c.Barrier()
		for tag := range 2 { // those of the blocking calls, and of this Ghosts' started ones
			ranks.Send(c, []int{tag}, next, tag)
			useGhosts(c, s, g, hashed, mix, oracle.Mix)
			check(ranks.Recv(c, got, ranks.AnySource, tag).Count == 1 && got[0] == tag, "got %v", got)
		}
	}
	run(t, 4, f)
	inProcesses(t, 2, 4, func(p process) { p.run(f) })
}

func TestRepeatedCallsOnGhostsAllocateNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector watches a pending fill from a new goroutine")
	}
	const runs = 100
	s := drawSharing(rand.New(rand.NewPCG(3, 4)), 3, 5000)
	run(t, 3, func(c *ranks.Comm) {
		g, n := s.ghosts(c), len(s.indices[c.Rank()])
		owned, used, names, usedNames := ownedOf(s, c.Rank(), rough), make([]float64, n), ownedOf(s, c.Rank(), func(int) string { return "" }), make([]string, n)
		step := func() {
			request := ranks.IfillGhosts(g, usedNames, names)
			ranks.FillGhosts(g, used, owned)
			ranks.ReduceGhosts(g, owned, used, combine.Max)
			request.Wait()
		}
		for range runs {
			step()
		}
		if c.Rank() == 0 {
			check(testing.AllocsPerRun(runs, step) == 0, "it allocates")
			return
		}
		for range runs + 1 {
			step()
		}
	})
}

func TestGhostsKeepNeitherTheUsersSlicesNorWhatTheyPointTo(t *testing.T) {
	run(t, 2, func(c *ranks.Comm) {
		g := ranks.NewGhosts(c, 1, []int{1 - c.Rank()})
		dst, owned := make([]*[64]int, 1), []*[64]int{new([64]int)}
		target, slice := weak.Make(owned[0]), weak.Make(&dst[0])
		ranks.IfillGhosts(g, dst, owned).Wait()
		c.Barrier()
		runtime.GC()
		check(target.Value() == nil && slice.Value() == nil, "the element is %p, and dst %p", target.Value(), slice.Value())
		runtime.KeepAlive(g)
	})
}

func TestAProfileHasARowForEachCallOnGhosts(t *testing.T) {
	var profile ranks.Profile
	s := ringOf(3, 5)
	run(t, 3, func(c *ranks.Comm) { useGhosts(c, s, s.ghosts(c), hashed, mix, oracle.Mix) }, ranks.WithProfile(&profile))
	for _, name := range []string{"FillGhosts", "IfillGhosts", "ReduceGhosts"} {
		if row := profile.Ranks[1].Calls[name]; row.Count != 1 || row.Bytes != 16 {
			t.Errorf("%s has %+v", name, row)
		}
	}
	if calls := profile.Ranks[1].Calls; len(calls) != 5 || calls["NewGhosts"].Count != 1 || calls["Wait"].Count != 1 {
		t.Errorf("the rows are %v", calls)
	}
}

// Rank 0 has more fills in flight than a user's messages may be, while rank 1 makes no call.
func TestStartingFillsNeverWaits(t *testing.T) {
	const fills = mail.MostBuffered + 100
	if race.Enabled {
		t.Skip("the race detector watches each pending fill from a new goroutine")
	}
	s := ringOf(2, 1)
	var started atomic.Bool
	run(t, 2, func(c *ranks.Comm) {
		g, dst, owned := s.ghosts(c), make([]int, 2*fills), numbers(fills)
		for c.Rank() == 1 && !started.Load() && c.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		requests := tabulate(fills, func(i int) ranks.Request { return ranks.IfillGhosts(g, dst[2*i:][:2], owned[i:][:1]) })
		started.Store(true)
		ranks.WaitAll(requests...)
		same("dst", dst, tabulate(2*fills, func(i int) int { return owned[i/2] }))
	}, ranks.WithSynchronousSends())
}

// Rank 1 has sent its part of both fills, and is stuck until rank 0 has them. Rank 0 sleeps in the first, which needs rank 2.
func TestAFillThatIsNotYetLookedAtShowsNoDeadlock(t *testing.T) {
	run(t, 3, func(c *ranks.Comm) {
		uses := func(owner int) []int { return []int{[]int{owner, 1, 2}[c.Rank()]} }
		first, second := ranks.NewGhosts(c, 1, uses(2)), ranks.NewGhosts(c, 1, uses(1))
		if c.Rank() == 2 {
			time.Sleep(50 * time.Millisecond)
		}
		ranks.WaitAll(ranks.IfillGhosts(first, []int{0}, []int{1}), ranks.IfillGhosts(second, []int{0}, []int{1}))
		c.Barrier()
	}, ranks.Impatient)
}
