package wait

import (
	"os/exec"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/pin"
)

func TestAWakeEndsANap(t *testing.T) {
	w, done := newWaiter(Policy{}), make(chan bool)
	w.state.Store(napping)
	go func() {
		defer close(done)
		for w.state.Load() == napping {
			napWhile(&w.state, napping, time.Hour)
		}
	}()
	time.Sleep(5 * time.Millisecond)
	w.Wake()
	<-done
}

func TestABusyProcessOnTheCPUIsNoticed(t *testing.T) {
	cpu := pin.Allowed()[0]
	busy := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
	busy.SysProcAttr = &unix.SysProcAttr{Pdeathsig: unix.SIGKILL} // in case this process crashes
	if err := busy.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = busy.Wait() })
	mask := unix.NewCPUSet(cpu + 1)
	mask.Set(cpu)
	var thread pin.Thread
	thread.Lock(true)
	defer thread.Lock(false)
	if unix.SchedSetaffinityDynamic(busy.Process.Pid, mask) != nil || thread.Pin(cpu) != nil {
		t.Skip("cannot pin to CPU " + strconv.Itoa(cpu))
	}
	w := newWaiter(Policy{Spin: time.Millisecond, Locked: true})
	for deadline := time.Now().Add(time.Minute); !w.Company.Present(Now()); {
		w.Linger(func() bool { return false })
		if time.Now().After(deadline) {
			t.Fatal("it went unnoticed")
		}
	}
}
