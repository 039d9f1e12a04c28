// Package engine runs the algorithms of package schedule on real memory: to the end
// for a blocking call, and as far as they can go now for a started one.
package engine

import (
	"sync"
	"sync/atomic"
	"weak"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/steal"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

// A Group is what the ranks of a communicator share.
type Group struct {
	Plan func() *schedule.Plan
	// Partial says that the communicator has other ranks, in other processes. The engine
	// then runs none of its calls, and only counts them.
	Partial bool
	scope   *abort.Scope
	members []*Member
	waiters []*wait.Waiter

	mu    sync.Mutex // guards the rest, which is made anew for each epoch
	epoch uint64
	table *meet.Table
	board *board
	loops func() *steal.Table // made when a rank first asks
}

// NewGroup returns a group with no members yet.
func NewGroup(signal *abort.Signal, plan func() *schedule.Plan) *Group {
	return &Group{Plan: plan, scope: signal.NewScope()}
}

// A Rank is what one rank has for all its communicators.
type Rank struct {
	Waiter *wait.Waiter
	// Epoch is never zero, and changes after each failed run. What such a run has
	// left in a group cannot be trusted, so each member then joins afresh.
	Epoch uint64
	// Pending is acquired by a rank that will not finish its requests, whose buffers the race detector watches.
	Pending race.Key

	tiles, kept Scratch
	envelopes   Scratch
	partTable   Scratch
	subtrees    Scratch // of the rank's own parts
	needs       []int   // a stack of the lists that Needs gives
	// swollen are the members that hold more memory than an idle team should. A communicator that is dropped is still collected.
	swollen  []weak.Pointer[Member]
	trimTurn int
}

// TrimScratch gives back the scratch of the rank's busiest moments, as it stops.
func (r *Rank) TrimScratch() {
	r.tiles.Trim()
	r.kept.Trim()
	r.envelopes.Trim()
	r.subtrees.Trim()
	r.partTable.Trim()
}

// A Member is one rank's side of a Group. Only that rank uses it, unless a field says otherwise.
type Member struct {
	meet.Member
	// Guard is held while the rank may be in its peers' buffers, or has lent its own.
	Guard abort.Guard
	// Epoch is the rank's epoch when the member last joined. The caller checks it before each call.
	Epoch uint64
	// Each of these equals Epoch if a fast path serves this group: WordEpoch for [meet.Member.Word],
	// TreeEpoch if Word also follows the one tree, and FlatEpoch for StartWord. So the first call of
	// an epoch takes the general path on every rank. They are atomic because a call
	// reads them before it has checked that its goroutine is no other rank.
	WordEpoch, TreeEpoch, FlatEpoch atomic.Uint64

	rank   int
	self   *Rank
	group  *Group
	row    *tuning.Row
	job    schedule.Job
	runner runner
	started
	exchange      *exchange       // or nil
	parts         *schedule.Parts // as they were in the last call that had any, or nil
	cuts          uint64          // how many there have been
	onePartEach   bool
	loop          *steal.Member // or nil
	longestCopied int           // the most bytes that Show copies, and does not lend

	halos        *reuse.Cache[Halo] // or nil
	haloFetch    haloFetch
	programs     reuse.Cache[Program]
	spareProgram *Program // or nil
	recorder     recorder
	bases        bases

	_ elem.Pad
	// faces has the halo of a blocking call, by the turn of its rendezvous, which
	// publishes it. It is written only when it changes, so neighbours keep the line.
	faces [2]*halo.Faces
	_     elem.Pad
}

// Add returns the group's next member. All are added before any joins.
func (g *Group) Add(self *Rank) *Member {
	m := &new(struct {
		_ elem.Pad
		Member
	}).Member
	m.rank, m.self, m.group = len(g.members), self, g
	g.scope.Attach(&m.Guard)
	g.members, g.waiters = append(g.members, m), append(g.waiters, self.Waiter)
	return m
}

// Join readies m for calls in its rank's epoch.
func (m *Member) Join() {
	table, board := m.group.open(m.self)
	plan := m.group.Plan()
	m.Member.Join(table, m.rank)
	m.Epoch, m.loop, m.parts = m.self.Epoch, nil, nil
	if m.group.Partial {
		m.job.Plan = plan
		return
	}
	if plan.Size > 1 {
		m.WordEpoch.Store(m.Epoch) // step: atomic
	}
	if plan.Size > 1 && plan.FoldsWords() {
		m.TreeEpoch.Store(m.Epoch) // step: atomic
	}
	if plan.Flat() {
		m.FlatEpoch.Store(m.Epoch) // step: atomic
	}
	stages := len(m.Seat.Stages)
	both := elem.Padded[uintptr](2 * stages)
	m.bases.out, m.bases.in = both[:stages], both[stages:]
	if m.Seat.Wide {
		m.bases.heard = elem.Padded[[schedule.MostChildren]uintptr](len(m.Seat.Hops))
	}
	m.job, m.runner, m.row = schedule.Job{Plan: plan}, runner{Member: m}, &plan.Tuning.Row
	m.longestCopied = m.row.Borrow
	if plan.Size == 2 {
		m.longestCopied = m.row.PairBorrow
	}
	m.started, m.programs = started{board: board, wordFold: plan.WordFold(0, m.rank)}, reuse.Cache[Program]{}
	for rank := 0; plan.Flat() && rank < plan.Size; rank++ {
		if rank != m.rank {
			m.peers, m.peerSlots = append(m.peers, uint(rank)), append(m.peerSlots, unseen)
		}
	}
}

func (g *Group) open(r *Rank) (*meet.Table, *board) {
	r.Waiter.Lock(&g.mu)
	defer g.mu.Unlock()
	if g.epoch != r.Epoch { // step: rendezvous.table
		g.epoch, g.table, g.board = r.Epoch, meet.NewTable(g.Plan(), g.waiters), newBoard(len(g.members))
		g.loops = sync.OnceValue(func() *steal.Table { return steal.NewTable(g.Plan()) })
	}
	return g.table, g.board
}

// Loop returns the member's side of the loops of its process's members, once it has joined.
func (m *Member) Loop() *steal.Member {
	if m.loop == nil {
		m.loop = m.group.loops().Join(m.rank)
	}
	return m.loop
}

// Plan returns the group's plan, once m has joined.
func (m *Member) Plan() *schedule.Plan { return m.job.Plan }

// Arrivals returns how many rendezvous the member has begun in this epoch, and how
// many calls it has started. Others may ask while its rank is frozen or stopped.
func (m *Member) Arrivals() (rendezvous, started uint64) {
	if m.Epoch != m.self.Epoch {
		return 0, 0
	}
	return m.Seq, m.Started
}

// CountCall counts a call of a partial group, for Arrivals.
func (m *Member) CountCall(started bool) {
	if started {
		m.SetStarted(m.Started + 1)
	} else {
		m.Seq++
	}
}

// A Disagreement is the panic of a rank that has compared arguments that the
// signature has no room for. It says what they differ on.
type Disagreement string
