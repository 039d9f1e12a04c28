package pin

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAMaskGrowsUntilTheKernelTakesIt(t *testing.T) {
	// No room at all is refused just as 1,024 bits are by a kernel that needs more.
	mask, err := readMask(callingThread, unix.CPUSetDynamic{})
	if err != nil || !slices.Equal(listOf(mask), Allowed()) {
		t.Errorf("got CPUs %v and %v", listOf(mask), err)
	}
}

func TestMasksHoldAnyCPU(t *testing.T) {
	cpus := []int{0, 63, 64, 1023, 1024, 8191}
	if got := listOf(maskOf(cpus)); !slices.Equal(got, cpus) {
		t.Errorf("got %v", got)
	}
}

func locked(t *testing.T) (thread *Thread, all []int) {
	if len(Allowed()) < 2 {
		t.Skip("needs two CPUs")
	}
	thread, all = new(Thread), Allowed()
	thread.Lock(true)
	t.Cleanup(func() {
		thread.Unpin()
		_ = confine(all...)
		thread.Lock(false)
	})
	return thread, all
}

func wantCPUs(t *testing.T, err error, want ...int) {
	t.Helper()
	if got := cpusOf(callingThread); err != nil || !slices.Equal(got, want) {
		t.Fatalf("the thread is on CPUs %v, want %v: %v", got, want, err)
	}
}

func TestPinsNestAndAreUndoneInTurn(t *testing.T) {
	outer, all := locked(t)
	var inner Thread
	wantCPUs(t, outer.Pin(all[0]), all[0])
	wantCPUs(t, inner.Pin(all[1]), all[1])
	outer.Unpin() // which must wait for the inner one
	if outer.Disturbed() || !slices.Equal(Allowed(), all) {
		t.Errorf("inside two pins, CPUs %v are allowed", Allowed())
	}
	wantCPUs(t, outer.Pin(all[0]), all[1])
	inner.Unpin()
	wantCPUs(t, nil, all[0])
	outer.Unpin()
	wantCPUs(t, nil, all...)
}

func TestSomeoneElsesMaskIsNeitherLeftNorUndone(t *testing.T) {
	thread, all := locked(t)
	wantCPUs(t, thread.Pin(all[0]), all[0])
	wantCPUs(t, confine(all[1]), all[1])
	if !thread.Disturbed() || thread.Pin(all[0]) == nil || thread.CPU() != None {
		t.Error("the thread was pinned outside its mask")
	}
	wantCPUs(t, nil, all[1])
}
