package frames

import (
	"runtime"
	"slices"
	"testing"
)

// both returns the stack above its outermost call, by each way of reading it.
//
//go:noinline
func both(calls int) (got, want []uintptr) {
	if calls > 1 {
		return both(calls - 1)
	}
	for depth := 0; ReturnAddress(depth) != 0; depth++ {
		got = append(got, ReturnAddress(depth))
	}
	want = make([]uintptr, 4096)
	return got, want[:runtime.Callers(2, want)]
}

func TestTheAddressesAreTheRuntimesWhereNothingIsInlined(t *testing.T) {
	for _, calls := range []int{1, 2, 300} { // the last moves the stack
		got, want := both(calls)
		if len(got) < calls+2 || !slices.Equal(got[:calls+1], want[:calls+1]) || got[len(got)-1] != want[len(want)-1] {
			t.Errorf("under %d calls, got %x, want %x", calls, got, want)
		}
	}
}
