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
// The first failure that the chair hears of is the cause, and it tells every process to stop.
// Each sends its account once its ranks have stopped, and when all have, the chair sends the verdict.
//
// # Deadlock
//
// While its own process is at rest, the chair sweeps: it asks every process whether that is
// at rest, and how many frames it has sent and received. Only a frame can rouse a process at
// rest. So if two sweeps in a row find all at rest, with the same counts, and as many received
// as sent, then between them all were at rest with no frame under way, and will stay so.

// A pulse is a process's answer in a sweep, or the sum of all.
type pulse struct {
	remote.Traffic
	AtRest     bool
	Sleepers   int
	Unreceived []string
}

// An account is how a run went in one process, whose ranks have all stopped.
type account struct {
	failure   error // as it is in its own process; it travels as Cause
	Cause     *cause
	LastWords []lastWords
	Balance   int
	Profiles  []comm.Timing
	remote.Traffic

	// These say what a run with no ranks is for.
	Joining bool   // to join the job
	Hello   *hello // to make a team
	Closing bool   // to close the team or the job

	Host string // of a process that is joining
	// testsLinks holds the account back until every process has answered a ping.
	testsLinks bool
}

// A verdict is the outcome of a run.
type verdict struct {
	Cause    *cause
	Report   string
	Profiles []comm.Timing
	Hosts    []string // by process, if they are joining the job
	Deal     Deal     // the answer to a hello
	// AllClosing says that every process is, and Closed that every frame has arrived as well.
	// Processes of different versions can agree on nothing else, and so are closed at once.
	AllClosing, Closed bool
}

// A chair is what process 0 knows of a run.
type chair struct {
	*Agent
	cause      *cause
	origin     int // the process that it came from, or wholeTeam
	unreceived []string
	accounts   []*account // by process
	missing    int        // of those
	balance    int

	silent    int   // processes that have yet to answer in this sweep
	sum       pulse // of this sweep
	before    *pulse
	nextSweep time.Time
	concluded bool
	strangers bool // some process speaks another version
}

// wholeTeam is the origin of a cause that the chair has found by a sweep.
const wholeTeam = -1

func newChair(a *Agent) *chair {
	return &chair{Agent: a, accounts: make([]*account, a.processes), missing: a.processes, nextSweep: time.Now().Add(a.Patience)}
}

func (c *chair) hear(n note) {
	switch {
	case n.stranger != nil && c.accounts[n.from] == nil:
		c.strangers = true
		c.hear(note{from: n.from, Account: &account{Cause: c.otherVersion(n)}})
	case n.Overdue != nil:
		c.decide(n.Overdue, n.from)
	case n.Failed != nil:
		c.decide(n.Failed, n.from)
	case n.Pulse != nil:
		c.count(n.Pulse)
	case n.Account != nil:
		c.accounts[n.from] = n.Account
		c.missing--
		c.balance += n.Account.Balance
		c.decide(n.Account.Cause, n.from)
		if n.Account.Cause != nil && c.origin == n.from { // by now it may say more
			c.cause = n.Account.Cause
		}
	}
}

// decide makes a failure, if there is one, the cause, unless the run has one.
func (c *chair) decide(failure *cause, origin int) {
	if failure != nil && c.cause == nil && !c.concluded {
		c.cause, c.origin = failure, origin
		if c.roster.hosts != nil { // or else they are joining, and one of another version takes a single note
			c.tellAll(note{Stop: failure})
		}
	}
}

// act sends the verdict or begins a sweep, if it is time. own gives this process's pulse.
func (c *chair) act(own func() pulse) {
	switch {
	case c.concluded || c.silent > 0:
	case c.missing == 0 && (c.cause != nil || c.balance == 0):
		c.conclude("")
	case c.cause == nil && (c.missing == 0 || time.Now().After(c.nextSweep)):
		c.nextSweep = time.Now().Add(c.Patience + time.Duration(c.processes)*100*time.Microsecond)
		if own().AtRest {
			c.silent, c.sum = c.processes, pulse{AtRest: true}
			c.tellAll(note{Probe: true})
		}
	}
}

func (c *chair) count(p *pulse) {
	sum := &c.sum
	sum.Sent, sum.Received, sum.Sleepers = sum.Sent+p.Sent, sum.Received+p.Received, sum.Sleepers+p.Sleepers
	sum.AtRest, sum.Unreceived = sum.AtRest && p.AtRest, append(sum.Unreceived, p.Unreceived...)
	c.silent--
	switch {
	case c.silent > 0:
	case !sum.AtRest || sum.Sent != sum.Received:
		c.before = nil
	case c.before == nil || c.before.Traffic != sum.Traffic:
		c.before, c.nextSweep = new(*sum), time.Time{}
	case sum.Sleepers > 0:
		c.decide(causeOf(words.Errorf(ranks.ErrDeadlock, "%s can never go on", words.Plural(sum.Sleepers, "rank"))), wholeTeam)
	case c.balance != 0 && c.cause == nil: // a process that has returned is at rest only after its account
		c.unreceived = sum.Unreceived
		c.decide(causeOf(words.Errorf(ranks.ErrUnfinished, "%s left", words.Plural(len(c.unreceived), "message"))), wholeTeam)
	}
}

// conclude sends the verdict. If some processes have not begun the run, remark says so.
func (c *chair) conclude(remark string) {
	c.concluded = true
	v := verdict{Cause: c.cause, AllClosing: true}
	var traffic remote.Traffic
	var hellos []*hello
	var profiles []comm.Timing // of all ranks, if any process has sent some
	for process, a := range c.accounts {
		if a == nil {
			a = &account{Cause: c.cause}
			c.accounts[process] = a
		}
		v.AllClosing = v.AllClosing && a.Closing
		traffic.Sent, traffic.Received = traffic.Sent+a.Sent, traffic.Received+a.Received
		if a.Joining {
			v.Hosts = append(v.Hosts, a.Host)
		}
		if a.Profiles != nil {
			profiles = append(profiles, make([]comm.Timing, c.roster.starts[c.processes]-len(profiles))...)
			copy(profiles[c.roster.starts[process]:], a.Profiles)
		}
		hellos = append(hellos, a.Hello)
	}
	v.Closed = v.AllClosing && traffic.Sent == traffic.Received || c.strangers
	var deals []Deal
	switch {
	case c.unreceived != nil:
		v.Report = diagnose.Indent(c.unreceived)
	case c.cause != nil && !c.strangers:
		v.Report = c.roster.report(c.origin, remark, c.accounts)
	case c.cause == nil && hellos[chairProcess] != nil:
		deals, v.Cause = dealRanks(hellos)
	}
	for process, a := range c.accounts {
		own := v
		if a.Profiles != nil {
			own.Profiles = profiles
		}
		if deals != nil {
			own.Deal = deals[process]
		}
		c.tell(process, note{Verdict: &own})
	}
}
