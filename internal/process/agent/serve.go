package agent

import (
	"runtime"
	"time"

	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/process/remote"
)

// An MPI has no way to sleep until a message comes, so the agent polls. It pauses for a
// share of the time since anything happened, which bounds the share of a wait that it adds.
const (
	pauseShare = 8
	// Below shortestPause a pause only offers the CPU, since a sleep would take longer.
	shortestPause = 20 * time.Microsecond
	// From timerPause on, Go's timers are exact enough, and the bell ends the pause.
	timerPause = time.Millisecond
	// While someone waits for a frame, the pause grows to longestPause.
	longestPause = 2 * time.Millisecond
	// While nobody waits for a frame, the pause grows to idlePause. Each poll takes a CPU from a rank for up to 0.1 ms.
	idlePause = 32 * time.Millisecond
)

// serve polls and calls turn, until that says it is over. awaited says whether anyone is
// waiting for what a poll may bring.
func (a *Agent) serve(turn func() (active, over bool), awaited func() bool) {
	timer := time.NewTimer(longestPause)
	defer timer.Stop()
	last := time.Now()
	for {
		busy := a.poll()
		active, over := turn()
		if over {
			return
		}
		pause, attended := time.Since(last)/pauseShare, a.node.RanksPoll()
		switch {
		case active, busy && !attended:
			last = time.Now()
			continue
		case !awaited() && attended:
			pause = idlePause
		case a.node.Moving.Load() && pause < longestPause:
			runtime.Gosched()
			pin.Offer()
			pause = 0
		case !awaited() && !a.node.Moving.Load():
			pause = min(max(pause, timerPause), idlePause)
		case pause > longestPause:
			pause = longestPause
		case pause < timerPause:
			runtime.Gosched() // a rank that it has woken may need this processor
			pin.Offer()
			if pause >= shortestPause {
				sleep(pause)
			}
			pause = 0
		}
		if a.rings(timer, pause) {
			last = time.Now()
		}
	}
}

// rings reports whether the node's bell rings within a pause.
func (a *Agent) rings(timer *time.Timer, pause time.Duration) bool {
	if pause == 0 && len(a.node.Bell) == 0 {
		return false
	}
	timer.Reset(pause)
	select {
	case <-a.node.Bell:
		return true
	case <-timer.C:
		return false
	}
}

func (a *Agent) flushed() (flushed bool) {
	a.node.Look(func(s remote.State) { flushed = s.Flushed })
	return flushed
}
