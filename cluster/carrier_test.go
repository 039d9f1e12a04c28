//go:build linux

package cluster

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/testkit/mpitest"
	"github.com/lockstep/lockstep/ranks"
)

// auditVariable starts the names of the files that audited processes share.
const auditVariable = "AUDIT"

// audited runs a test's f in so many processes, under each MPI with testdata/audit.c in front of it.
func audited(t *testing.T, processes int, f func()) {
	if os.Getenv(auditVariable) != "" {
		runtime.LockOSThread()
		f()
		if now, _ := allocated(t); now != 0 {
			t.Fatalf("%d bytes of the MPI's were never freed", now)
		}
		return
	}
	source, err := os.ReadFile("testdata/audit.c")
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"-test.run=^" + t.Name() + "$", "-test.timeout=100s"}
	for _, m := range mpitest.MPIs(t) {
		library := m.Wrap(t, string(source))
		for _, over := range []mpitest.Transport{mpitest.SharedMemory, mpitest.TCP} {
			t.Run(m.Name+"/"+string(over), func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
				defer cancel()
				env := []string{"LOCKSTEP_MPI=" + library, auditVariable + "=" + t.TempDir() + "/audit"}
				out, err := m.Command(ctx, processes, over, env, os.Args[0], args...).CombinedOutput()
				if err != nil || strings.Count(string(out), "PASS") != processes {
					t.Errorf("%v:\n%s", err, out)
				}
			})
		}
	}
}

// allocated returns the bytes that this process has from MPI_Alloc_mem, and the most that it has had.
func allocated(t *testing.T) (now, most int) {
	counts, _ := os.ReadFile(fmt.Sprint(os.Getenv(auditVariable), ".", os.Getpid()))
	if _, err := fmt.Sscan(string(counts), &now, &most); err != nil {
		t.Fatal("nothing has been allocated: ", err)
	}
	return now, most
}

func wantAtMost(t *testing.T, limit int) {
	if _, most := allocated(t); most > limit {
		t.Errorf("the MPI has had %d bytes allocated, and the limit is %d", most, limit)
	}
}

// numbered returns the body of a frame, which depends on its sender and its number.
func numbered(from, number, length int) []byte {
	period := fmt.Appendf(nil, "%9d from %2d", number, from) // of a prime length
	return bytes.Repeat(period, length/len(period)+1)[:length]
}

// An end is one process's carrier. It numbers the frames that it sends, and checks those that it gets.
type end struct {
	carrier
	t         *testing.T
	process   int
	sent, got []int // by process
	unsent    int   // frames whose done has not been called
}

func openEnd(t *testing.T) *end {
	e := &end{t: t}
	process, processes, err := e.Open(new(wire.Pool))
	e.must(err)
	e.process, e.sent, e.got = process, make([]int, processes), make([]int, processes)
	return e
}

func (e *end) must(err error) {
	if err != nil {
		e.t.Fatal(err)
	}
}

// send sends a long body from a Buffer by turns. It spoils the body, or releases the buffer, at once.
func (e *end) send(to, length int) {
	body, head := numbered(e.process, e.sent[to], length), &wire.Head{Version: wire.Version, Tag: int64(e.sent[to]), Count: int64(length)}
	defer clear(body)
	var buffer wire.Buffer
	if length > wire.Brief && e.sent[to]%2 == 0 {
		var err error
		buffer, err = e.NewBuffer(length)
		e.must(err)
	}
	if buffer != nil {
		copy(buffer.Bytes(), body)
		e.must(buffer.Send(to, head, func() { e.unsent-- }))
		buffer.Release()
	} else {
		e.must(e.Send(to, head, body, func() { e.unsent-- }))
	}
	e.sent[to]++
	e.unsent++
}

// sendMany sends so many bytes in the longest frames.
func (e *end) sendMany(to, bytes int) {
	for range bytes / wire.Longest {
		e.send(to, wire.Longest)
	}
}

func (e *end) pollUntil(over func() bool) {
	for !over() {
		var f wire.Frame
		found, err := e.Poll(&f)
		if e.must(err); !found {
			continue
		}
		if number := e.got[f.From]; int(f.Tag) != number || !bytes.Equal(f.Body, numbered(f.From, number, int(f.Count))) {
			e.t.Fatalf("as frame %d from process %d came frame %d, with %d bytes of %d, or wrong ones", number, f.From, f.Tag, len(f.Body), f.Count)
		}
		e.got[f.From]++
		e.pool.Release(f.Body, f.Buffer)
	}
}

func (e *end) close() {
	e.pollUntil(e.Flushed)
	if e.unsent != 0 || e.Moving() {
		e.t.Errorf("it is flushed, but %d sends are not done, and Moving is %t", e.unsent, e.Moving())
	}
	e.must(e.Close())
}

// signal and await let processes take turns without polling.
func signal(t *testing.T, event string) {
	if err := os.WriteFile(os.Getenv(auditVariable)+"."+event, nil, 0o600); err != nil {
		t.Fatal(err)
	}
}

func signalled(event string) bool {
	_, err := os.Stat(os.Getenv(auditVariable) + "." + event)
	return err == nil
}

func await(event string) {
	for !signalled(event) {
		time.Sleep(time.Millisecond)
	}
}

