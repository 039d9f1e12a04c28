package ranks_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

var soak = flag.Int("soak", 300, "faults that the soak injects")

// leftPinned counts the process's threads that are bound to fewer CPUs than it has.
var leftPinned = func() int { return 0 }

var errInjected = errors.New("injected")

func TestSoak(t *testing.T) {
	defer leavesNothing(t)()
	const faultsPerTeam = 20
	for first := 0; first < *soak; first += faultsPerTeam {
		opts := []ranks.Option{ranks.Tiny, ranks.Impatient, ranks.WithSynchronousSends()}[:2+first/faultsPerTeam%2]
		if first/faultsPerTeam%3 == 2 {
			opts = append(opts, ranks.On(oracle.Machine(3, 2, 3)))
		}
		team := must(ranks.NewTeam([]int{2, 3, 2, 4, 5, 7, 13}[first/faultsPerTeam%7], opts...))
		for seed := first; seed < first+faultsPerTeam; seed++ {
			if err := inject(process{Team: team, t: t, count: 1}, uint64(seed)); err != nil {
				t.Fatalf("seed %d, %d ranks: %v", seed, team.Size(), err)
			}
		}
		if err := team.Close(); err != nil || leftPinned() > 0 {
			t.Fatalf("%v, with %d threads left pinned", err, leftPinned())
		}
	}
}

// inject runs a random program with one fault, and then a sound one. It returns what went wrong.
func inject(team process, seed uint64) error {
	const steps = 20
	random := rand.New(rand.NewPCG(seed, 1))
	kind, victim, at, fuse := random.IntN(9), random.IntN(team.Size()), random.IntN(steps), 1+random.Int64N(300)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute) // a hang is an error too
	defer cancel()

	var operations atomic.Int64
	poisons, lent := make([][]poisoner, team.Size()), make([][]poisoner, team.Size())
	p := program{seed: seed, steps: steps, processOf: team.of}
	p.written = func(rank int, poison poisoner) { poisons[rank] = append(poisons[rank], poison) }
	p.lent = func(rank int, poison poisoner) { lent[rank] = append(lent[rank], poison) }
	var want []error
	var fault func(c *ranks.Comm)
	switch kind {
	case 0:
		want, fault = []error{errInjected}, func(*ranks.Comm) { panic(errInjected) }
	case 1:
		if victim == 0 || team.of(victim) != team.of(victim-1) { // that rank's goroutine is the test's
			victim = 1
		}
		fault = func(*ranks.Comm) { runtime.Goexit() }
	case 2:
		want, fault = []error{ranks.ErrArgument}, func(c *ranks.Comm) { ranks.BcastValue(c, 0, -1) }
	case 3:
		want, fault = []error{ranks.ErrMismatch, ranks.ErrDeadlock}, func(c *ranks.Comm) { ranks.BcastValue(c, 'x', 0) }
	case 4:
		want, fault = []error{ranks.ErrDeadlock}, func(c *ranks.Comm) { ranks.Recv(c, []int{0}, c.Rank(), 99) }
	case 5:
		want, fault = []error{ranks.ErrUnfinished}, func(c *ranks.Comm) { ranks.Irecv(c, []int{0}, 0, 99); panic(returning{}) }
	case 6:
		want, fault = []error{context.Canceled}, func(*ranks.Comm) { time.AfterFunc(time.Duration(fuse)*time.Microsecond, cancel) }
	case 7:
		want, p.inside = []error{errInjected}, func() {
			if operations.Add(1) == fuse {
				panic(errInjected)
			}
		}
	default:
		want, fault = []error{errInjected}, func(*ranks.Comm) { panic(returning{errInjected}) }
	}
	p.before = func(c *ranks.Comm, step int) {
		if fault != nil && c.Rank() == victim && step == at {
			fault(c)
		}
	}

	intact := make([][]func() bool, team.Size())
	err := team.Run(ctx, func(c *ranks.Comm) (err error) {
		defer func() { // the rank has left its calls, so all but the pending buffers are its own again
			for _, poison := range slices.Backward(poisons[c.Rank()]) {
				intact[c.Rank()] = append(intact[c.Rank()], poison())
			}
		}()
		defer func() {
			switch p := recover().(type) {
			case nil:
			case returning:
				err = p.error
			default:
				if c.Rank()%2 == 0 || kind == 0 {
					panic(p)
				}
				defer func() { check(recover() != nil, "a rank that recovered was not unwound again") }()
				c.Barrier()
			}
		}()
		p.run(c)
		for kind == 6 {
			c.Barrier()
		}
		if kind == 7 && c.Rank() == victim && operations.Load() < fuse {
			return errInjected
		}
		return nil
	})

	rankErr, _ := errors.AsType[*ranks.RankError](err)
	if team.count > 1 {
		team.agreeOn(err)
	}
	if rankErr != nil && team.of(rankErr.Rank) != team.number && strings.Contains(rankErr.Error(), errInjected.Error()) {
		want = []error{rankErr} // only the text has crossed
	}
	switch {
	case kind == 1 && (rankErr == nil || rankErr.Rank != victim || !strings.Contains(err.Error(), "Goexit")),
		kind != 1 && !slices.ContainsFunc(want, func(want error) bool { return errors.Is(err, want) }):
		return fmt.Errorf("fault %d gave %w", kind, err)
	case slices.ContainsFunc(slices.Concat(intact...), spoilt):
		return fmt.Errorf("fault %d: a buffer was written after its rank had left", kind)
	}

	var abandoned []func() bool
	for _, poison := range slices.Concat(lent...) {
		abandoned = append(abandoned, poison())
	}
	works(team.t, team.Team)
	if slices.ContainsFunc(abandoned, spoilt) {
		return fmt.Errorf("fault %d: a pending buffer was written after Run had returned", kind)
	}
	return nil
}

