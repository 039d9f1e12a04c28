package wait

import (
	"sync/atomic"
	"testing"
	"time"
)

// waitersOf returns those of a process whose ranks all wait for another.
func waitersOf(l *Lookout, spin time.Duration, moving *atomic.Bool) []Waiter {
	waiters := make([]Waiter, l.Ranks)
	for i := range waiters {
		w := &waiters[i]
		w.Spin, w.Lookout, w.Moving, w.Crossed = spin, l, moving, true
	}
	return waiters
}

// spinTogether plays the spins on a made-up clock, for at most a second. It returns their sum, and the longest.
func spinTogether(waiters []Waiter) (sum, longest time.Duration) {
	const tick = 10 * time.Microsecond
	stopped := make([]bool, len(waiters))
	for spun := tick; spun <= time.Second; spun += tick {
		for i := range waiters {
			if w := &waiters[i]; !stopped[i] {
				stopped[i] = spun > w.Spin && !w.spinsOn(spun)
				sum, longest = sum+tick, spun
			}
		}
	}
	return sum.Round(time.Millisecond), longest.Round(time.Millisecond)
}

func TestOneRankOfAProcessSpinsLong(t *testing.T) {
	const ms = time.Millisecond
	for name, test := range map[string]struct {
		ranks                   int
		spin                    time.Duration
		coreless, local, moving bool
		framesPerLook           uint64
		sum, longest            time.Duration
	}{
		"one rank":           {ranks: 1, spin: usualSpin, sum: 32 * ms, longest: 32 * ms},
		"two":                {ranks: 2, spin: usualSpin, sum: 40 * ms, longest: 32 * ms},
		"many":               {ranks: 61, spin: usualSpin, sum: 63 * ms, longest: 32 * ms},
		"a short Spin":       {ranks: 2, spin: usualSpin / 8, sum: 5 * ms, longest: 4 * ms},
		"a long Spin":        {ranks: 2, spin: 50 * ms, sum: 100 * ms, longest: 50 * ms},
		"no cores":           {ranks: 2, spin: ms, coreless: true, sum: 2 * ms, longest: ms},
		"a wait for a rank":  {ranks: 2, spin: ms, local: true, sum: 2 * ms, longest: ms},
		"a rank, and data":   {ranks: 2, spin: ms, local: true, moving: true, sum: 2 * ms, longest: ms},
		"data that is stuck": {ranks: 2, spin: usualSpin, moving: true, sum: 40 * ms, longest: 32 * ms},
		"data that moves":    {ranks: 3, spin: usualSpin, moving: true, framesPerLook: 1, sum: 3 * time.Second, longest: time.Second},
	} {
		var moving atomic.Bool
		var frames uint64
		moving.Store(test.moving)
		l := &Lookout{Ranks: test.ranks, Coreless: test.coreless, Frames: func() uint64 { frames += test.framesPerLook; return frames }}
		waiters := waitersOf(l, test.spin, &moving)
		for i := range waiters {
			waiters[i].Crossed = !test.local
		}
		if sum, longest := spinTogether(waiters); sum != test.sum || longest != test.longest {
			t.Errorf("%s: the ranks spin for %v in all, and one for %v", name, sum, longest)
		}
	}
}

func TestTheLookoutSaysWhenItLeaves(t *testing.T) {
	for name, end := range map[string]func() bool{
		"its wait ends": func() bool { return true },
		"it gives up":   func() bool { return false },
		"its run fails": func() bool { panic("failed") },
	} {
		var left []time.Duration
		l := &Lookout{Ranks: 1, Left: func(waited time.Duration) { left = append(left, waited) }}
		w := &waitersOf(l, usualSpin, new(atomic.Bool))[0]
		w.Company = new(Company)
		w.Company.Decree(false)
		done := false
		func() {
			defer func() { _ = recover() }()
			done = w.Linger(func() bool { return l.Taken() && end() })
		}()
		if l.Taken() || len(left) != 1 || (left[0] == 0) != done {
			t.Errorf("%s: taken is %v, done %v, and it has left after %v", name, l.Taken(), done, left)
		}
	}
}
