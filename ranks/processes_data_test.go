package ranks_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/process/wire/wiretest"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// moveLongData makes calls whose frames have long bodies, unless the team is tiny. Ranks of
// one process are not neighbours in the communicator.
func (p process) moveLongData() {
	p.run(func(world *ranks.Comm) {
		c := world.Split(0, world.Rank()%2)
		n, me, length := c.Size(), c.Rank(), 100_003
		if c.Buffered() < 1000 {
			length = 301
		}
		input := func(rank int) []uint64 {
			return tabulate(length, func(i int) uint64 { return oracle.Mix(uint64(rank), uint64(i)) })
		}
		inputs, got, all := tabulate(n, input), make([]uint64, length), make([]uint64, n*length)
		ranks.Allreduce(c, got, inputs[me], mix)
		same("Allreduce", got, oracle.Vectors(inputs, []int{n}, oracle.Mix))
		ranks.Scan(c, got, inputs[me], mix)
		same("Scan", got, oracle.Vectors(inputs[:me+1], []int{me + 1}, oracle.Mix))
		got = input(me)
		ranks.Bcast(c, got, n-1)
		same("Bcast", got, inputs[n-1])
		ranks.Allgather(c, all, inputs[me])
		same("Allgather", all, slices.Concat(inputs...))
		swapped := make([]uint64, n*length)
		ranks.Alltoall(c, swapped, all)
		same("Alltoall", swapped, slices.Repeat(inputs[me], n))
		clear(all)
		ranks.Sendrecv(c, all, (me+1)%n, swapped, (me+n-1)%n, 0)
		same("Sendrecv", all, slices.Repeat(inputs[(me+1)%n], n))
	})
}

func TestLongDataCrossesProcesses(t *testing.T) {
	inProcesses(t, 3, 7, process.moveLongData)
}

func TestReductionsOfManyProcessesFollowTheOneTree(t *testing.T) {
	const processes, n = 37, 42 // two tiers
	inProcesses(t, processes, n, func(p process) {
		p.run(func(world *ranks.Comm) {
			c := world.Cart(grid(2, 3, 7))
			for _, length := range []int{1, 7, 49, 131} {
				inputs := tabulate(n, func(rank int) []uint64 { return tabulate(length, func(i int) uint64 { return uint64(rank<<20 + i) }) })
				want, got := oracle.Vectors(inputs, []int{2, 3, 7}, oracle.Mix), make([]uint64, length)
				ranks.Reduce(c, got, inputs[c.Rank()], mix, length%n)
				if c.Rank() == length%n {
					same("Reduce", got, want)
				}
				ranks.Allreduce(c, got, inputs[c.Rank()], mix)
				same("Allreduce", got, want)
				ranks.Bcast(c, inputs[c.Rank()], length%n)
				same("Bcast", inputs[c.Rank()], inputs[length%n])
			}
		})
	}, ranks.Tiny)
}

func TestArrayFilesAreTheSameInSeveralProcesses(t *testing.T) {
	global, path := []int{131, 90, 53}, filepath.Join(t.TempDir(), "array") // five chunks
	file := must(os.Create(path))
	defer file.Close()
	// block returns a rank's, with one ghost on each side, in which a cell holds its place in the file.
	block := func(c *ranks.Comm) []int64 {
		lo, shape := c.Tile(global...)
		full := tabulate(3, func(d int) int { return shape[d] + 2 })
		return tabulate(product(full), func(i int) int64 {
			at := coordsOf(i, full)
			for d := range at {
				if at[d] == 0 || at[d] > shape[d] {
					return 0
				}
				at[d] += lo[d] - 1
			}
			return int64(indexOf(at, global))
		})
	}
	inProcesses(t, 3, 4, func(p process) {
		p.run(func(world *ranks.Comm) {
			c := world.Cart(grid(1, 2, 2))
			ranks.WriteArray(c, file, block(c), global, 1)
			same("the file", elem.Typed[int64](must(os.ReadFile(path))), tabulate(product(global), func(i int) int64 { return int64(i) }))
			c = world.Cart(grid(2, 1, 2))
			got := make([]int64, len(block(c)))
			ranks.ReadArray(c, got, file, global, 1)
			same("the block", got, block(c))
		})
	})
}

func TestForSharesOnlyInsideAProcess(t *testing.T) {
	const n = 1000
	inProcesses(t, 3, 7, func(p process) {
		p.run(func(world *ranks.Comm) {
			c := world.Split(0, world.Rank()%3)
			for _, grain := range []int{0, 1, 7, math.MaxInt} {
				step, counts := max(1, grain), make([]int, n)
				c.For(n, grain, func(lo, hi int) {
					check(grain == 0 || lo%grain == 0 && hi-lo == min(grain, n-lo), "the range [%d, %d) with a grain of %d", lo, hi, grain)
					for i := lo; i < hi; i++ {
						owner := c.Group().Members()[topo.Owner((n-1)/step+1, c.Size(), i/step)]
						check(p.of(owner) == p.number, "index %d is rank %d's", i, owner)
						counts[i]++
					}
				})
				ranks.Allreduce(c, counts, counts, combine.Sum)
				same("the counts", counts, slices.Repeat([]int{1}, n))
			}
		})
	})
}

