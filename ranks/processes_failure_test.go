package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/process/agent"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/process/wire/wiretest"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// reads reports whether err is of this kind, and holds each piece of a text that has bars between them.
func reads(err, kind error, text string) bool {
	return errors.Is(err, kind) && !slices.ContainsFunc(strings.Split(text, "|"), func(s string) bool { return !strings.Contains(err.Error(), s) })
}

// These are played by four ranks in two processes. In the twin, on gives its second value.
var wrongInProcesses = []struct {
	want error
	text string
	f    func(p trial)
}{
	{ranks.ErrMismatch, "disagree on the call|Bcast(|Allreduce(", func(p trial) {
		if p.wrong && p.me >= 2 {
			ranks.Bcast(p.Comm, p.one(), 0)
		} else {
			ranks.Allreduce(p.Comm, p.one(), p.src, sum)
		}
	}},
	{ranks.ErrMismatch, "disagree on the call", func(p trial) { on(p, 3, func() { p.Ibarrier().Wait() }, p.Barrier)() }},
	{ranks.ErrMismatch, "disagree on the length|rank 1 (on ", func(p trial) { n := on(p, 1, 11, 12); ranks.Allreduce(p.Comm, p.dst[:n], p.src[:n], sum) }},
	{ranks.ErrMismatch, "disagree on the length", func(p trial) {
		n := len(p.src) - on(p, 2, 1, 0) - on(p, 3, 1, 0)
		ranks.Iallreduce(p.Comm, p.dst[:n], p.src[:n], sum).Wait()
	}},
	{ranks.ErrMismatch, "disagree on the root", func(p trial) { ranks.Reduce(p.Comm, p.one(), p.src, sum, on(p, p.me, p.me/2, 0)) }},
	{ranks.ErrMismatch, "disagree on the operator", func(p trial) {
		ranks.Scan(p.Comm, p.dst[:12], p.src[:12], []combine.Op[int]{quads, triples}[on(p, p.me, p.me/2, 0)])
	}},
	{ranks.ErrMismatch, "disagree on the element type, by its name or its layout|uint ×", func(p trial) {
		if p.wrong && p.me >= 2 {
			ranks.AllgatherValue(p.Comm, uint(0))
		} else {
			ranks.AllgatherValue(p.Comm, 0)
		}
	}},
	{ranks.ErrMismatch, "disagree on the element type, by its name or its layout|point ×", func(p trial) {
		if p.wrong && p.me >= 2 {
			type point struct{ Y, X int } // as another build might have it
			ranks.BcastValue(p.Comm, point{}, 0)
		} else {
			ranks.BcastValue(p.Comm, point{}, 0)
		}
	}},
	{ranks.ErrMismatch, "rank 2: |matches, with a type of another package or layout, a message (ranks_test.point × 1", func(p trial) {
		swapped := func() {
			type point struct{ Y, X int }
			ranks.Send(p.Comm, []point{{}}, 2, 0)
		}
		p.pair(on(p, 1, swapped, func() { ranks.Send(p.Comm, []point{{}}, 2, 0) }), func() { ranks.Recv(p.Comm, []point{{}}, 1, 0) })
	}},
	{ranks.ErrMismatch, "with Iallgather(int × 2) on the team pending", func(p trial) {
		n := on(p, p.me, 1+p.me/2, 1)
		r := ranks.Iallgather(p.Comm, p.dst[:4*n], p.src[:n])
		p.Barrier()
		r.Wait()
	}},
	{ranks.ErrMismatch, "faces of their halos|shape [1 2 1]", func(p trial) { // the two shapes have faces of one size
		shape := [][]int{{1, 1, 2}, {1, 2, 1}}[on(p, p.me, p.me/2, 0)]
		ranks.ExchangeHalo(p.Cart(grid(4, 1, 1)), slices.Repeat([]int{1}, 36), shape, 1)
	}},
	{ranks.ErrMismatch, "disagree on the shares", func(p trial) { ranks.ReduceScatter(p.Comm, p.dst[:on(p, 3, 2, 3)], p.src[:12], sum) }},
	{ranks.ErrMismatch, "disagree on the loop's n", func(p trial) { p.For(on(p, 3, 5, 4), 0, func(_, _ int) {}) }},
	{ranks.ErrMismatch, "disagree on the grain", func(p trial) { p.For(4, on(p, 3, 2, 1), func(_, _ int) {}) }},
	{ranks.ErrMismatch, "disagree on the grid", func(p trial) { p.Cart(on(p, 2, grid(4), grid(2, 2))) }},
	{ranks.ErrMismatch, "disagree on the group", func(p trial) { p.Create(on(p, 2, group(0, 3, 2), group(0, 2, 3))) }},
	{ranks.ErrMismatch, "disagree on the group", func(p trial) { p.Create(on(p, 3, group(), group(0, 3))) }},
	{ranks.ErrMismatch, "rank 2: |matches a message (uint × 1, tag 0) from rank 1", func(p trial) {
		p.pair(on(p, 1, func() { ranks.Send(p.Comm, []uint{1}, 2, 0) }, p.send), p.receive)
	}},
	{ranks.ErrTruncated, "rank 2: |from rank 1", func(p trial) { p.pair(p.send, func() { ranks.Recv(p.Comm, on(p, 2, p.dst[:5], p.one()), 1, 0) }) }},
	{ranks.ErrUnfinished, "1 message left|rank 2 never received a message (int × 1, tag 7) from rank 1", func(p trial) {
		p.pair(func() { ranks.Send(p.Comm, p.src[:1], 2, 7) }, on(p, 2, func() {}, func() { ranks.Recv(p.Comm, p.dst, 1, 7) }))
	}},
	{ranks.ErrUnfinished, "rank 3: |Ibarrier", func(p trial) { on(p, 3, ranks.Request{}, p.Ibarrier()).Wait() }},
	{ranks.ErrDeadlock, "4 ranks can never go on|Recv(|processes_failure_test.go:", func(p trial) {
		on(p, p.me, func() { ranks.Recv(p.Comm, p.dst, p.next(), 0) }, func() {})()
	}},
	{ranks.ErrDeadlock, "2 ranks can never go on|ranks 0-1 (on |: Barrier() on the team|ranks 2-3 (on |: returned", func(p trial) {
		if !p.wrong || p.me < 2 {
			p.Barrier()
		}
	}},
	{ranks.ErrDeadlock, "can never go on|Wait(send(", func(p trial) {
		p.pair(func() { ranks.Issend(p.Comm, p.src, 2, 0).Wait() }, func() { ranks.Recv(p.Comm, p.dst, 1, on(p, 2, 1, 0)) })
	}},
	{ranks.ErrArgument, "rank 3: Bcast|root 4 is outside|(in process 1, on ", func(p trial) { ranks.Bcast(p.Comm, p.one(), on(p, 3, 4, 0)) }},
	{topo.ErrDims, "rank 2: Along", func(p trial) { p.Along(on(p, 2, 1, 0)) }},
	{ranks.ErrArgument, "no rank has a part", func(p trial) { ranks.AllreduceParts(p.Comm, p.one(), on(p, p.me, nil, [][]int{p.src}), sum) }},
	{ranks.ErrArgument, "ReduceScatter|overlap", func(p trial) { ranks.ReduceScatter(p.Comm, on(p, 1, p.src[1:4], p.dst[:3]), p.src[:12], sum) }},
	{ranks.ErrArgument, "overlap those of rank", func(p trial) {
		ranks.Allreduce(p.Comm, on(p, 2, common[:12], on(p, 3, common[:12], p.dst[:12])), p.src[:12], sum)
	}},
	{io.ErrUnexpectedEOF, "WriteArray|cannot write at offset 0", func(p trial) { ranks.WriteArray(p.Comm, stunted{p.wrong}, p.src[:1], []int{4}, 0) }},
	{io.ErrUnexpectedEOF, "ReadArray|cannot read at offset 0", func(p trial) { ranks.ReadArray(p.Comm, p.dst[:1], stunted{p.wrong}, []int{4}, 0) }},
	{ranks.ErrMismatch, "disagree on the root|BcastValue(string|processes_failure_test.go:", func(p trial) { ranks.BcastValue(p.Comm, "text", on(p, p.me, p.me/2, 0)) }},
	{ranks.ErrMismatch, "disagree on the element type|BcastValue(string|BcastValue(int", func(p trial) {
		on(p, 3, func() { ranks.BcastValue(p.Comm, 4, 0) }, func() { ranks.BcastValue(p.Comm, "", 0) })()
	}},
	{ranks.ErrMismatch, "disagree on the element type|AllgatherValue(string|AllgatherValue(ranks_test.label", func(p trial) {
		if p.wrong && p.me >= 2 {
			ranks.AllgatherValue(p.Comm, label("text"))
		} else {
			ranks.AllgatherValue(p.Comm, "text")
		}
	}},
	{ranks.ErrDeadlock, "2 ranks can never go on|AllgatherValue(string|ranks 2-3 (on |: returned", func(p trial) {
		if !p.wrong || p.me < 2 {
			ranks.AllgatherValue(p.Comm, "text")
		}
	}},
	{ranks.ErrArgument, "rank 3: BcastValue|root 4 is outside", func(p trial) { ranks.BcastValue(p.Comm, "text", on(p, 3, 4, 0)) }},
	{ranks.ErrArgument, "BcastValue|[]string holds pointers|one string|Local", func(p trial) { ranks.BcastValue(p.sharing(), []string{"text"}, 0) }},
	{ranks.ErrArgument, "AllgatherValue|[1]string holds pointers|one string|Local", func(p trial) { ranks.AllgatherValue(p.sharing(), [1]string{"text"}) }},
	{ranks.ErrArgument, "Bcast(|string holds pointers|BcastValue|Local", func(p trial) { ranks.Bcast(p.sharing(), []string{"text"}, 0) }},
	{ranks.ErrArgument, "Send|*int holds pointers|Local", func(p trial) { ranks.Send(p.sharing(), []*int{nil}, topo.NoRank, 0) }},
	{ranks.ErrArgument, "Recv|*int holds pointers|Local", func(p trial) { ranks.Recv(p.sharing(), []*int{nil}, topo.NoRank, 0) }},
	{ranks.ErrArgument, "Shared|share no memory|Local", func(p trial) { _ = ranks.Shared[int](p.sharing(), 1).Close() }},
	{ranks.ErrArgument, "Borrow|share no memory|Local", func(p trial) { ranks.Borrow(p.sharing(), p.src, func(ranks.Loan[int]) {}) }},
}

