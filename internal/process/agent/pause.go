package agent

import (
	"time"

	"github.com/lockstep/lockstep/internal/wait"
)

// This file chooses how long the agent pauses between two looks, in each of which it polls.
// An MPI has no way to sleep until a message comes. A look takes a CPU from a rank for up to 0.1 ms.

// A sight is what the agent sees in one look.
type sight struct {
	running  bool // a run is under way, or has been since the last look
	heard    bool // a frame has come that nobody else was polling for
	rung     bool // the bell has ended the pause
	moving   bool // a frame is under way, which may go only as fast as the polls come
	awaited  bool // somebody is asleep until a frame comes
	attended bool // a rank has polled since the last look
	relieved bool // a rank is the lookout, and will ring when it stops polling
	started  bool // a rank has started a call since the last look
	pending  bool // a rank that is not asleep has a call pending
	// cramped says that the ranks have all of Go's processors, so that the agent can only take turns with them.
	cramped bool
	// waited is for how long the lookout had spun, if it has just given up.
	waited time.Duration
}

// A pace is what the agent keeps of its earlier looks.
type pace struct {
	// These are times on [wait.Now]'s clock: of the last look that has seen running, started, attended or
	// waited, and of the last at which the agent was alert.
	ran, started, attended, tookOver, alerted time.Duration
	// heard is the time of the last frame, or of the start of a wait for one.
	heard time.Duration
	// alert says that the next look comes soon, for the sake of pending calls.
	alert bool
	// prompt counts the looks at which ranks had started calls, and had never stopped polling for them.
	prompt int
	pause  time.Duration
}

const (
	// While somebody waits, a pause is a share of the wait so far, which bounds the share that it adds.
	waitShare, longestWaitPause = 200, 5 * time.Millisecond
	// A sleep takes some 50 µs longer than it should. So early in a wait a pause is a larger
	// share, up to that length, and one that would be very short only offers the CPU.
	earlyShare, longestEarlyPause, shortestPause = 8, 50 * time.Microsecond, 20 * time.Microsecond
	// A lookout that has given up rings again within timeToSleep, as it falls asleep. That is no new wait.
	timeToSleep = time.Millisecond
	// For this long after a frame, one that is under way is polled for with no pause.
	longestMove = 16 * time.Millisecond

	// pendingPause leaves room within 0.3 ms for the sleep's lateness.
	pendingPause = 180 * time.Microsecond
	// Ranks that wait for their calls at once need no help, so the pause grows at every second look that finds so.
	promptLooks, longestPromptPause = 2, 4 * time.Millisecond
	// One poll may take this long, if it sends or copies long data. A rank that is away for longer is computing.
	longestPoll = 500 * time.Microsecond
	// Ranks that go on polling are taken to start another call within this time.
	promptGap = 2 * time.Millisecond

	// runPause bounds how late ranks that compute hear of a failure in another process.
	runPause = 32 * time.Millisecond
	// Long after a run, the agent need only answer pings.
	idleShare, idlePause = 4, 2 * pingInterval
)

func newPace(now time.Duration) pace {
	return pace{ran: now, started: now, attended: now, tookOver: now - timeToSleep, alerted: now, heard: now}
}

// next returns the pace after a look at the time now.
func (p pace) next(now time.Duration, s sight) pace {
	if s.running {
		p.ran = now
	}
	switch {
	case s.heard:
		p.heard = now
	case s.waited > 0:
		p.heard, p.tookOver = now-s.waited, now
	case s.rung && s.awaited && now-p.tookOver > timeToSleep:
		p.heard = now
	}
	if s.started {
		p.started = now
	}
	if s.attended {
		p.attended = now
	}
	wasAlert, polling := p.alert, now-p.attended < longestPoll
	p.alert = s.started || s.pending || wasAlert && polling && now-p.started < promptGap
	if p.alert {
		p.alerted = now
	}
	if !p.alert || !polling {
		p.prompt = 0
	} else if s.started && wasAlert {
		p.prompt++
	}
	p.pause = p.choosePause(now, s)
	return p
}

func (p pace) choosePause(now time.Duration, s sight) time.Duration {
	quiet, calm := now-p.heard, now-max(p.heard, p.alerted)
	pause := min(max(calm, pendingPause), runPause) // a frame is often followed by others
	pause = max(pause, min(min(calm, now-p.ran)/idleShare, idlePause))
	if p.alert && s.attended && p.pause <= pendingPause { // every other pause is short, and so shows whether the ranks still poll
		pause = min(pendingPause*time.Duration(1+p.prompt/promptLooks), longestPromptPause)
	}
	switch needed := s.awaited || s.moving && !s.attended; {
	case s.relieved:
		return runPause
	case !needed && s.cramped:
		return max(pause, wait.TimerPause)
	case !needed:
		return pause
	case s.moving && quiet < longestMove, quiet/earlyShare < shortestPause:
		return 0
	}
	waitPause := min(max(quiet/waitShare, min(quiet/earlyShare, longestEarlyPause)), longestWaitPause)
	if p.alert {
		return min(pause, waitPause)
	}
	return waitPause
}
