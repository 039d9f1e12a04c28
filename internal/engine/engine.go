// Package engine runs the algorithms of package schedule on real memory: to the end
// for a blocking call, and as far as they can go now for a started one.
package engine

import (
	"fmt"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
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
	// swollen are those that hold more memory than an idle team should. A communicator that is dropped is still collected.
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
	// Epoch is the one that it last joined in. The caller checks it before each call.
	Epoch uint64
	// WordEpoch is Epoch if [meet.Member.Word] may serve this group, and TreeEpoch if
	// that also follows the one tree. So the first call of an epoch never takes it,
	// on any rank. FlatEpoch is the same for StartWord. They are atomic because a call
	// reads them before it has checked that its goroutine is no other rank.
	WordEpoch, TreeEpoch, FlatEpoch atomic.Uint64

	rank   int
	self   *Rank
	group  *Group
	job    schedule.Job
	runner runner
	started
	parcels
	longestShown int
	counting     counting
	parts        parts
	Layouts      halo.Cache
	halos        map[*halo.Faces]*haloProgram
	lastHalo     *haloProgram
	boxScribe    boxScribe

	programs [programs]*Program
	scribe   scribe
	bases    bases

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
	plan := m.group.Plan()
	table, board := m.group.open(m.self.Epoch)
	m.Member.Join(table, m.rank)
	m.Epoch = m.self.Epoch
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
	m.bases.out, m.bases.in = elem.Padded[uintptr](len(m.Seat.Stages)), elem.Padded[uintptr](len(m.Seat.Stages))
	if m.Seat.Wide {
		m.bases.heard = elem.Padded[[schedule.MostChildren]uintptr](len(m.Seat.Hops))
	}
	m.job, m.runner, m.longestShown = schedule.Job{Plan: plan}, runner{Member: m}, longestShown(plan)
	m.started, m.programs = started{board: board}, [programs]*Program{}
	for rank := 0; plan.Flat() && rank < plan.Size; rank++ {
		if rank != m.rank {
			m.peers, m.peerSlots = append(m.peers, uint(rank)), append(m.peerSlots, unseen)
		}
	}
}

func (g *Group) open(epoch uint64) (*meet.Table, *board) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.epoch != epoch { // step: rendezvous.table
		g.epoch, g.table, g.board = epoch, meet.NewTable(g.Plan(), g.waiters), newBoard(len(g.members))
	}
	return g.table, g.board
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

// CountRendezvous counts a blocking call of a partial group, for Arrivals.
func (m *Member) CountRendezvous() { m.Seq++ }

// CountStart is the same for a started one.
func (m *Member) CountStart() { m.SetStarted(m.Started + 1) }

// A Disagreement is the panic of a rank that has compared arguments that the
// signature has no room for. It says what they differ on.
type Disagreement string

// Data is what a call works on.
type Data struct {
	Type   *elem.Type
	Kernel *kernel.Kernel // or nil
	// Peers are told only where these are, so holding them here keeps them alive.
	Dst, Src []byte
}

func (d *Data) describe(j *schedule.Job, bytes, root int) {
	j.Bytes, j.Root, j.Record = bytes, root, d.Type.Size
	j.Pointers, j.Push, j.Unequal = d.Type.Pointers, move.Pushes(j.Size*bytes), false
	j.SetsOut, j.SetsOutInKept = move.SetsOut(bytes, j.PerL3) && !d.Type.Pointers, move.SetsOutInScratch
	j.InPlace = move.LongestSetOut > 0 && d.Kernel != nil && elem.Same(d.Dst, d.Src)
	if d.Kernel != nil {
		j.Record *= d.Kernel.Width
	}
}

// Use gives its data to the next blocking call that does not take it as an argument.
func (m *Member) Use(t *elem.Type, k *kernel.Kernel, dst, src []byte) {
	x := &m.runner
	x.Type, x.Kernel, x.Dst, x.Src = t, k, dst, src
}

