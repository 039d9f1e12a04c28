package ranks_test

import (
	"errors"
	"regexp"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// repeatedArgs are the arguments of a call that has a short path.
type repeatedArgs struct {
	dst, src []int
	root     int
	op       combine.Op[int]
}

// A repeatedCall takes so many blocks in each buffer, where 0 stands for one from each rank.
type repeatedCall struct {
	dstBlocks, srcBlocks int
	rooted, reduces      bool
	do                   func(c *ranks.Comm, a repeatedArgs)
}

var repeatedCalls = map[string]repeatedCall{
	"Allreduce":  {1, 1, false, true, func(c *ranks.Comm, a repeatedArgs) { ranks.Allreduce(c, a.dst, a.src, a.op) }},
	"Iallreduce": {1, 1, false, true, func(c *ranks.Comm, a repeatedArgs) { ranks.Iallreduce(c, a.dst, a.src, a.op).Wait() }},
	"Reduce":     {1, 1, true, true, func(c *ranks.Comm, a repeatedArgs) { ranks.Reduce(c, a.dst, a.src, a.op, a.root) }},
	"Bcast":      {1, 1, true, false, func(c *ranks.Comm, a repeatedArgs) { ranks.Bcast(c, a.dst, a.root) }},
	"Ibcast":     {1, 1, true, false, func(c *ranks.Comm, a repeatedArgs) { ranks.Ibcast(c, a.dst, a.root).Wait() }},
	"Allgather":  {0, 1, false, false, func(c *ranks.Comm, a repeatedArgs) { ranks.Allgather(c, a.dst, a.src) }},
	"Iallgather": {0, 1, false, false, func(c *ranks.Comm, a repeatedArgs) { ranks.Iallgather(c, a.dst, a.src).Wait() }},
	"Alltoall":   {0, 0, false, false, func(c *ranks.Comm, a repeatedArgs) { ranks.Alltoall(c, a.dst, a.src) }},
	"Ialltoall":  {0, 0, false, false, func(c *ranks.Comm, a repeatedArgs) { ranks.Ialltoall(c, a.dst, a.src).Wait() }},
	"Scan":       {1, 1, false, true, func(c *ranks.Comm, a repeatedArgs) { ranks.Scan(c, a.dst, a.src, a.op) }},
	"Exscan":     {1, 1, false, true, func(c *ranks.Comm, a repeatedArgs) { ranks.Exscan(c, a.dst, a.src, a.op) }},
	"Scatter":    {1, 0, true, false, func(c *ranks.Comm, a repeatedArgs) { ranks.Scatter(c, a.dst, a.src, a.root) }},
}

// Each of these spoils rank 1's arguments, and returns the error that must follow, or nil if it does not suit the call.
var spoilers = map[string]func(call repeatedCall, a *repeatedArgs) error{
	"a short dst": func(call repeatedCall, a *repeatedArgs) error {
		a.dst = a.dst[1:]
		if call.rooted && !call.reduces && call.srcBlocks > 0 { // a broadcast
			return ranks.ErrMismatch
		}
		return ranks.ErrArgument
	},
	"an overlap": func(call repeatedCall, a *repeatedArgs) error {
		a.src = a.dst[1:][:len(a.src)]
		return errorIf(call.reduces || !call.rooted || call.srcBlocks == 0, ranks.ErrArgument)
	},
	"a root with the same low bits": func(call repeatedCall, a *repeatedArgs) error {
		a.root += ranks.MaxRanks
		return errorIf(call.rooted, ranks.ErrArgument)
	},
	"another operator": func(call repeatedCall, a *repeatedArgs) error {
		a.op = combine.Max[int]
		return errorIf(call.reduces, ranks.ErrMismatch)
	},
	"no operator": func(call repeatedCall, a *repeatedArgs) error {
		a.op = nil
		return errorIf(call.reduces, ranks.ErrArgument)
	},
	"no call": func(_ repeatedCall, a *repeatedArgs) error {
		a.src = nil
		return ranks.ErrDeadlock
	},
}

func errorIf(suits bool, err error) error {
	if !suits {
		return nil
	}
	return err
}

// A first call takes the general path, which is the oracle for the short one.
func TestARepeatedCallFailsInTheWordsOfAFirstCall(t *testing.T) {
	// Which of the others have been seen in the call is a matter of timing.
	firstLine := regexp.MustCompile(`(?s)^[^\n]*`)
	for callName, call := range repeatedCalls {
		for spoilerName, spoil := range spoilers {
			for _, shape := range [][2]int{{2, 5}, {3, 5}, {2, long}} {
				size, n := shape[0], shape[1]
				argsOf := func() repeatedArgs {
					blocks := func(k int) int { return n * max(k, (1-k)*size) }
					return repeatedArgs{make([]int, blocks(call.dstBlocks), size*n+1), slices.Repeat([]int{1}, blocks(call.srcBlocks)), 1, sum}
				}
				want := spoil(call, new(argsOf()))
				if want == nil {
					continue
				}
				play := func(before int) string {
					args := tabulate(size, func(int) repeatedArgs { return argsOf() })
					err := settled(t, size, func(c *ranks.Comm) {
						for range before {
							call.do(c, argsOf())
						}
						c.Barrier()
						a := args[c.Rank()]
						if c.Rank() == 1 {
							_ = spoil(call, &a)
						}
						if a.src != nil {
							call.do(c, a)
						}
					})
					written := slices.ContainsFunc(args, func(a repeatedArgs) bool { return slices.Max(a.dst) != 0 })
					if !errors.Is(err, want) || written {
						t.Fatalf("%s of %d on %d ranks with %s, after %d: got %v; written: %v", callName, n, size, spoilerName, before, err, written)
					}
					if errors.Is(err, ranks.ErrDeadlock) {
						return err.Error()
					}
					return firstLine.FindString(err.Error())
				}
				first := play(0)
				for _, before := range []int{20, 21} { // one of these is off the rank's housekeeping
					if repeated := play(before); repeated != first {
						t.Errorf("%s with %s: at first\n%s\nand when repeated\n%s", callName, spoilerName, first, repeated)
					}
				}
			}
		}
	}
}

// All users' operators of one type have the same signature, and so share a program.
func TestARepeatedCallUsesTheOperatorAndTheBuffersThatItIsGiven(t *testing.T) {
	run(t, 3, func(c *ranks.Comm) {
		for turn := range 40 {
			src, dst := slices.Repeat([]int{turn + c.Rank()}, 9), make([]int, 9)
			ranks.Allreduce(c, dst, src, combine.Func(func(a, b int) int { return a + b + turn }))
			same("the user's operator", dst, slices.Repeat([]int{5*turn + 3}, 9))
			ranks.Iallreduce(c, src, src, combine.Sum).Wait()
			same("Sum", src, slices.Repeat([]int{3*turn + 3}, 9))
		}
	})
}

// Elements with no bytes have the same buffers at every length.
func TestARepeatedCallOfEmptyElementsStillComparesLengths(t *testing.T) {
	wantError(t, settled(t, 2, func(c *ranks.Comm) {
		for range 21 {
			ranks.Bcast(c, make([]struct{}, 3), 0)
		}
		ranks.Bcast(c, make([]struct{}, 3+c.Rank()), 0)
	}), ranks.ErrMismatch, "length")
}

// A call in place has passed its checks, and so has one whose buffers lie apart. Neither vouches for another overlap.
func TestARepeatedCallInPlaceDoesNotExcuseAnotherOverlap(t *testing.T) {
	wantError(t, settled(t, 3, func(c *ranks.Comm) {
		all := make([]int, 15)
		for range 21 {
			ranks.Allgather(c, all, all[5*c.Rank():][:5])
		}
		ranks.Allgather(c, all, all[5*((c.Rank()+1)%3):][:5])
	}), ranks.ErrArgument, "overlap")
}