type point struct{ X, Y int }

// A stunted file has only its last byte, if it is broken.
type stunted struct{ broken bool }

func (s stunted) WriteAt(b []byte, at int64) (int, error) { return s.ReadAt(b, at) }

func (s stunted) ReadAt(b []byte, at int64) (int, error) {
	if s.broken && at == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return len(b), nil
}

// sharing returns a communicator whose ranks share memory, unless the program is wrong.
func (p trial) sharing() *ranks.Comm { return on(p, p.me, p.Comm, p.Local()) }

func (p process) playWrongPrograms() {
	for i, w := range wrongInProcesses {
		for _, n := range []int{short, 3 * long} {
			dsts := tabulate(4, func(int) []int { return make([]int, 4*n) })
			play := func(wrong bool) func(*ranks.Comm) {
				return func(c *ranks.Comm) { w.f(trial{c, wrong, c.Rank(), dsts[c.Rank()], slices.Repeat([]int{1}, n)}) }
			}
			err := p.try(play(true))
			if !reads(err, w.want, w.text) || slices.Max(slices.Concat(dsts...)) != 0 {
				p.t.Errorf("row %d, length %d: want %v with %q and nothing written, got:\n%v", i, n, w.want, w.text, err)
			}
			p.agreeOn(err)
			p.run(play(false))
		}
	}
}