func spoilt(intact func() bool) bool { return !intact() }

// returning is a panic that makes a rank of the soak return.
type returning struct{ error }

func TestPeersAreOutOfABufferBeforeItsDefersRun(t *testing.T) {
	for _, n := range []int{2, 5} {
		var inside atomic.Int32 // ranks in the operator
		var failing atomic.Bool
		err := try(t, n, func(c *ranks.Comm) {
			defer func() {
				if inside.Load() != 0 {
					t.Error("a rank left while a peer was still at work")
				}
			}()
			x := make([]int, 100_000)
			ranks.Allreduce(c, x, x, combine.SliceFunc(1, func(_, _ []int) {
				if c.Rank() == 1 {
					for inside.Load() == 0 {
						runtime.Gosched()
					}
					failing.Store(true)
					panic(errInjected)
				}
				inside.Add(1)
				defer inside.Add(-1)
				for !failing.Load() {
					runtime.Gosched()
				}
				time.Sleep(20 * time.Millisecond)
			}))
		})
		if e, ok := errors.AsType[*ranks.RankError](err); !ok || e.Rank != 1 || !errors.Is(err, errInjected) || !strings.Contains(string(e.Stack), "faults_test.go") {
			t.Errorf("got %v", err)
		}
	}
}

func TestGoexitOnTheCallerStopsTheOthersFirst(t *testing.T) {
	defer leavesNothing(t)()
	team := must(ranks.NewTeam(2))
	defer team.Close()
	for _, inOperator := range []bool{false, true} {
		exited := make(chan bool)
		go func() {
			defer close(exited)
			t.Error(team.Run(t.Context(), func(c *ranks.Comm) error {
				exit := func() {
					if c.Rank() == 0 {
						runtime.Goexit()
					}
				}
				if x := make([]int, 9999); inOperator {
					ranks.Allreduce(c, x, x, combine.Func(func(a, _ int) int { exit(); return a }))
				}
				exit()
				c.Barrier()
				return nil
			}))
		}()
		<-exited
		works(t, team)
	}
}

func TestSomeRanksAreFoundStuckWhileOthersCompute(t *testing.T) {
	err := try(t, 4, func(c *ranks.Comm) {
		switch c.Rank() {
		case 0:
			c.Barrier() // whose first peer, rank 1, is still computing
		case 2:
			ranks.Recv(c, []int{0}, 0, 0)
		default:
			for c.Context().Err() == nil {
				runtime.Gosched()
			}
			check(errors.Is(context.Cause(c.Context()), ranks.ErrDeadlock), "the cause")
		}
	})
	if !errors.Is(err, ranks.ErrDeadlock) || !strings.Contains(err.Error(), "2 ranks can never") {
		t.Errorf("got %v", err)
	}
}

func TestSlowRanksAreNotReported(t *testing.T) {
	run(t, 4, func(c *ranks.Comm) {
		slowly := func(rank int) {
			if c.Rank() == rank {
				time.Sleep(30 * time.Millisecond)
			}
		}
		x := make([]string, 1)
		slowly(3)
		switch c.Rank() {
		case 0: // only the sleeper can satisfy the wildcard, and only one request can finish
			ranks.Recv(c, x, ranks.AnySource, 0)
			rs := []ranks.Request{ranks.Irecv(c, x, 1, 1), ranks.Irecv(c, make([]string, 1), 3, 1)}
			ranks.WaitAny(rs...)
			defer ranks.WaitAll(rs...)
		case 1:
			defer ranks.Send(c, x, 0, 1)
		case 3:
			ranks.Send(c, x, 0, 0)
			slowly(3)
			ranks.Send(c, x, 0, 1)
		}
		slowly(2)
		c.Barrier()
	}, ranks.Impatient)
}

func TestEveryWaitMayBeRecoveredFrom(t *testing.T) {
	err := settled(t, 5, func(c *ranks.Comm) {
		defer func() { _ = recover() }()
		[]func(){
			c.Barrier,
			func() { c.Probe(0, 0) },
			func() { ranks.Recv(c, []int{0}, 0, 0) },
			func() { ranks.Send(c, []string{""}, 0, 0) },
			func() { ranks.Irecv(c, []int{0}, 0, 0).Wait() },
		}[c.Rank()]()
	})
	if !errors.Is(err, ranks.ErrDeadlock) {
		t.Errorf("got %v", err)
	}
}

func TestARankThatSeesItsContextEndUnwindsAtItsNextCall(t *testing.T) {
	for range 40 {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Millisecond)
		err := ranks.Run(ctx, 4, func(c *ranks.Comm) error {
			if c.Rank() == 2 {
				<-c.Context().Done()
				if _, has := c.Context().Deadline(); !has || !errors.Is(c.Context().Err(), context.DeadlineExceeded) {
					t.Errorf("the rank's context ended with %v", c.Context().Err())
				}
			}
			c.Barrier()
			t.Errorf("rank %d passed the barrier", c.Rank())
			return nil
		})
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestAPanicNamesItsLine(t *testing.T) {
	for _, f := range []func(*ranks.Comm){
		func(*ranks.Comm) { panic("text") },
		func(c *ranks.Comm) { _ = make([]int, 2)[c.Size()] },
		func(c *ranks.Comm) { ranks.AllreduceValue(c, 0, combine.Func(func(a, b int) int { return a / b })) },
	} {
		if err := try(t, 2, f); err == nil || !strings.Contains(err.Error(), "(at faults_test.go:") {
			t.Errorf("got %v", err)
		}
	}
}