// Run does a blocking collective. bytes is the job's. A signature must always go
// with the same algorithm, type, bytes and root, and the same lengths of Dst and Src.
func (m *Member) Run(a schedule.Algorithm, d Data, bytes, root int) {
	d.describe(&m.job, bytes, root)
	m.writeProgram(a, &d)
	if p := m.Program(m.Signature); p != nil {
		m.Repeat(p, d.Kernel, elem.First(d.Dst), elem.First(d.Src))
		return
	}
	m.runner.Data = d
	m.run(a)
}

// RunShares is Run for a vector of so many bytes, of which the rank's share is own.
// Unless the shares add up, it panics before anything is written. It returns where that share starts.
func (m *Member) RunShares(a schedule.Algorithm, bytes, own, root int) (start int) {
	m.runner.describe(&m.job, bytes, root)
	m.job.Unequal = true
	m.Count(uint64(own))
	m.run(a)
	return m.ShareStart(m.rank)
}

func (m *Member) run(a schedule.Algorithm) {
	x, j := &m.runner, &m.job
	if a.Stages(j) {
		m.Writes(elem.RefOf(x.Dst))
		m.Begin(0)
		a.Stage(x, j, &m.Seat)
	} else {
		a.Lay(j)
		x.kept, x.streams = m.self.kept.Get(x.Type, j.Kept), x.shouldStream(j)
		m.lend(x.kept)
		if j.Unequal {
			m.needShares()
		}
		m.work(a)
		x.adoptDst(j)
	}
	m.Release()
}

func (m *Member) needShares() { // steps: check
	if total, size := m.Total(), m.runner.Type.Size; total != uint64(m.job.Bytes) {
		panic(UnequalShares(total/uint64(size), m.job.Bytes/size))
	}
}

// UnequalShares describes shares that do not add up to their vector, in elements.
func UnequalShares(total uint64, n int) Disagreement {
	return Disagreement(fmt.Sprintf("shares, which add up to %d elements and not %d", total, n))
}

// lend opens the lent form: it lets the peers into the rank's buffers, and meets them.
func (m *Member) lend(kept []byte) {
	x := &m.runner
	m.Guard.Enter() // step: drain.lend
	m.Lend(x.Dst, x.Src, kept)
	m.Sync()
}

// streams reports whether a job's data overflows an L3, with all its ranks at work.
func streams(j *schedule.Job) bool { return move.OverflowsL3(j.Footprint, j.PerL3) }

// shouldStream is streams for the runner's data. A reduction in place has just read the
// lines that it writes, and on Intel and from Zen 2 on, streaming over those loses a tenth or more.
func (x *runner) shouldStream(j *schedule.Job) bool {
	return streams(j) && !j.InPlace && (move.PreferPush || x.Kernel == nil || !elem.Same(x.Dst, x.Src))
}

// work does the rank's own tasks, and returns once no peer will touch its buffers again.
func (m *Member) work(a schedule.Algorithm) {
	j := &m.job
	if j.Meets() {
		for phase := range j.Phases {
			if phase > 0 {
				m.Sync()
			}
			a.Work(&m.runner, j, m.rank, phase)
		}
		m.reclaim() // step: drain.work-reclaim
		return
	}
	for phase := range j.Phases {
		m.BeginPhase()
		a.Work(m.runner.forJob(j), j, m.rank, phase)
		m.EndPhase()
		m.self.needs = a.Needs(m.self.needs[:0], j, m.rank, phase+1)
		m.AwaitPhase(m.self.needs)
	}
	m.Guard.Exit() // step: drain.work-exit
}

// reclaim closes a lent form by meeting all the ranks again.
func (m *Member) reclaim() {
	m.Forget()
	m.Sync()
	m.Guard.Exit() // step: drain.reclaim
}

// Release lets go of the buffers of a blocking call, which no peer is in any more.
func (m *Member) Release() {
	x := &m.runner
	x.Kernel, x.Dst, x.Src, x.kept, x.tiles, x.streams = nil, nil, nil, nil, nil, false
	m.Forget()
	m.self.tiles.Release()
	m.self.kept.Release()
	m.self.subtrees.Release()
}
