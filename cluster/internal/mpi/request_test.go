package mpi

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

// One launch runs every check, since launching takes longer than they do.
func TestMessages(t *testing.T) {
	eachTransport(t, func(t *testing.T, m mpitest.MPI, over mpitest.Transport) {
		play(t, m, 3, over, "messages")
	})
}

func checkMessages(w *World) {
	expect(w.Size() == 3, "the size is %d", w.Size())
	everyLengthCrossesTheRing(w)
	probeNamesTheSender(w)
	manyRequestsKeepTheirOrder(w)
	cancelledReceiveTakesNothing(w)
	longMessageIsAnError(w)
	staleRequestIsRefused(w)
	callsAllocateNothing(w)

	// From another thread.
	done := make(chan struct{})
	go func() {
		defer close(done)
		everyLengthCrossesTheRing(w)
	}()
	<-done
}

func neighbours(w *World) (previous, next int) {
	return (w.Rank() + w.Size() - 1) % w.Size(), (w.Rank() + 1) % w.Size()
}

func pattern(rank, length int) []byte {
	const period = "a period of 23 letters"
	return bytes.Repeat(append([]byte{byte(rank)}, period...), length/len(period)+1)[:length]
}

func everyLengthCrossesTheRing(w *World) {
	previous, next := neighbours(w)
	for _, length := range []int{0, 1, 7, 4096, 65537, 3 << 20} {
		buf := make([]byte, length+5)
		sending := must(w.Isend(buffer(w, pattern(w.Rank(), length)), next, MaxTag))
		receive(w, buf, previous, MaxTag)
		expect(bytes.Equal(buf, append(pattern(previous, length), 0, 0, 0, 0, 0)), "%d bytes came wrong", length)
		check(w.wait(&sending))
	}
}

func probeNamesTheSender(w *World) {
	if w.Rank() > 0 {
		send(w, bytes.Repeat([]byte{byte(w.Rank())}, 3*w.Rank()), 0, 0)
		return
	}
	for missing := w.Size() - 1; missing > 0; runtime.Gosched() {
		from, length, found, err := w.Probe(0)
		check(err)
		if found {
			expect(length == 3*from, "the message of %d was said to have %d bytes", from, length)
			got := make([]byte, length)
			receive(w, got, from, 0)
			expect(int(got[0]) == from, "the message of %d was said to be from %d", got[0], from)
			missing--
		}
	}
}

func manyRequestsKeepTheirOrder(w *World) {
	previous, next := neighbours(w)
	got := make([]Buffer, 200)
	var requests []Request
	for i := range got {
		got[i] = must(w.Alloc(1))
		requests = append(requests, must(w.Irecv(got[i], previous, 1)), must(w.Isend(buffer(w, []byte{byte(i)}), next, 1)))
	}
	for _, r := range requests {
		check(w.wait(&r))
	}
	for i, b := range got {
		expect(int(b.Bytes()[0]) == i, "message %d came as number %d", b.Bytes(), i)
	}
}

func cancelledReceiveTakesNothing(w *World) {
	withdrawn, got := buffer(w, []byte{0}), buffer(w, []byte{0})
	check(w.Cancel(new(must(w.Irecv(withdrawn, w.Rank(), 2)))))
	r := must(w.Irecv(got, w.Rank(), 2))
	send(w, []byte{7}, w.Rank(), 2)
	check(w.wait(&r))
	expect(got.Bytes()[0] == 7 && withdrawn.Bytes()[0] == 0, "got %v, and the cancelled one %v", got.Bytes(), withdrawn.Bytes())
}

func longMessageIsAnError(w *World) {
	previous, next := neighbours(w)
	r := must(w.Irecv(must(w.Alloc(4)), previous, 4))
	send(w, make([]byte, 16), next, 4)
	err := w.wait(&r)
	expect(errors.Is(err, wire.ErrMPI) && strings.Contains(err.Error(), "truncated"), "got %v", err)
}

func staleRequestIsRefused(w *World) {
	refused := func(err error) { expect(errors.Is(err, wire.ErrMPI), "got %v", err) }
	stale := must(w.Isend(Buffer{}, w.Rank(), 5))
	receive(w, nil, w.Rank(), 5)
	check(w.wait(&stale))
	heir := must(w.Irecv(Buffer{}, w.Rank(), 5)) // the library may give it the stale request's handle
	for _, r := range []Request{{}, stale} {
		refused(w.Cancel(&r))
		_, err := w.Test(&r)
		refused(err)
	}
	send(w, nil, w.Rank(), 5)
	check(w.wait(&heir))
}

func callsAllocateNothing(w *World) {
	data, buf := must(w.Alloc(8)), must(w.Alloc(8))
	allocations := testing.AllocsPerRun(100, func() {
		receiving, _ := w.Irecv(buf, w.Rank(), 7)
		sending, _ := w.Isend(data, w.Rank(), 7)
		for _, r := range []Request{receiving, sending} {
			for done := false; !done; {
				done, _ = w.Test(&r)
			}
		}
	})
	// Under the race detector, the sync.Pool in purego drops some of what it is given.
	expect(allocations == 0 || raceEnabled, "a message allocates %v times", allocations)
}

func TestTransportIsTheOneAskedFor(t *testing.T) {
	eachTransport(t, func(t *testing.T, m mpitest.MPI, over mpitest.Transport) {
		wantText(t, play(t, m, 2, over, "transport"), "it crossed by "+string(over))
	})
}

// reportTransport tells from the namespace's own counters how a message travelled.
func reportTransport(w *World) {
	buf := make([]byte, 8<<20)
	if w.Rank() == 0 {
		send(w, buf, 1, 0)
		return
	}
	receive(w, buf, 0, 0)
	_, counters, _ := strings.Cut(string(must(os.ReadFile("/proc/self/net/dev"))), "lo:")
	over := mpitest.SharedMemory
	if must(strconv.Atoi(strings.Fields(counters)[0])) >= len(buf) {
		over = mpitest.TCP
	}
	fmt.Println("it crossed by", over)
}
