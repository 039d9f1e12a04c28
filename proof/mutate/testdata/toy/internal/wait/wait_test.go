package wait

import (
	"testing"
	"time"
)

func TestWake(*testing.T) {
	var w Waiter
	w.Wake()
	for !w.awake.Load() {
		time.Sleep(time.Millisecond)
	}
}