func TestWrongProgramsFailAlikeInEveryProcess(t *testing.T) {
	inProcesses(t, 2, 4, process.playWrongPrograms)
}

func TestAUsersErrorKeepsItsIdentityInItsOwnProcess(t *testing.T) {
	host, failure := must(os.Hostname()), fmt.Errorf("100%%d of %w", errInjected)
	inProcesses(t, 3, 6, func(p process) {
		err := p.Run(t.Context(), func(c *ranks.Comm) error {
			c.Barrier()
			if c.Rank() == 3 {
				return failure
			}
			<-c.Context().Done()
			c.Barrier()
			return nil
		})
		e, _ := errors.AsType[*ranks.RankError](err)
		want := "rank 3: 100%d of injected (in process 1, on " + host + ")\n  rank"
		if e == nil || e.Rank != 3 || errors.Is(err, errInjected) != (p.number == 1) || !strings.HasPrefix(err.Error(), want) ||
			!strings.Contains(err.Error(), " (on "+host+"): ") {
			t.Errorf("process %d got %v", p.number, err)
		}
	})
}

func TestARunThatOneProcessRefusesFailsInAll(t *testing.T) {
	ended, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	barrier := func(c *ranks.Comm) error { c.Barrier(); return nil }
	inProcesses(t, 2, 3, func(p process) {
		if err := p.Run([]context.Context{t.Context(), ended}[p.number], barrier); !reads(err, context.DeadlineExceeded, "in process 1") {
			t.Errorf("an ended context gave process %d: %v", p.number, err)
		}
		if err := p.Run(t.Context(), []func(*ranks.Comm) error{nil, barrier}[p.number]); !reads(err, ranks.ErrArgument, "function is nil") {
			t.Errorf("a nil function gave process %d: %v", p.number, err)
		}
		p.run(func(c *ranks.Comm) {
			check(errors.Is(p.Run(t.Context(), barrier), ranks.ErrBusy) && errors.Is(p.Close(), ranks.ErrBusy), "a running team was not busy")
		})
		if p.number == 1 {
			check(p.Close() == nil, "Close")
		}
		for range 2 {
			if err := p.Run(t.Context(), barrier); !reads(err, ranks.ErrClosed, []string{"process 1 has closed it", "ranks.Run"}[p.number]) {
				t.Errorf("a closed team gave process %d: %v", p.number, err)
			}
		}
	})
}

