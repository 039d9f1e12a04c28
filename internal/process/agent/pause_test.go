package agent

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/wait"
)

// These tests play the agent's looks on a made-up clock, with these costs.
const (
	timerSlack = 50 * time.Microsecond // by which a sleep is too long
	wakeUp     = 50 * time.Microsecond // until a thread that has been woken runs
	lookCost   = 40 * time.Microsecond // of CPU, with the sleep
	usualSpin  = 500 * time.Microsecond
)

// playWait returns when a process of so many ranks, which all wait from time 0, goes on after a
// frame that comes late, and how much CPU it has used.
func playWait(ranks int, late time.Duration) (resumed, cpu time.Duration) {
	lookout := wait.Lookout{Ranks: ranks}
	share, longest := lookout.Limit(usualSpin, false), lookout.Limit(usualSpin, true)
	cpu = time.Duration(ranks-1)*min(late, share) + min(late, longest)
	switch {
	case late <= share, late <= longest && ranks == 1:
		return late, cpu
	case late <= longest:
		return late + wakeUp, cpu
	}
	now := longest + wakeUp
	p := newPace(0).next(now, sight{running: true, rung: true, waited: longest})
	for s := (sight{running: true, rung: true, awaited: true}); now < late; s.rung = false {
		p = p.next(now, s)
		now, cpu = now+p.pause+timerSlack+wakeUp, cpu+lookCost
	}
	return now + wakeUp, cpu
}

func TestALateRankAddsAHundredthOfItsLateness(t *testing.T) {
	for ranks := 1; ranks <= 3; ranks++ {
		for late := time.Millisecond; late <= 100*time.Millisecond; late += 37 * time.Microsecond {
			if resumed, _ := playWait(ranks, late); resumed-late > max(late/100, 30*time.Microsecond) {
				t.Fatalf("%d ranks go on %v after one that is %v late", ranks, resumed-late, late)
			}
		}
	}
}

func TestAWaitOfASecondUsesATenthOfACore(t *testing.T) {
	for _, ranks := range []int{1, 2, 7, 31, 64} {
		for _, late := range []time.Duration{time.Second, 3 * time.Second, time.Minute} {
			if _, cpu := playWait(ranks, late); cpu > late/10 {
				t.Errorf("%d ranks use %v of CPU in %v", ranks, cpu, late)
			}
		}
	}
}

// playLooks returns the pace after the agent has seen the same from now until end, and the number of its looks.
func playLooks(p pace, now, end time.Duration, s sight) (_ pace, looks int) {
	for ; now < end; now += p.pause + timerSlack + wakeUp {
		p, looks = p.next(now, s), looks+1
	}
	return p, looks
}

var (
	pingPong  = sight{running: true, attended: true, started: true, pending: true}
	computing = sight{running: true, pending: true}
)

func TestAPendingCallIsPolledForWithinItsBound(t *testing.T) {
	first := pingPong
	first.rung = true
	p := newPace(0).next(time.Second, first)
	for now := time.Second; now < 3*time.Second; now += p.pause {
		if gap := p.pause + timerSlack + wakeUp; gap > 300*time.Microsecond {
			t.Fatalf("the looks are %v apart at %v", gap, now)
		}
		p = p.next(now, computing)
	}
}

func TestAPingPongOfStartedCallsTakesFewLooksAndNoRings(t *testing.T) {
	p, looks := playLooks(newPace(0), 0, time.Second, pingPong)
	if looks > 600 {
		t.Errorf("%d looks in a second", looks)
	}
	if !p.next(p.started+pendingPause, sight{running: true, attended: true}).alert {
		t.Error("a look between two messages asks for a ring")
	}
}

func TestOneLongPollIsNotTakenForComputing(t *testing.T) {
	p, _ := playLooks(newPace(0), 0, time.Second, pingPong)
	now := p.attended + pendingPause
	p = p.next(now, computing)
	if p = p.next(now+p.pause, pingPong); p.pause != longestPromptPause {
		t.Errorf("the pause is %v", p.pause)
	}
}

func TestRanksThatTurnFromAPingPongToComputingAreSoonHelpedAgain(t *testing.T) {
	p, _ := playLooks(newPace(0), 0, time.Second, pingPong)
	// Each step starts a call, computes for a millisecond, and waits. So a long pause always has a poll in it.
	for look := range 10 {
		s := computing
		s.attended = p.pause >= time.Millisecond || look%5 == 4
		s.started = s.attended
		p = p.next(p.alerted+p.pause+timerSlack+wakeUp, s)
		if look >= 2 && p.pause > pendingPause {
			t.Fatalf("look %d is followed by a pause of %v", look, p.pause)
		}
	}
}

func TestAnAgentWithNoProcessorOfItsOwnDoesNotNapOnARanks(t *testing.T) {
	s := computing
	s.cramped = true
	if p := newPace(0).next(time.Second, s); p.pause < wait.TimerPause {
		t.Errorf("the pause is %v", p.pause)
	}
}
