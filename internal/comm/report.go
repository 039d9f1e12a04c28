package comm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team"
)

// This file words the failures that involve several ranks.

// finalState says how a stopped rank ended. It is nil if the rank returned.
func (w *work) finalState(id int) *diagnose.RankState { return w.ranks[id].ending() }

func (r *Rank) ending() *diagnose.RankState { return cmp.Or(r.finalState, r.noReturn) }

// stateAfter is that of a rank that has ended outside any call, by this panic or, if p is nil, by Goexit.
func stateAfter(p any) *diagnose.RankState {
	if p == nil {
		return &diagnose.RankState{Text: "called runtime.Goexit"}
	}
	return &diagnose.RankState{Text: "panicked"}
}

// Report says what every rank was doing.
func (w *work) Report() string {
	return diagnose.Report(words.Ranks, w.ranks[0].world.ids, w.finalState, true)
}

// Search looks for a deadlock.
func (w *work) Search() *team.Failure {
	stuck := diagnose.Search(w.life.Ranks(), w.place.First, func(id int) diagnose.Wait { return w.ranks[id].wait() })
	if len(stuck) == 0 {
		return nil
	}
	return &team.Failure{
		Cause: words.Errorf(ErrDeadlock, "%s can never go on", words.Plural(len(stuck), "rank")),
		Report: func() string {
			return diagnose.Report(words.Ranks, diagnose.WithAwaited(len(w.ranks), stuck, w.finalState), w.finalState, true)
		},
	}
}

// Unbalanced describes the messages that a finished run has left.
func (w *work) Unbalanced() *team.Failure {
	lines := (*Team)(w).Unreceived()
	return &team.Failure{
		Cause:  words.Errorf(ErrUnfinished, "%s left", words.Plural(len(lines), "message")),
		Report: func() string { return diagnose.Indent(lines) },
	}
}

// Unreceived describes the messages that wait for ranks which have all returned.
func (t *Team) Unreceived() (lines []string) {
	for _, r := range t.ranks {
		for _, letter := range r.box.Unreceived() {
			lines = append(lines, fmt.Sprintf("rank %d never received %s", r.number, describeLetter(letter)))
		}
	}
	return lines
}

// comparing returns the communicator on which the rank last compared its call with its peers'.
func (r *Rank) comparing() *Comm {
	if r.Call.Kind.Collective() {
		return r.Call.comm
	}
	return r.advancing
}

// mismatch describes ranks that disagree on something in the call that r has been comparing.
func (r *Rank) mismatch(what string) *team.Failure {
	c := r.comparing()
	doing := inBlockingCall(c.began)
	if k := r.Call.Kind; k.Started() || !k.Collective() {
		doing = inStartedCall(c.engine.Examining)
	}
	if what == orderOfCalls {
		doing = withStartedCount(doing)
	}
	return &team.Failure{
		Cause: errDisagreement(what),
		Report: func() string {
			return diagnose.Report(words.Ranks, c.ids, func(id int) *diagnose.RankState { return doing(c.comms[c.members().Rank(id)]) }, false)
		},
	}
}

// inBlockingCall says what each rank was doing, of the call that began after so many rendezvous.
func inBlockingCall(began uint64) func(*Comm) *diagnose.RankState {
	return func(member *Comm) *diagnose.RankState {
		r := member.self
		if r.finalState != nil && r.Call.comm == member && r.Call.Kind.Collective() && member.began < began {
			return &diagnose.RankState{Text: "had not arrived"} // it was cut short in the call before
		}
		return r.ending()
	}
}

// withStartedCount adds how many collectives each rank had started, without which
// the ranks in one blocking call would all read the same.
func withStartedCount(doing func(*Comm) *diagnose.RankState) func(*Comm) *diagnose.RankState {
	return func(member *Comm) *diagnose.RankState {
		last := doing(member)
		if last == nil || member.self.Call.comm != member || !member.self.Call.Kind.Collective() {
			return last
		}
		_, started := member.engine.Arrivals()
		return &diagnose.RankState{Text: last.Text, Stack: last.Stack, Suffix: fmt.Sprintf(", with %d started so far", started)}
	}
}

// inStartedCall says what each rank had started under this number, and where it was by then.
func inStartedCall(number uint64) func(*Comm) *diagnose.RankState {
	return func(member *Comm) *diagnose.RankState {
		r := member.self
		i := slices.IndexFunc(r.pendingStarted(), func(s *startedCall) bool { return s.comm == member && s.exchange == nil && s.number == number })
		if i < 0 {
			return &diagnose.RankState{Text: "had not started it"}
		}
		text := r.started[i].describe(peerName) + r.observer.startedAt(r.started[i].site)
		if r.finalState == nil {
			return &diagnose.RankState{Text: text}
		}
		return &diagnose.RankState{Text: text + ", pending at " + r.finalState.Site, Stack: r.finalState.Stack}
	}
}

// orderOfCalls is what ranks disagree on if they make the same blocking call, having
// started unequal numbers of collectives.
const orderOfCalls = "order of their started and blocking calls"

// disagreement names the first thing in which two signatures differ.
func disagreement(a, b meet.Signature, sameType bool) string {
	differs := func(lo, hi int) bool { return (a.Code^b.Code)<<(64-hi)>>(64-hi)>>lo != 0 }
	switch k := kindOf(a.Code); {
	case a == b && sameType:
		return orderOfCalls
	case differs(meet.CallShift, meet.RootShift):
		return "call"
	case !sameType:
		return "element type"
	case differs(meet.OpShift, 64):
		return "operator"
	case differs(meet.RootShift, meet.OpShift):
		return "root"
	case k.HasHalo() || k.HasFile():
		return "width" // the greatest of which rides in the length's place
	default:
		return "length" + k.VaryingHint()
	}
}

// Disagree fails the run because two ranks' calls differ, which a frame between processes has shown.
func (t *Team) Disagree(ours, theirs meet.Signature, sameType bool) {
	what := disagreement(ours, theirs, sameType)
	if what == "element type" { // the report may show one name for both
		what += ", by its name or its layout"
	}
	t.Mismatch(what)
}

// Mismatch fails the run because two ranks' calls differ in something that a signature has no room for.
func (t *Team) Mismatch(what string) { t.life.Fail(&team.Failure{Cause: errDisagreement(what)}) }

func errDisagreement(what string) error {
	return words.Errorf(ErrMismatch, "ranks disagree on the %s", what)
}