func TestGoexitOnAProcessesCallerFailsTheOthers(t *testing.T) {
	inProcesses(t, 2, 2, func(p process) {
		together(1, func(int) {
			err := p.try(func(c *ranks.Comm) { []func(){c.Barrier, runtime.Goexit}[c.Rank()]() })
			if p.number == 1 || !strings.Contains(fmt.Sprint(err), "rank 1: runtime.Goexit") {
				t.Errorf("process %d got %v", p.number, err)
			}
		})
		works(t, p.Team)
	})
}

func TestAReportSaysHowARankEndedOutsideACall(t *testing.T) {
	ends := []struct {
		want string
		end  func()
	}{
		{"panicked", func() { panic("torn") }},
		{"called runtime.Goexit", runtime.Goexit},
		{"returned", func() {}}, // last, so that the others must have been forgotten
	}
	host := must(os.Hostname())
	inProcesses(t, 2, 3, func(p process) {
		for _, e := range ends {
			err := p.try(func(c *ranks.Comm) {
				if c.Rank() == 1 {
					e.end()
				} else {
					c.Barrier()
				}
			})
			if want := "rank 1 (on " + host + "): " + e.want; !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("process %d: want %q in:\n%v", p.number, want, err)
			}
		}
	})
}

func TestSlowProcessesAreNoDeadlock(t *testing.T) {
	inProcesses(t, 3, 4, func(p process) {
		for slow := range 4 {
			time.Sleep(time.Duration(p.number) * 10 * time.Millisecond)
			p.run(func(c *ranks.Comm) {
				if c.Rank() == slow {
					time.Sleep(30 * time.Millisecond)
				}
				ranks.Sendrecv(c, make([]int, long), ranks.AnySource, make([]int, long), (c.Rank()+1)%4, 0)
				c.Barrier()
			})
		}
	}, ranks.Impatient)
}

