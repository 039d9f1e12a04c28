package agent

import (
	"time"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/ranks"
)

// This file decides how a run ends.
//
// The first failure that the coordinator hears of is the cause, and it tells every process to stop.
// Each sends its outcome once its ranks have stopped, and when all have, the coordinator sends the verdict.
//
// # Deadlock
//
// While its own process is at rest, the coordinator sweeps: it asks every process whether that is
// at rest, and how many frames it has sent and received. Only a frame can rouse a process at
// rest. So if two sweeps in a row find all at rest, with the same counts, and as many received
// as sent, then between them all were at rest with no frame under way, and will stay so.
//
// proof/sweep.pml is the model.

// A status is a process's answer in a sweep, or the sum of all.
type status struct {
	remote.Traffic
	AtRest     bool
	Sleepers   int
	Unreceived []string
}

// An outcome is how a run went in one process, whose ranks have all stopped.
type outcome struct {
	failure  error // as it is in its own process; it travels as Cause
	Cause    *cause
	Ranks    []rankSummary
	Balance  int // messages sent, less those received; over all processes it is 0 unless some are left
	Profiles []comm.Timing
	remote.Traffic

	// A run with no ranks sets at most one of the next three fields.
	Host    string // to join the job
	Hello   *hello // to make a team
	Closing bool   // to close the team or the job

	// Last says that the process knows that all are closing. It sends no ping in this run, so Traffic is complete.
	Last bool
	// testsLinks delays the outcome until every process has answered a ping.
	testsLinks bool
}

// isPlain reports whether the coordinator needs only the Balance. It reads the Traffic only of those that are closing.
func (o *outcome) isPlain() bool {
	return o.Cause == nil && o.Ranks == nil && o.Profiles == nil && o.Host == "" && o.Hello == nil && !o.Closing
}

// A verdict is the coordinator's decision on how a run has ended.
type verdict struct {
	Cause      *cause
	Report     string
	Profiles   []comm.Timing
	Hosts      []string   // by process, if they are joining the job
	Assignment assignment // the answer to a hello
	// AllClosing and AllLast sum up the outcomes. Closed says that all are Last, and that every frame has arrived.
	// Processes of different versions can agree on nothing else, and so are closed at once.
	AllClosing, AllLast, Closed bool
}

// A coordinator is the agent of process 0 as it decides how one run ends.
type coordinator struct {
	*Agent
	cause       *cause
	origin      int        // the process that the cause came from, or wholeTeam
	unreceived  []string   // the messages that were left, if they are the cause
	outcomes    []*outcome // by process
	outcomesDue int        // how many outcomes have yet to come
	balance     int        // the sum of the outcomes' Balance

	statusesDue   int     // processes that have yet to answer in this sweep
	sum           status  // of this sweep
	before        *status // the sum of the previous sweep, if that found all at rest and no frame under way
	nextSweep     time.Time
	concluded     bool
	mixedVersions bool // some process speaks another version
}

// wholeTeam is the origin of a cause that the coordinator has found by a sweep.
const wholeTeam = -1

func newCoordinator(a *Agent) *coordinator {
	return &coordinator{Agent: a, outcomes: make([]*outcome, a.processes), outcomesDue: a.processes, nextSweep: time.Now().Add(a.Patience)}
}

func (c *coordinator) handle(m control) {
	switch {
	case m.foreignVersion != nil && c.outcomes[m.from] == nil:
		c.mixedVersions = true
		c.handle(control{from: m.from, Outcome: &outcome{Cause: c.otherVersion(m)}})
	case m.Overdue != nil:
		c.decide(m.Overdue, m.from)
	case m.Failed != nil:
		c.decide(m.Failed, m.from)
	case m.Status != nil:
		c.count(m.Status)
	case m.Outcome != nil:
		c.outcomes[m.from] = m.Outcome
		c.outcomesDue--
		c.balance += m.Outcome.Balance
		c.decide(m.Outcome.Cause, m.from)
		if m.Outcome.Cause != nil && c.origin == m.from { // the final cause may say more than the early one
			c.cause = m.Outcome.Cause
		}
	}
}

