package ranks_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/guard"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
	"github.com/lockstep/lockstep/topo"
)

// affinity asks the kernel for a thread's CPUs, or the caller's if tid is 0.
func affinity(tid int) (cpus []int) {
	const most = 8192
	set := unix.NewCPUSet(most)
	if unix.SchedGetaffinityDynamic(tid, set) != nil {
		return nil // the thread has ended
	}
	for cpu := range most {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

func init() {
	leftPinned = func() (pinned int) {
		for _, tid := range threads() {
			if n := len(affinity(tid)); n != 0 && n != runtime.NumCPU() {
				pinned++
			}
		}
		return pinned
	}
}

func TestRanksArePinnedAndTheCallerRestored(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all := affinity(0)
	if len(all) < 2 {
		t.Skip("needs two CPUs")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, c := range []struct {
		procs, n int
		opt      ranks.Option
		want     []int  // the ranks' CPUs, if they are given
		unpinned string // or why there are none
	}{
		{len(all), 0, ranks.Tiny, nil, ""},
		{len(all), 0, ranks.WithCPUs(all[1], all[0]), []int{all[1], all[0]}, ""},
		{1, 1, ranks.WithPinning(true), nil, ""},
		{1, 1, ranks.Tiny, nil, "GOMAXPROCS is 1"},
		{1, 2, ranks.WithPinning(true), nil, "GOMAXPROCS is only 1"},
		{len(all), 2, ranks.WithPinning(false), nil, "switched off"},
		{len(all) + 1, len(all) + 1, ranks.WithPinning(true), nil, "only room"},
	} {
		runtime.GOMAXPROCS(c.procs)
		nobody := new(wait.Company)
		nobody.Decree(false)
		team := must(ranks.NewTeam(c.n, c.opt, ranks.Beside(nobody)))
		failure := errors.New("on purpose")
		err := team.Run(t.Context(), func(comm *ranks.Comm) error {
			p, want := team.Placement(), all
			if c.unpinned == "" {
				want = []int{p.CPUs[comm.Rank()].ID}
				check(c.want == nil || c.want[comm.Rank()] == want[0], "rank %d is on CPU %d", comm.Rank(), want[0])
			}
			same("affinity", affinity(0), want)
			check(strings.Contains(p.String(), c.unpinned) && len(topo.Host().CPUs()) == len(all), "placement: %v", p)
			comm.Barrier()
			return failure
		})
		if !errors.Is(err, failure) {
			t.Errorf("%+v: %v", c, err)
		}
		same("the caller's affinity", affinity(0), all)
		if _ = team.Close(); leftPinned() > 0 {
			t.Errorf("%+v: threads are left pinned", c)
		}
	}
}

func TestAnIdleTeamHasNoGoroutineAndNoTimer(t *testing.T) {
	team := must(ranks.NewTeam(0))
	defer team.Close()
	works(t, team)
	for deadline := time.Now().Add(time.Minute); !team.Idle(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the ranks are still there, or a search is still due")
		}
	}
}

func TestALostMappingFailsTheRunAndNotTheProcess(t *testing.T) {
	team := must(ranks.NewTeam(3))
	defer team.Close()
	calls := []func(c *ranks.Comm, x []int){
		func(c *ranks.Comm, x []int) { ranks.Allreduce(c, x, x, combine.Sum) },
		func(c *ranks.Comm, x []int) { ranks.Allreduce(c, x[:2], x[:2], combine.Sum) },
		func(c *ranks.Comm, x []int) { ranks.Bcast(c, x, 0) },
		func(c *ranks.Comm, x []int) {
			ranks.Sendrecv(c, x[:len(x)/2], (c.Rank()+1)%3, x[len(x)/2:], (c.Rank()+2)%3, 0)
		},
		func(_ *ranks.Comm, x []int) { x[0]++ },
		func(c *ranks.Comm, x []int) { c.Barrier(); ranks.Allreduce(c, x[:1], x[:1], combine.Sum) },
	}
	for i := range 2 * len(calls) {
		path := filepath.Join(t.TempDir(), "x")
		b := must(shm.Create[int](path, 1<<16))
		lost := b.Slice()
		if i%2 == 0 {
			check(b.Close() == nil, "Close")
		} else {
			check(os.Truncate(path, 0) == nil, "Truncate")
		}
		err := team.Run(t.Context(), func(c *ranks.Comm) error {
			calls[i/2](c, [][]int{make([]int, len(lost)), lost, make([]int, len(lost))}[c.Rank()])
			return nil
		})
		if _, ok := errors.AsType[runtime.Error](err); !ok {
			t.Errorf("case %d: got %v", i, err)
		}
		if i%2 == 0 || !testing.Short() { // qemu, which runs the short tests, loses the address of a bus error
			wantError(t, err, err, []string{"Allreduce(", "Allreduce(", "Bcast(", "Sendrecv(", "", "Allreduce"}[i/2]+"|at team_linux_test.go:|is unmapped")
		}
		check(b.Close() == nil, "Close")
		works(t, team)
	}
}

// A rank may rewrite what has crossed to it, but never a buffer that its call only reads.
func TestCallsThatTakeOwnershipLeaveTheirSourcesUnwritten(t *testing.T) {
	t.Setenv("LOCKSTEP_TUNE", "zen4,ownupto=1048576,pushupto=1048576")
	path := filepath.Join(t.TempDir(), "x")
	check(os.WriteFile(path, tabulate(4<<18, func(i int) byte { return byte(i / 5) }), 0o444) == nil, "WriteFile")
	b := must(shm.OpenReadOnly[byte](path))
	defer b.Close()
	for _, size := range []int{2, 3, 4} {
		run(t, size, func(c *ranks.Comm) {
			for _, n := range []int{1024, 3001, 20_000, 40_000, 200_000} {
				of := func(rank int) []byte { return b.Slice()[rank*n:][:n] }
				me, last := c.Rank(), (c.Rank()+size-1)%size
				sum := tabulate(n, func(i int) (sum byte) {
					for rank := range size {
						sum += of(rank)[i]
					}
					return sum
				})
				fills := func(call string, want []byte, f func(dst []byte)) {
					for range 2 { // the second is replayed
						dst := make([]byte, len(want))
						f(dst)
						same(call, dst, want)
					}
				}
				rooted := func(dst []byte) []byte { return [][]byte{of(0), dst}[min(me, 1)] }
				fromRoot := of(0)[:min(me, 1)*n]
				fills("Allreduce", sum, func(dst []byte) { ranks.Allreduce(c, dst, of(me), combine.Sum) })
				fills("Iallreduce", sum, func(dst []byte) { ranks.Iallreduce(c, dst, of(me), combine.Sum).Wait() })
				fills("Allgather", b.Slice()[:size*n], func(dst []byte) { ranks.Allgather(c, dst, of(me)) })
				fills("Iallgather", b.Slice()[:size*n], func(dst []byte) { ranks.Iallgather(c, dst, of(me)).Wait() })
				fills("Bcast", fromRoot, func(dst []byte) { ranks.Bcast(c, rooted(dst), 0) })
				fills("Ibcast", fromRoot, func(dst []byte) { ranks.Ibcast(c, rooted(dst), 0).Wait() })
				fills("Sendrecv", of(last), func(dst []byte) { ranks.Sendrecv(c, dst, last, of(me), (me+1)%size, 0) })
				fills("Piece", of(last), func(dst []byte) {
					ranks.Borrow(c, of(me), func(l ranks.Loan[byte]) { copy(dst, l.Piece(last, 0, n)) })
				})
			}
		})
	}
}

func TestCallsThatTakeOwnershipLeaveAloneWhatTheyDoNotFill(t *testing.T) {
	t.Setenv("LOCKSTEP_TUNE", "zen4,ownupto=1048576,pushupto=1048576")
	for _, n := range []int{64 << 10, 192 << 10} { // replayed, and not
		// Each rank has two blocks, of which the one with its own number is read-only and zero.
		blocks := tabulate(2, func(rank int) []byte {
			both := guard.Pages(t, 2*n)
			check(unix.Mprotect(both[rank*n:][:n], unix.PROT_READ) == nil, "Mprotect")
			return both
		})
		run(t, 1, func(c *ranks.Comm) { ranks.Allreduce(c, blocks[0][:n], blocks[0][:n], combine.Sum) })
		run(t, 2, func(c *ranks.Comm) {
			both, me, line := blocks[c.Rank()], c.Rank(), c.Cart(grid(2))
			own, other := both[me*n:][:n], both[(1-me)*n:][:n]
			fills := func(call string, want byte, f func()) {
				clear(other)
				other[n-1] = 9
				f()
				check(other[n-1] == want, "%s gave %d", call, other[n-1])
			}
			sevens := slices.Repeat([]byte{7}, 2*n)
			fills("NeighborAllgather", 7, func() { ranks.NeighborAllgather(line, both, sevens[:n]) })
			fills("NeighborAlltoall", 7, func() { ranks.NeighborAlltoall(line, both, sevens) })
			fills("Allgather", 0, func() { ranks.Allgather(c, both, own) })
			fills("Iallgather", 0, func() { ranks.Iallgather(c, both, own).Wait() })
			fills("Gather", byte(9*me), func() { ranks.Gather(c, both, own, 0) })
			fills("Scatter", 9, func() { ranks.Scatter(c, [][]byte{own, other}[me], both, 0) })
		})
	}
}

func TestWritingAReadOnlyMappingFailsTheRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x")
	check(os.WriteFile(path, slices.Repeat([]byte{1}, 1<<16), 0o444) == nil, "WriteFile")
	b := must(shm.OpenReadOnly[byte](path))
	defer b.Close()
	for _, n := range []int{1, 1 << 16} {
		run(t, 2, func(c *ranks.Comm) {
			dst := make([]byte, n)
			ranks.Allreduce(c, dst, b.Slice()[:n], combine.Sum)
			check(dst[n-1] == 2, "the sum is %d", dst[n-1])
		})
		for name, write := range map[string]func(c *ranks.Comm, x []byte){
			"":           func(_ *ranks.Comm, x []byte) { x[0] = 2 },
			"Allreduce(": func(c *ranks.Comm, x []byte) { ranks.Allreduce(c, x, x, combine.Sum) },
			"Bcast(":     func(c *ranks.Comm, x []byte) { ranks.Bcast(c, x, 0) },
		} {
			err := try(t, 2, func(c *ranks.Comm) { write(c, [][]byte{make([]byte, n), b.Slice()[:n]}[c.Rank()]) })
			if _, ok := errors.AsType[*ranks.RankError](err); !ok {
				t.Fatalf("got %v", err)
			}
			wantError(t, err, err, name+"|at team_linux_test.go:|read-only")
		}
	}
}

func TestAFaultInACallFailsTheRunThoughTheRankRecovers(t *testing.T) {
	b := must(shm.Create[int](filepath.Join(t.TempDir(), "x"), 2))
	lost := b.Slice()
	check(b.Close() == nil, "Close")
	for name, call := range map[string]func(c *ranks.Comm, good, bad []int){
		"Allreduce(":  func(c *ranks.Comm, good, bad []int) { ranks.Allreduce(c, bad, good, combine.Sum) },
		"Reduce(":     func(c *ranks.Comm, good, bad []int) { ranks.Reduce(c, good, bad, combine.Sum, 0) },
		"Bcast(":      func(c *ranks.Comm, _, bad []int) { ranks.Bcast(c, bad, 0) },
		"Iallreduce(": func(c *ranks.Comm, good, bad []int) { ranks.Iallreduce(c, good, bad, combine.Sum).Wait() },
		"Wait(": func(c *ranks.Comm, good, bad []int) {
			r := ranks.Iallreduce(c, bad, good, combine.Sum)
			c.Barrier()
			r.Wait()
		},
	} {
		for i := range 6 { // at several points between two housekeepings
			n := 1 + i%2
			err := try(t, 2, func(c *ranks.Comm) {
				defer func() { _ = recover() }()
				for range 600 + i {
					call(c, make([]int, n), make([]int, n))
				}
				call(c, make([]int, n), [][]int{make([]int, n), lost[:n]}[c.Rank()])
			})
			if _, ok := errors.AsType[runtime.Error](err); !ok {
				t.Fatalf("%s on %d elements: got %v", name, n, err)
			}
			wantError(t, err, err, "rank 1: "+name+"|is unmapped")
		}
	}
}
