package engine_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// A task is one rank's phase, and the rank that did it.
type task struct{ rank, phase, by int }

// A script is a lent algorithm of two phases, in which each task needs all those of the
// phase before. It lists its tasks as they end, and can hold one up.
type script struct {
	done    []task
	held    task
	release chan bool // or nil, if none is held
}

// A part is one rank's copy of a script.
type part struct {
	schedule.Startable // what a lent call does not use
	*script
	by int
}

func (part) Collective() tuning.Collective { return tuning.LentOnly }
func (part) Lay(j *schedule.Job)           { j.Layout = schedule.Layout{Phases: 2} }

func (p part) Work(_ schedule.Runner, _ *schedule.Job, rank, phase int) {
	if p.release != nil && p.held == (task{rank, phase, p.by}) {
		<-p.release
	}
	p.done = append(p.done, task{rank, phase, p.by})
}

func (part) Needs(needs []int, j *schedule.Job, rank, phase int) []int {
	for other := range j.Size {
		if other != rank && phase > 0 {
			needs = append(needs, other)
		}
	}
	return needs
}

func (s *stage) startAll(play *script) (number uint64) {
	for rank, m := range s.members {
		number = m.Started
		m.Start(part{script: play, by: rank}, sized(dataOf(nil, nil), 0, schedule.Everyone), nil)
	}
	return number
}

// There are more calls than notices, so each meets what an attended call has left.
func TestOneRankDoesEveryTaskAloneAndInOrder(t *testing.T) {
	s := newStage(3, 3)
	for call := range 12 {
		play, alone := new(script), call%3
		number := s.startAll(play)
		if !s.members[alone].Advance(number, true) {
			t.Fatalf("rank %d could not finish call %d alone", alone, call)
		}
		for rank, m := range s.members {
			if m.Lends(number) != (rank != alone) || !m.Advance(number, true) {
				t.Fatalf("rank %d is wrong about call %d", rank, call)
			}
		}
		if len(play.done) != 6 {
			t.Fatalf("call %d: the tasks were %v", call, play.done)
		}
		for rank := range 3 {
			if !slices.Contains(play.done[:3], task{rank, 0, alone}) || !slices.Contains(play.done[3:], task{rank, 1, alone}) {
				t.Fatalf("call %d: the tasks were %v", call, play.done)
			}
		}
	}
}

func TestAWaiterSleepsOnAClaimedTaskUntilItEnds(t *testing.T) {
	inBubble(t, func() {
		s, play := newStage(2, 2), &script{held: task{1, 1, 1}, release: make(chan bool)}
		s.startAll(play)
		holder := s.wait(1, false)
		sleeper := s.wait(0, true)
		if sleeper() || len(play.done) != 3 {
			t.Errorf("with a task held, the others were %v", play.done)
		}
		close(play.release)
		if !sleeper() || !holder() || len(play.done) != 4 {
			t.Errorf("in the end the tasks were %v", play.done)
		}
	})
}

// Rank 0 gets stuck behind a task of rank 1's, and is then slow to look again.
func TestTasksAreLeftOnlyToARankThatAttends(t *testing.T) {
	for _, attending := range []bool{false, true} {
		inBubble(t, func() {
			s, play := newStage(2, 2), &script{held: task{1, 0, 1}, release: make(chan bool)}
			s.startAll(play)
			peer := s.wait(1, false)
			if s.members[0].Advance(0, attending) {
				t.Error("it did not wait for the held task")
			}
			close(play.release)
			if peer() == attending || slices.Contains(play.done, task{0, 1, 1}) == attending {
				t.Errorf("attending %v: the tasks were %v", attending, play.done)
			}
			if !s.members[0].Advance(0, attending) || !peer() {
				t.Errorf("attending %v: it did not end, after %v", attending, play.done)
			}
		})
	}
}

func TestADrainOutlastsATaskAndNoOtherBegins(t *testing.T) {
	inBubble(t, func() {
		s, play := newStage(2, 2), &script{held: task{1, 0, 1}, release: make(chan bool)}
		s.startAll(play)
		var p any
		background(func() {
			p = panicOf(func() { s.members[1].Advance(0, true) })
			s.members[1].Guard.Drop()
		})
		s.signal.Raise()
		drained := background(s.members[0].Guard.Drain)
		if drained() {
			t.Error("the drain ended during a task")
		}
		close(play.release)
		if !drained() || p != (abort.Unwinding{}) || len(play.done) != 1 {
			t.Errorf("the rank ended with %v, after %v", p, play.done)
		}
	})
}
