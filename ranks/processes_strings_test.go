package ranks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/ranks"
)

type label string

// drawnString returns a rank's string in one turn. All are empty in turn 0, and none need be UTF-8.
func drawnString[T ~string](turn, rank, longest int) T {
	random := rand.New(rand.NewPCG(uint64(turn), uint64(rank)))
	lengths := []int{0, 1, 8, 17, random.IntN(longest), longest}
	return T(tabulate(min(turn, 1)*lengths[(turn+rank)%len(lengths)], func(int) byte { return byte(random.Uint32()) }))
}

func shareStrings[T ~string](c *ranks.Comm) {
	longest := 300_007
	if c.Buffered() < 1000 {
		longest = 301
	}
	for turn := range 8 {
		want, root := tabulate(c.Size(), func(rank int) T { return drawnString[T](turn, rank, longest) }), turn*5%c.Size()
		got := ranks.BcastValue(c, want[c.Rank()], root)
		check(got == want[root], "turn %d: BcastValue gave %d bytes that are not the root's %d", turn, len(got), len(want[root]))
		all := ranks.AllgatherValue(c, want[c.Rank()])
		check(slices.Equal(all, want), "turn %d: AllgatherValue gave other strings", turn)
	}
}

// shareStrings also has a communicator in which the ranks of one process are not neighbours.
func (p process) shareStrings() {
	p.run(func(world *ranks.Comm) {
		shareStrings[string](world)
		shareStrings[label](world.Split(0, world.Rank()%2))
	})
}

func TestStringsCrossProcesses(t *testing.T) {
	for _, l := range []launch{{2, 2, false}, {2, 3, true}, {3, 7, false}, {5, 5, true}, {4, 13, true}, {7, 11, true}} {
		t.Run(fmt.Sprint(l), func(t *testing.T) {
			var opts []ranks.Option
			if l.tiny {
				opts = append(opts, ranks.Tiny)
			}
			inProcesses(t, l.processes, l.ranks, process.shareStrings, opts...)
		})
	}
}

func TestStringsAreNotCopiedInsideAProcess(t *testing.T) {
	const text = "one array of bytes"
	data := func(s string) *byte { return elem.Cast[*byte](s) }
	inProcesses(t, 2, 5, func(p process) {
		p.run(func(world *ranks.Comm) {
			c := world.Local()
			for _, got := range append(ranks.AllgatherValue(c, text), ranks.BcastValue(c, text, 1)) {
				check(data(got) == data(text), "the bytes were copied")
			}
		})
	})
}