// decide makes a failure, if there is one, the cause, unless the run has one.
func (c *coordinator) decide(failure *cause, origin int) {
	if failure != nil && c.cause == nil && !c.concluded {
		c.cause, c.origin = failure, origin
		if c.roster.hosts != nil { // While they are joining, a process of another version takes any message for the verdict.
			c.sendAll(control{Stop: failure}) // step: sweep.stop
		}
	}
}

// act sends the verdict or begins a sweep, if it is time. own gives this process's status.
func (c *coordinator) act(own func() status) {
	switch {
	case c.concluded || c.statusesDue > 0:
	case c.outcomesDue == 0 && (c.cause != nil || c.balance == 0): // step: sweep.leftovers
		c.conclude("")
	case c.cause == nil && (c.outcomesDue == 0 || time.Now().After(c.nextSweep)):
		c.nextSweep = time.Now().Add(c.Patience + time.Duration(c.processes)*100*time.Microsecond)
		if own().AtRest {
			c.statusesDue, c.sum = c.processes, status{AtRest: true}
			c.sendAll(control{Probe: true}) // step: sweep.probe
		}
	}
}

func (c *coordinator) count(s *status) {
	sum := &c.sum
	sum.Sent, sum.Received, sum.Sleepers = sum.Sent+s.Sent, sum.Received+s.Received, sum.Sleepers+s.Sleepers
	sum.AtRest, sum.Unreceived = sum.AtRest && s.AtRest, append(sum.Unreceived, s.Unreceived...)
	c.statusesDue--
	switch {
	case c.statusesDue > 0:
	case !sum.AtRest || sum.Sent != sum.Received: // step: sweep.frames
		c.before = nil
	case c.before == nil || c.before.Traffic != sum.Traffic: // step: sweep.again
		c.before, c.nextSweep = new(*sum), time.Time{}
	case sum.Sleepers > 0:
		c.decide(causeOf(words.Errorf(ranks.ErrDeadlock, "%s can never go on", words.Plural(sum.Sleepers, "rank"))), wholeTeam)
	case c.balance != 0 && c.cause == nil: // a process that has returned is at rest only after its outcome
		c.unreceived = sum.Unreceived
		c.decide(causeOf(words.Errorf(ranks.ErrUnfinished, "%s left", words.Plural(len(c.unreceived), "message"))), wholeTeam)
	}
}

// conclude sends the verdict. If some processes have not begun the run, remark says so.
func (c *coordinator) conclude(remark string) {
	c.concluded = true
	v := verdict{Cause: c.cause, AllClosing: true, AllLast: true}
	var traffic remote.Traffic
	hosts, hellos := make([]string, c.processes), make([]*hello, c.processes)
	var profiles []comm.Timing // of all ranks, if any process has sent some
	for process, o := range c.outcomes {
		if o == nil {
			o = &outcome{Cause: c.cause}
			c.outcomes[process] = o
		}
		v.AllClosing, v.AllLast = v.AllClosing && o.Closing, v.AllLast && o.Last
		traffic.Sent, traffic.Received = traffic.Sent+o.Sent, traffic.Received+o.Received
		if o.Profiles != nil {
			profiles = append(profiles, make([]comm.Timing, c.roster.starts[c.processes]-len(profiles))...)
			copy(profiles[c.roster.starts[process]:], o.Profiles)
		}
		hosts[process], hellos[process] = o.Host, o.Hello
	}
	v.Closed = v.AllLast && traffic.Sent == traffic.Received || c.mixedVersions // step: close.balanced
	var assignments []assignment
	switch {
	case c.unreceived != nil:
		v.Report = diagnose.Indent(c.unreceived)
	case c.mixedVersions: // a process of another version takes only a short frame
	case c.cause != nil:
		v.Report = c.roster.report(c.origin, remark, c.outcomes)
	case c.roster.hosts == nil:
		v.Hosts = hosts
	case hellos[coordinatorProcess] != nil:
		assignments, v.Cause = assignRanks(hellos)
	}
	for process, o := range c.outcomes {
		own := v
		if o.Profiles != nil {
			own.Profiles = profiles
		}
		if assignments != nil {
			own.Assignment = assignments[process]
		}
		c.send(process, control{Verdict: &own})
	}
}
