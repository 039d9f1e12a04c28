package wait

import (
	"sync"
	"testing"
	"time"
)

func TestLockExcludesWhetherOrNotItSpins(t *testing.T) {
	for _, spin := range []time.Duration{0, time.Millisecond} {
		var mu sync.Mutex
		var holders sync.WaitGroup
		count := 0
		for range 3 {
			holders.Go(func() {
				w := &Waiter{Policy: Policy{Spin: spin}}
				for range 5 {
					w.Lock(&mu)
					seen := count
					time.Sleep(time.Millisecond) // longer than any spin
					count = seen + 1
					mu.Unlock()
				}
			})
		}
		if holders.Wait(); count != 15 {
			t.Errorf("with a spin of %v, %d of 15 turns were counted", spin, count)
		}
	}
}
