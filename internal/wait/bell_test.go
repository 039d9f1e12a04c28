package wait

import (
	"testing"
	"time"
)

func TestARingEndsOnePauseOfAnyLength(t *testing.T) {
	b := NewBell()
	for _, d := range []time.Duration{0, TimerPause / 2, time.Hour} {
		b.Ring()
		b.Ring()
		if !b.Pause(d) || b.Pause(min(d, TimerPause)) {
			t.Errorf("two rings did not end just one pause of %v", d)
		}
	}
	time.AfterFunc(time.Millisecond, b.Ring)
	if !b.Pause(time.Hour) {
		t.Error("a pause has missed a ring")
	}
}

func TestAWakeEndsANapOfABell(t *testing.T) {
	b := NewBell()
	time.AfterFunc(10*time.Millisecond, b.Ring)
	start := time.Now()
	for rung := false; !rung; { // a signal may end a nap
		rung = b.nap(20 * time.Second)
	}
	if time.Since(start) > 10*time.Second {
		t.Error("a nap has missed a ring")
	}
}