// stepsOf returns how many frames the collectives of f send.
func stepsOf(t *testing.T, processes, n int, f func(*ranks.Comm)) int {
	return inProcesses(t, processes, n, func(p process) { p.run(f) }).Sent(wire.Step)
}

func TestFewerProcessesSendFewerMessages(t *testing.T) {
	for _, length := range []int{1, 1 << 17} {
		allreduce := func(c *ranks.Comm) { ranks.Allreduce(c, make([]float64, length), make([]float64, length), combine.Sum) }
		two, eight := stepsOf(t, 2, 8, allreduce), stepsOf(t, 8, 8, allreduce)
		t.Logf("an Allreduce of %d takes %d messages in two processes, and %d in eight", length, two, eight)
		if two == 0 || 4*two > eight {
			t.Fail()
		}
	}
}

func TestACommunicatorInsideAProcessSendsNothing(t *testing.T) {
	play := func(steps int) (frames int) {
		net := inProcesses(t, 2, 7, func(p process) {
			p.run(func(c *ranks.Comm) {
				local := c.Local()
				same("Local", local.Group().Members(), [][]int{{0, 1, 2, 3}, {4, 5, 6}}[p.number])
				program{seed: 1, steps: steps}.run(local)
			})
		})
		for kind := wire.Step; kind <= wire.Credit; kind++ {
			frames += net.Sent(kind)
		}
		return frames
	}
	if idle, busy := play(0), play(200); idle == 0 || busy != idle {
		t.Errorf("%d frames with calls on Local, and %d with none", busy, idle)
	}
}

func TestShortSendsToAnotherProcessAreBufferedAgainAndAgain(t *testing.T) {
	const inFlight = 64
	inProcesses(t, 2, 2, func(p process) {
		p.run(func(c *ranks.Comm) {
			for round := range 7 {
				for i := range inFlight {
					ranks.Send(c, []int{round, i}, 1-c.Rank(), i)
				}
				for i, got := inFlight-1, make([]int, 2); i >= 0; i-- {
					ranks.Recv(c, got, ranks.AnySource, i)
					same("the message", got, []int{round, i})
				}
				c.Barrier()
			}
		})
	})
}

func TestAFloodOfSendsToAnotherProcessWaits(t *testing.T) {
	net := inProcesses(t, 2, 2, func(p process) {
		p.run(func(c *ranks.Comm) {
			var sends []ranks.Request
			for i := 0; c.Rank() == 0 && i < 40_000; i++ {
				sends = append(sends, ranks.Isend(c, []int{i}, 1, 0))
			}
			c.Barrier()
			for i, got := 0, make([]int, 1); c.Rank() == 1 && i < 40_000; i++ {
				ranks.Recv(c, got, 0, 0)
				same("the message", got, []int{i})
			}
			ranks.WaitAll(sends...)
		})
	})
	if buffered := net.Sent(wire.Buffered); buffered != 1<<15 {
		t.Errorf("%d were buffered", buffered)
	}
}

func TestPendingCallsGoOnWhileAProcessComputes(t *testing.T) {
	finished := make(chan bool)
	inProcesses(t, 3, 3, func(p process) {
		p.run(func(c *ranks.Comm) {
			x, message := slices.Repeat([]int{1}, 50_000), make([]int, 500_000)
			requests := []ranks.Request{ranks.Iallreduce(c, x, x, combine.Sum)}
			switch c.Rank() {
			case 0:
				ranks.Send(c, message, 1, 0)
				ranks.Recv(c, message, 2, 0)
				requests[0].Wait()
				close(finished)
				return
			case 1:
				requests = append(requests, ranks.Irecv(c, message, 0, 0))
			case 2:
				requests = append(requests, ranks.Isend(c, message, 0, 0))
			}
			select {
			case <-finished:
			case <-c.Context().Done():
			}
			ranks.WaitAll(requests...)
			same("the sum", x, slices.Repeat([]int{3}, len(x)))
		})
	})
}

func TestAProfileCoversEveryProcess(t *testing.T) {
	profiles := make([]ranks.Profile, 2)
	agents := agentsOf(wiretest.NewNet(2), 2)
	together(2, func(i int) {
		p := process{must(agents[i].NewTeam(context.Background(), 5, ranks.WithProfile(&profiles[i]))), t, i, 2}
		defer p.Close()
		for range 2 {
			p.run(func(c *ranks.Comm) { ranks.Allgatherv(c, nil, make([]byte, c.Rank()), nil) })
		}
	})
	for _, profile := range profiles {
		got := tabulate(len(profile.Ranks), func(rank int) int64 { return profile.Ranks[rank].Calls["Allgatherv"].Bytes })
		if !slices.Equal(got, []int64{0, 2, 4, 6, 8}) || len(profile.Ranks[4].Sites) != 1 || profile.Ranks[4].Elapsed == 0 {
			t.Errorf("got\n%v", &profile)
		}
	}
}
