package mpi

import (
	"bytes"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/mpitest"
)

func mappedMemoryCrosses(w *World) {
	const length = 1 << 16
	memory := must(syscall.Mmap(-1, 0, 2*length, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE))
	data, buf := memory[:length], memory[length:]
	copy(data, pattern(w.Rank(), length))
	previous, next := neighbours(w)
	sending := must(w.Isend(data, next, 8))
	receive(w, buf, previous, 8)
	check(w.wait(sending))
	expect(bytes.Equal(buf, pattern(previous, length)), "mapped memory came wrong")
	check(syscall.Munmap(memory))
}

func TestGoKeepsItsSignals(t *testing.T) {
	eachTransport(t, func(t *testing.T, m mpitest.MPI, over mpitest.Transport) {
		play(t, m, 2, over, "signals")
	})
}

func checkSignals(*World) {
	nilDereferenceIsRecovered()
	tightLoopIsPreempted()
	for _, s := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, s)
		check(syscall.Kill(os.Getpid(), s))
		<-caught
		signal.Stop(caught)
	}
}

var nowhere *int

func nilDereferenceIsRecovered() {
	defer func() {
		_, isRuntimeError := recover().(runtime.Error)
		expect(isRuntimeError, "a nil dereference did not panic")
	}()
	*nowhere++
}

// A collection must stop every goroutine, and only a signal stops a loop with no call.
func tightLoopIsPreempted() {
	var started, stop atomic.Bool
	go func() {
		for !stop.Load() {
			started.Store(true)
		}
	}()
	for !started.Load() {
		runtime.Gosched()
	}
	runtime.GC()
	stop.Store(true)
}
