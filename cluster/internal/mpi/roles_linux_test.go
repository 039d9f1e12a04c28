package mpi

import (
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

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
