package ranks_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// On a machine of several levels, most pairs of ranks never see each other's slots.
func TestReadArrayRefusesOverlappingBlocksOfRanksThatNeverMeet(t *testing.T) {
	const n = 23
	file := bytes.NewReader(bytes.Repeat([]byte{1}, n))
	for twin := 1; twin < n; twin++ {
		memory := make([]byte, n)
		wantError(t, try(t, n, func(c *ranks.Comm) {
			ranks.ReadArray(c, memory[ifRank(c, twin, 0, c.Rank()):][:1], file, []int{n}, 0)
		}, ranks.On(oracle.Machine(3, 3, 4))), ranks.ErrArgument, "ReadArray(|overlap")
		if slices.Contains(memory, 1) {
			t.Errorf("with ranks 0 and %d overlapping, a block was written", twin)
		}
	}
}

// Only the first and the last rank know where their shares start before the ranks have met.
func TestReduceScatterRefusesAnOuterRanksBlockBeforeAnyRankWrites(t *testing.T) {
	for _, n := range []int{2, 3, 5} {
		for _, culprit := range []int{0, n - 1} {
			srcs := tabulate(n, func(int) []int { return slices.Repeat([]int{1}, 2*n) })
			dsts := tabulate(n, func(int) []int { return []int{1, 1} })
			dsts[culprit] = srcs[culprit][1:3]
			wantError(t, try(t, n, func(c *ranks.Comm) {
				ranks.ReduceScatter(c, dsts[c.Rank()], srcs[c.Rank()], combine.Sum)
			}), ranks.ErrArgument, fmt.Sprintf("rank %d: ReduceScatter|overlap", culprit))
			if slices.Contains(slices.Concat(dsts...), n) {
				t.Errorf("rank %d of %d was refused, and the results are %v", culprit, n, dsts)
			}
		}
	}
}

func TestAScanOfMapsRefusesADstThatOverlapsSrc(t *testing.T) {
	first := combine.Func(func(a, _ map[int]int) map[int]int { return a })
	for _, n := range []int{2, 3} {
		wantError(t, try(t, n, func(c *ranks.Comm) {
			x := []map[int]int{{}, {}, {}}
			ranks.Scan(c, x[1:], x[:2], first)
		}), ranks.ErrArgument, "Scan(|dst and src overlap")
	}
}

func TestScansFindAWriteThatTheNextStepUndoes(t *testing.T) {
	counts, steps := map[int]int{0: 0}, 0
	op := combine.Func(func(a, _ map[int]int) map[int]int { // a scan of maps does one step at a time
		steps++
		a[0] = 0
		if steps == 1 {
			a[0] = 7
		}
		return a
	})
	if err := try(t, 5, func(c *ranks.Comm) { ranks.ExscanValue(c, counts, op) }); !refusedAsWriting(err) {
		t.Errorf("got %v", err)
	}
}