func TestPeersInAProcessAreOutOfABufferBeforeItsDefersRun(t *testing.T) {
	for _, started := range []bool{false, true} {
		var inside, failing, begun atomic.Bool
		inProcesses(t, 2, 3, func(p process) {
			err := p.try(func(c *ranks.Comm) {
				defer func() {
					if c.Rank() < 2 && inside.Load() {
						t.Error("a rank left while a peer was still at work")
					}
				}()
				x, op := make([]int, 200_000), combine.SliceFunc(1, func(_, _ []int) {
					switch {
					case c.Rank() == 0 && !failing.Load():
						inside.Store(true)
						defer inside.Store(false)
						for !failing.Load() {
							runtime.Gosched()
						}
						time.Sleep(20 * time.Millisecond)
					case c.Rank() == 1:
						for !inside.Load() {
							runtime.Gosched()
						}
						failing.Store(true)
						panic(errInjected)
					}
				})
				if started {
					for c.Rank() == 0 && !begun.Load() { // so that rank 1 fails in its Wait
						runtime.Gosched()
					}
					request := ranks.Iallreduce(c, x, x, op)
					begun.CompareAndSwap(false, c.Rank() == 1)
					request.Wait()
				} else {
					ranks.Allreduce(c, x, x, op)
				}
			})
			if !strings.Contains(fmt.Sprint(err), "rank 1: panic: injected") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTeamsThatCannotBeAreRefusedInEveryProcess(t *testing.T) {
	defer leavesNothing(t)()
	for _, bad := range []struct {
		n, oddN int
		odd     ranks.Option // of process 1
		version uint32
		want    error
		text    string
	}{
		{3, 4, ranks.Impatient, wire.Version, ranks.ErrMismatch, "process 1, on |asks for 4 ranks, and process 0 for 3"},
		{3, 0, ranks.Impatient, wire.Version, ranks.ErrMismatch, "asks for 0 ranks"},
		{2, 2, ranks.Impatient, wire.Version, ranks.ErrArgument, "2 ranks are too few for 3 processes"},
		{3, -1, ranks.Impatient, wire.Version, ranks.ErrArgument, "-1 ranks"},
		{3, 3, nil, wire.Version, ranks.ErrArgument, "is nil"},
		{6, 6, ranks.WithCPUs(topo.Host().CPUs()[0].ID), wire.Version, ranks.ErrArgument, "1 CPU for 2 ranks|in process 1"},
		{3, 3, ranks.Tiny, wire.Version, ranks.ErrMismatch, "other lengths"},
		{3, 3, ranks.Impatient, wire.Version + 1, ranks.ErrMismatch, fmt.Sprintf("version %d|version %d|one release", wire.Version+1, wire.Version)},
	} {
		agents := agentsOf(wiretest.NewNet(3), 3)
		agents[1].Version = bad.version
		together(3, func(i int) {
			team, err := agents[i].NewTeam(context.Background(), []int{bad.n, bad.oddN}[i%2], []ranks.Option{ranks.Impatient, bad.odd}[i%2])
			if team != nil || !reads(err, bad.want, "cluster.NewTeam|"+bad.text) {
				t.Errorf("process %d: want %q, got %v", i, bad.text, err)
			}
		})
	}
}

func TestABrokenCarrierEndsTheRunAndTheTeam(t *testing.T) {
	defer leavesNothing(t)()
	net, broken := wiretest.NewNet(2), fmt.Errorf("%w: the cable is out", wire.ErrMPI)
	agents := agentsOf(net, 2)
	together(2, func(i int) {
		p := process{must(agents[i].NewTeam(context.Background(), 2)), t, i, 2}
		first := p.try(func(c *ranks.Comm) {
			net.Break(i, broken)
			c.Barrier()
			c.Barrier()
		})
		for _, err := range []error{first, p.try((*ranks.Comm).Barrier), p.Close()} {
			if !errors.Is(err, broken) {
				t.Errorf("process %d got %v", i, err)
			}
		}
	})
}

func TestASweepsOwnNotesDoNotKeepAProcessFromRest(t *testing.T) {
	net := wiretest.NewNet(3)
	net.Linger = 5
	agents := agentsOf(net, 3)
	together(3, func(i int) {
		p := process{must(agents[i].NewTeam(context.Background(), 3)), t, i, 3}
		defer func() { check(p.Close() == nil, "Close") }()
		data := make([]byte, 2*wire.Short) // whose sends are waited for
		for _, test := range []struct {
			want error
			last func(*ranks.Comm)
		}{
			{ranks.ErrDeadlock, func(c *ranks.Comm) { ranks.Recv(c, data, (i+1)%3, 0) }},
			{ranks.ErrUnfinished, func(c *ranks.Comm) { ranks.Send(c, data[:1], (i+1)%3, 0) }},
		} {
			err := p.try(func(c *ranks.Comm) {
				ranks.Bcast(c, data, 0)
				r := ranks.Issend(c, slices.Clone(data), (i+1)%3, 1)
				ranks.Recv(c, data, (i+2)%3, 1)
				r.Wait()
				test.last(c)
			})
			if !errors.Is(err, test.want) {
				t.Errorf("process %d got %v, and not %v", i, err, test.want)
			}
		}
	})
}

func TestAContextCountsUntilEveryProcessHasStopped(t *testing.T) {
	inProcesses(t, 2, 2, func(p process) {
		for finished := range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			err := p.Run(ctx, func(c *ranks.Comm) error {
				if c.Rank() == finished {
					time.AfterFunc(20*time.Millisecond, cancel)
				} else {
					<-c.Context().Done()
				}
				return nil
			})
			if cancel(); !errors.Is(err, context.Canceled) {
				t.Errorf("process %d got %v", p.number, err)
			}
		}
		works(t, p.Team)
	})
}

func TestAnErrorWhoseMethodsPanicCrossesProcesses(t *testing.T) {
	inProcesses(t, 2, 2, func(p process) {
		err := p.Run(t.Context(), func(c *ranks.Comm) error { return []error{nil, (*os.PathError)(nil)}[c.Rank()] })
		if !strings.HasPrefix(fmt.Sprint(err), "rank 1: <nil>") {
			t.Errorf("process %d got %v", p.number, err)
		}
	})
}

// A stalling carrier holds up one poll, as a long copy to a rank's buffer would.
type stalling struct {
	wire.Carrier
	armed, inside atomic.Bool
	cancel        func()
}

func (s *stalling) Poll(f *wire.Frame) (bool, error) {
	if s.armed.Swap(false) {
		s.inside.Store(true)
		defer s.inside.Store(false)
		s.cancel()
		time.Sleep(50 * time.Millisecond)
	}
	return s.Carrier.Poll(f)
}

func TestPeersInAProcessAreOutOfAMessageBeforeItsDefersRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	carrier := &stalling{Carrier: wiretest.NewNet(1).Carrier(0), cancel: cancel}
	team := must(agent.New(carrier).NewTeam(context.Background(), 1))
	defer team.Close()
	err := team.Run(ctx, func(c *ranks.Comm) error {
		defer func() {
			if carrier.inside.Load() {
				t.Error("the rank left while the agent was still at work")
			}
		}()
		carrier.armed.Store(true)
		<-c.Context().Done()
		ranks.Recv(c, []int{0}, 0, 0)
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// The carrier holds only copies, so the rank's buffer is free however long its frames take.
func TestARankUnwindsWhileItsSendsAreStalled(t *testing.T) {
	left := make(chan struct{})
	net := wiretest.NewNet(2)
	agents := agentsOf(net, 2)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var made sync.WaitGroup
	made.Add(2)
	together(2, func(i int) {
		team := must(agents[i].NewTeam(context.Background(), 2))
		defer func() { check(team.Close() == nil, "Close") }()
		made.Done()
		made.Wait()
		if i == 0 {
			net.Cut(0, 1)
		} else {
			for net.Sent(wire.Step) == 0 {
				time.Sleep(time.Millisecond)
			}
			cancel()
			select {
			case <-left:
			case <-time.After(time.Second):
				t.Error("the rank waited for its sends")
			}
			net.Mend()
		}
		err := team.Run(ctx, func(c *ranks.Comm) error {
			if c.Rank() == 0 {
				defer close(left)
			}
			x := make([]int, 100_000)
			ranks.Allreduce(c, x, x, sum)
			return nil
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}