func TestTheMPIIsGivenOnlyItsOwnMemory(t *testing.T) {
	audited(t, 2, func() {
		err := Run(t.Context(), 3, func(c *ranks.Comm) error {
			for i, length := range []int{1, 40 << 10, 4 << 20, 20<<20 + 1, 7 << 20} {
				want, root := numbered(0, i, length), i%c.Size()
				got := make([]byte, length)
				if c.Rank() == root {
					copy(got, want)
				}
				ranks.Bcast(c, got, root)
				passed := make([]byte, length)
				ranks.Sendrecv(c, passed, (c.Rank()+2)%3, got, (c.Rank()+1)%3, 0)
				if !bytes.Equal(passed, want) {
					return fmt.Errorf("%d bytes came wrong", length)
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
		wantAtMost(t, 7<<20)
	})
}

func TestFramesOfEveryLengthKeepTheirOrder(t *testing.T) {
	const processes, frames = 3, 200
	lengths := []int{0, 1, 200, wire.Brief, wire.Brief + 1, wire.Short, wire.Short + 1, 100_003, wire.Longest - 1, wire.Longest}
	audited(t, processes, func() {
		e := openEnd(t)
		random := rand.New(rand.NewPCG(1, uint64(e.process)))
		next, previous := (e.process+1)%processes, (e.process+2)%processes
		for range frames {
			e.send(next, lengths[random.IntN(len(lengths))])
			e.send(previous, lengths[random.IntN(len(lengths))])
			polls := random.IntN(4)
			e.pollUntil(func() bool { polls--; return polls < 0 })
		}
		e.pollUntil(func() bool { return e.got[next]+e.got[previous] == 2*frames })
		e.close()
	})
}

// Process 1 stalls with long frames half sent, and many on their way to it. Meanwhile the others swap long frames.
// Then process 2 stalls too, and is sent many short ones. Those come last, since MPICH 5 has 64 cells
// of shared memory for all of a process's peers, and itself sends nothing while a stalled one holds them.
func TestAStalledProcessTakesLittleMemoryAndHoldsUpNoOther(t *testing.T) {
	const small, swapped, limit = 10_000, 80, sharedBytes + 4<<20
	long := 64 << 20
	if os.Getenv("LOCKSTEP_TEST_GIANT") != "" {
		long = 1 << 30
	}
	audited(t, 3, func() {
		e := openEnd(t)
		switch e.process {
		case 0:
			await("stalled")
			e.sendMany(1, long)
			e.sendMany(2, swapped*wire.Longest)
			e.pollUntil(func() bool { return e.got[2] == swapped && signalled("swapped") })
			if e.got[1] == swapped {
				t.Error("all the stalled process's frames have come")
			}
			for range small {
				e.send(2, 4<<10)
			}
			signal(t, "flooded")
			e.pollUntil(func() bool { return e.got[1] == swapped })
		case 1:
			e.sendMany(0, swapped*wire.Longest)
			signal(t, "stalled")
			await("flooded")
			e.pollUntil(func() bool { return e.got[0] == long/wire.Longest })
		case 2:
			await("stalled")
			e.sendMany(0, swapped*wire.Longest)
			e.pollUntil(func() bool { return e.got[0] == swapped && e.Flushed() })
			signal(t, "swapped")
			await("flooded")
			e.pollUntil(func() bool { return e.got[0] == swapped+small })
		}
		wantAtMost(t, limit)
		e.pollUntil(func() bool { now, _ := allocated(t); return e.Flushed() && now <= 2*256<<10 }) // the likely receives
		e.close()
	})
}

// The receive for process 1 takes every other turn and never completes, while process 2 always has a message waiting.
func TestReceivesDoNotPileUpBesideOneThatIsStalled(t *testing.T) {
	const frames = 1000
	audited(t, 3, func() {
		e := openEnd(t)
		switch e.process {
		case 0:
			e.pollUntil(func() bool { return e.got[1] == 1 }) // TCP connects only while both poll
			signal(t, "connected")
			await("stalled")
			e.pollUntil(func() bool { time.Sleep(10 * time.Microsecond); return e.got[2] == frames })
			wantAtMost(t, 1<<20)
			signal(t, "received")
			e.pollUntil(func() bool { return e.got[1] == 2 })
		case 1:
			e.send(0, 8)
			e.pollUntil(func() bool { return signalled("connected") })
			e.send(0, wire.Longest)
			signal(t, "stalled")
			await("received")
		case 2:
			await("stalled")
			for range frames {
				e.send(0, 3000)
			}
		}
		e.close()
	})
}

func TestAnEmptyWindowTakesAMessageWhateverOthersHold(t *testing.T) {
	audited(t, 2, func() {
		e := openEnd(t)
		e.buffers.usedBytes = sharedBytes // as if many stalled processes held it all
		other := 1 - e.process
		for _, length := range []int{8, wire.Longest, 8, wire.Longest} {
			e.send(other, length)
		}
		e.pollUntil(func() bool { return e.got[other] == 4 })
		wantAtMost(t, 1<<20+1<<10)
		e.close()
	})
}

func TestABodyThatFaultsPanicsAndSendsNothing(t *testing.T) {
	const behind = 8 // frames, which fill a window
	audited(t, 2, func() {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		e := openEnd(t)
		if e.process == 1 {
			await("sent")
			e.pollUntil(func() bool { return e.got[0] == behind+1 })
			e.close()
			return
		}
		const readable = 64 << 10
		memory, err := syscall.Mmap(-1, 0, wire.Longest, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		e.must(err)
		e.must(syscall.Mprotect(memory[readable:], syscall.PROT_NONE))
		wantFault := func(body []byte) {
			defer func() {
				if _, is := recover().(interface{ Addr() uintptr }); !is {
					t.Error("there was no fault")
				}
			}()
			_ = e.Send(1, &wire.Head{Version: wire.Version}, body, nil)
		}
		for _, frames := range []int{behind, 1} {
			wantFault(memory[readable:][:100])
			wantFault(memory)
			e.sendMany(1, frames*wire.Longest)
		}
		signal(t, "sent")
		e.close()
	})
}
