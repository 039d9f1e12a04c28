package ranks_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

func TestMessagesKeepTheirOrderWhateverTheirSizes(t *testing.T) {
	lengths := []int{50_000, 1, 0, 300, 2, 5000, 1025}
	message := func(i int) []int { return tabulate(lengths[i%len(lengths)], func(j int) int { return i + j }) }
	const count = 200 // more than a link's pool
	run(t, 2, func(c *ranks.Comm) {
		for round := range 3 {
			var requests []ranks.Request
			got := tabulate(count, func(i int) []int { return make([]int, len(message(i))) })
			if c.Rank() != round%2 { // first the sends lead, then the receives
				c.Barrier()
			}
			for i := range count {
				if c.Rank() == 0 {
					requests = append(requests, ranks.Isend(c, message(i), 1, 4))
				} else {
					requests = append(requests, ranks.Irecv(c, got[i], []int{0, ranks.AnySource}[i/2%2], []int{4, ranks.AnyTag}[i%2]))
				}
			}
			if c.Rank() == round%2 {
				c.Barrier()
			}
			ranks.WaitAll(requests...)
			for i := 0; c.Rank() == 1 && i < count; i++ {
				same("message", got[i], message(i))
			}
		}
	})
}

func TestShortMessagesAndNoRank(t *testing.T) {
	run(t, 1, func(c *ranks.Comm) {
		dst := []int{7, 7, 7}
		ranks.Send(c, dst, topo.NoRank, 0)
		nobody := []ranks.Status{ranks.Recv(c, dst, topo.NoRank, 0), c.Probe(topo.NoRank, 0), ranks.Request{}.Wait()}
		check(nobody[0].Source == topo.NoRank && nobody[0].Count == 0 && nobody[1] == nobody[0] && nobody[2] == nobody[0], "%v", nobody)
		status := ranks.Sendrecv(c, dst, 0, []int{1, 2}, 0, 9)
		same("2 into 3", append(dst, status.Source, status.Tag, status.Count), []int{1, 2, 7, 0, 9, 2})
	})
}

func TestAWildcardStarvesNobody(t *testing.T) {
	run(t, 4, func(c *ranks.Comm) {
		for i := 0; c.Rank() > 0 && i < 10; i++ {
			ranks.Send(c, []int{i}, 0, 0)
		}
		c.Barrier()
		for i, x := 0, []int{0}; c.Rank() == 0 && i < 30; i++ {
			ranks.Recv(c, x, ranks.AnySource, 0)
			check(x[0] == i/3, "receive %d took message %d", i, x[0])
		}
	})
}

// The way in which data crosses depends on the CPU, so each is forced in turn.
func TestEveryWayOfCrossing(t *testing.T) {
	defer func(push bool, from, setOut int, adopted move.Lengths) {
		move.PreferPush, move.StreamFrom, move.LongestSetOut, move.Adopted = push, from, setOut, adopted
	}(move.PreferPush, move.StreamFrom, move.LongestSetOut, move.Adopted)
	defer func(late, passes, inScratch, plain bool) {
		move.JustInTime, move.PassesOn, move.SetsOutInScratch, move.PlainPush = late, passes, inScratch, plain
	}(move.JustInTime, move.PassesOn, move.SetsOutInScratch, move.PlainPush)
	defer func(rhythm wait.Rhythm, gauges bool) { wait.UsualRhythm, wait.Gauges = rhythm, gauges }(wait.UsualRhythm, wait.Gauges)
	for _, cpu := range []struct {
		pushes, zen2, zen5 bool
		adopts, setsOut    int
		hold               wait.Hold
	}{
		{}, {pushes: true}, {pushes: true, adopts: 400_000, hold: wait.ShortHold},
		{pushes: true, zen2: true, setsOut: 1 << 20}, {pushes: true, zen2: true, setsOut: 1 << 20, hold: wait.LongHold},
		{pushes: true, adopts: 400_000, setsOut: 1 << 20, hold: wait.ShortHold},
		{pushes: true, zen5: true, setsOut: 1 << 20, hold: wait.ShortHold},
	} {
		move.PreferPush, move.LongestSetOut, move.Adopted = cpu.pushes, cpu.setsOut, move.Lengths{Shortest: 1024, Longest: cpu.adopts}
		move.JustInTime, move.PassesOn = cpu.setsOut > 0, cpu.setsOut > 0
		move.PlainPush, move.SetsOutInScratch = cpu.zen2, cpu.zen5
		wait.UsualRhythm, wait.Gauges = wait.Rhythm{Hold: cpu.hold, Ahead: !cpu.zen5}, cpu.zen2 && cpu.hold == wait.NoHold
		run(t, 2, program{seed: 2, steps: 1000}.run)
		for _, move.StreamFrom = range []int{1, 1 << 30} {
			checkTree(t, []int{3}, combine.Sum, add, wild, 2)
			checkTree(t, []int{2, 3}, mix, oracle.Mix, identity, 2, ranks.Tiny)
			checkTree(t, []int{12}, mix, oracle.Mix, identity, 1, ranks.Tiny, ranks.On(oracle.Machine(2, 3, 2)))
			run(t, 5, program{seed: 1, steps: 300}.run, ranks.Tiny)
			run(t, 2, func(c *ranks.Comm) {
				of := func(rank int) []uint8 { return tabulate(300_001, func(i int) uint8 { return uint8(i/7 + rank) }) }
				both, peer := make([]uint8, 2*300_001), 1-c.Rank()
				ranks.Allgather(c, both, of(c.Rank()))
				same("Allgather", both, append(of(0), of(1)...))
				for _, n := range []int{30_001, 64 << 10, 64<<10 + 1} { // two ranks may stage these
					ranks.Allgather(c, both[:2*n], of(c.Rank())[:n])
					same("a shorter Allgather", both[:2*n], append(of(0)[:n], of(1)[:n]...))
					ranks.Alltoall(c, both[:2*n], of(c.Rank())[:2*n])
					same("Alltoall", both[:2*n], slices.Concat(of(0)[c.Rank()*n:][:n], of(1)[c.Rank()*n:][:n]))
				}
				ranks.Sendrecv(c, both[3:], peer, of(c.Rank()+5), peer, 0)
				same("Sendrecv", both[3:][:300_001], of(peer+5))
			})
		}
	}
}

func TestShortSendsAreBufferedAgainAfterABurst(t *testing.T) {
	run(t, 2, func(c *ranks.Comm) {
		x, peer := make([]int, 9), 1-c.Rank()
		for range 3 {
			burst := tabulate(100, func(i int) ranks.Request { return ranks.Isend(c, []int{i}, peer, 0) })
			c.Barrier()
			for i := range burst {
				check(ranks.Recv(c, x, peer, 0).Count == 1 && x[0] == i, "message %d is %d", i, x[0])
			}
			c.Barrier()
			for range 3 {
				ranks.Send(c, x, peer, 1)
				ranks.Recv(c, x, peer, 1)
			}
			ranks.WaitAll(burst...)
		}
	})
}
