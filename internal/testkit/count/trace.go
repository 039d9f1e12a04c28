package count

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// A trace is what all the ranks do in one call.
type trace struct {
	*Counter
	Result
	job    schedule.Job
	faces  []*halo.Faces
	shares int     // the bytes in all the shares of a call that has them
	sent   [][]int // the length of each payload, by rank and stage

	steps   [][]step // by rank
	flags   int      // how many flags the steps use
	payload []int64  // by link
}

// A step is a wait for some flags, then some work, and then the setting of a flag.
type step struct {
	awaits []flag
	work   float64 // the core's own time
	loads  []load
	sets   flag
}

// A flag is set once, by the rank whose number is its remainder by the ranks.
type flag int32

const noFlag flag = -1

// A load is what a step puts on one link.
type load struct{ link, lines int }

// A burst is lines that a core moves without one depending on another.
type burst struct{ sum, longest float64 }

func (b *burst) add(lines int, latency float64) {
	b.sum, b.longest = b.sum+float64(lines)*latency, max(b.longest, latency)
}

func (b burst) time() float64 { return max(b.longest, b.sum/inFlight) }

// A piece is some bytes of a buffer.
type piece struct {
	schedule.Span
	n int
}

func (p piece) holds(q piece) bool {
	return p.Buffer() == q.Buffer() && p.Of() == q.Of() && p.At <= q.At && q.At+q.n <= p.At+p.n
}

func (p piece) lines() int { return (p.At+p.n-1)/line - p.At/line + 1 }

// A recorder is one rank's schedule.Rendezvous.
//
// Every byte lives with the rank that owns it, and crosses each time that another
// touches it. The exceptions are what a core plainly still has in its own cache:
// the tile that it last read or wrote, and the slots and payloads that it has read.
type recorder struct {
	*trace
	rank int
	// rounds counts the sets of one flag for each rank that the call has used.
	rounds int
	// tallies says that its rendezvous add up a number, as after meet's Count.
	tallies bool

	// These are of the step being recorded. Slots say where the data is, so they come first.
	now         step
	slots, data burst
	lines       []int // by link
	packed      int   // the bytes of a halo so far, whose pieces share lines where they are packed

	seen                  []bool // slots, by stage and rank
	received              []piece
	lastRead, lastWritten piece
}

func (x *recorder) flagOf(round, rank int) flag { return flag(round*x.Size() + rank) }

// end closes the step.
func (x *recorder) end(sets flag) {
	x.now.sets = sets
	x.now.work += x.slots.time() + x.data.time()
	for link, lines := range x.lines {
		if lines > 0 {
			x.now.loads = append(x.now.loads, load{link, lines})
		}
	}
	x.steps[x.rank] = append(x.steps[x.rank], x.now)
	x.flags = max(x.flags, int(sets)+1)
	x.now, x.slots, x.data, x.lastRead, x.lastWritten = step{}, burst{}, burst{}, piece{}, piece{}
	clear(x.lines)
}

// await makes the step begin once rank has set its flag of a round.
func (x *recorder) await(round, rank int) {
	if rank != x.rank {
		x.now.awaits = append(x.now.awaits, x.flagOf(round, rank))
		x.Transfers++
	}
}

// cross counts lines that go from one rank to another, with so many bytes of payload in them.
func (x *recorder) cross(in *burst, from, to, lines, bytes int) {
	widest := x.between(from, to)
	if lines > 0 {
		in.add(lines, x.latency[widest])
		x.Transfers += int64(lines)
	}
	for b := L3; b <= widest; b++ {
		for _, l := range [...]int{link(b, x.domains[from][b], outward), link(b, x.domains[to][b], inward)} {
			x.lines[l] += lines
			x.payload[l] += int64(bytes)
		}
	}
}

// look reads a rank's slot of a stage, unless the recorder has it already.
func (x *recorder) look(in *burst, rank, stage int) {
	if seen := &x.seen[stage*x.Size()+rank]; !*seen && rank != x.rank {
		*seen = true
		x.cross(in, rank, x.rank, 1, 0)
	}
}

// stageOf returns the stage at which rank comes to its node at a depth.
func (x *recorder) stageOf(rank, depth int) int { return len(x.seats[rank].Stages) - 1 - depth }

// senderOf returns who sent what the rank has received at a stage or in a hop, and at which stage.
func (x *recorder) senderOf(message schedule.Span) (rank, stage int) {
	if message.Buffer() == schedule.InHeard {
		hop, source := message.Source()
		from := x.seats[x.rank].Hops[hop].Sources[source]
		return int(from.Rank), x.stageOf(int(from.Rank), int(from.Depth))
	}
	node := x.seats[x.rank].Stages[message.Of()]
	peer := node.Peer(x.rank)
	return peer, x.stageOf(peer, node.Depth)
}

// locate returns the rank that owns a piece, and how many lines must move besides its slot.
func (x *recorder) locate(p piece) (owner, lines int) {
	owner, stage := p.Of(), 0
	switch p.Buffer() {
	case schedule.InOut, schedule.InTiles:
		return x.rank, 0
	case schedule.InIn, schedule.InHeard:
		owner, stage = x.senderOf(p.Span)
	}
	x.look(&x.slots, owner, stage)
	if b := p.Buffer(); (b == schedule.InIn || b == schedule.InHeard || b == schedule.InPayload) && x.sent[owner][stage] <= meet.Inline {
		return owner, 0
	}
	return owner, p.lines()
}

func (x *recorder) read(p piece) {
	if p.n <= x.job.Tuning.Tile && (x.lastRead.holds(p) || x.lastWritten.holds(p)) {
		return
	}
	if p.Buffer() == schedule.InIn || p.Buffer() == schedule.InHeard {
		if slices.ContainsFunc(x.received, func(had piece) bool { return had.holds(p) }) {
			return
		}
		x.received = append(x.received, p)
	}
	if owner, lines := x.locate(p); owner != x.rank {
		x.cross(&x.data, owner, x.rank, lines, p.n)
	}
}

// write counts the end of a copy or of a combination.
func (x *recorder) write(p piece) {
	if owner, lines := x.locate(p); owner != x.rank {
		x.cross(&x.data, x.rank, owner, lines, p.n)
	}
	x.now.work += perLine * float64(max(p.n, line)) / line // a few bytes take as long as a line
	x.Operations++
}

func (x *recorder) Copy(dst, src schedule.Span, n int) {
	if n == 0 {
		return
	}
	from := piece{src, n}
	x.read(from)
	x.write(piece{dst, n})
	x.lastRead = from
}

func (x *recorder) CopyIn(dst, src schedule.Span, n int) { x.Copy(dst, src, n) }

func (x *recorder) Combine(dst, left, right schedule.Span, n int) {
	if n == 0 {
		return
	}
	x.read(piece{left, n})
	x.read(piece{right, n})
	x.write(piece{dst, n})
	x.lastRead, x.lastWritten = piece{}, piece{dst, n}
}

// CopyRows counts whole lines for each row, unless the rows lie side by side. It writes only the rank's own memory.
func (x *recorder) CopyRows(_, src schedule.Span, rows elem.Rows) {
	whole := piece{src, rows.Count * rows.Len}
	before := schedule.Ceil(x.packed, line)
	if x.faces != nil {
		x.packed += whole.n
	}
	lines := func(stride int) int {
		if stride == rows.Len {
			return schedule.Ceil(max(x.packed, whole.n), line) - before
		}
		return rows.Count * piece{n: rows.Len}.lines()
	}
	if owner := src.Of(); x.faces == nil {
		x.read(whole)
	} else if owner != x.rank {
		x.look(&x.slots, owner, 0)
		x.cross(&x.data, owner, x.rank, lines(rows.SrcStride), whole.n)
	}
	x.now.work += perLine * float64(max(lines(rows.SrcStride), lines(rows.DstStride)))
	x.Operations++
}

func (x *recorder) ReserveTiles(int) {}

func (x *recorder) Faces(rank int) *halo.Faces { return x.faces[rank] }

func (x *recorder) Reserve(stage, n int) { x.sent[x.rank][stage] = n }

func (x *recorder) Swap(stage int) {
	stages := x.seats[x.rank].Stages
	node := stages[stage]
	x.end(x.flagOf(x.rounds+node.Depth, x.rank))
	if node.Left != nil {
		x.awaitSlot(node.Peer(x.rank), node.Depth)
	}
	if stage == len(stages)-1 {
		x.rounds += x.stages
	}
}

// shareStart cuts the shares as evenly as whole elements allow.
func (t *trace) shareStart(rank int) int {
	return int(int64(t.shares/element)*int64(rank)/int64(t.Size())) * element
}

func (x *recorder) ShareStart(rank int) int {
	if rank != x.rank && rank != x.rank+1 && rank != x.Size() {
		x.descend(func(mid int) bool { return rank < mid }, false)
	}
	return x.shareStart(rank)
}

func (x *recorder) Share(at int) (rank int, share schedule.Range) {
	rank = x.rank
	if at < x.shareStart(rank) || x.shareStart(rank+1) <= at {
		rank = x.descend(func(mid int) bool { return at < x.shareStart(mid) }, true)
	}
	return rank, schedule.Range{Lo: x.shareStart(rank), Hi: x.shareStart(rank + 1)}
}

// descend looks at the slots that package meet reads to find a share, and returns its rank.
// In a search, those of one node say which node is next, so the nodes cannot overlap.
func (x *recorder) descend(goLeft func(mid int) bool, searches bool) int {
	rank := x.rank
	for node := x.Plan.Top; node.Left != nil; {
		left, right := min(rank, node.Peer(rank)), max(rank, node.Peer(rank))
		var alone burst
		in := &x.slots
		if searches {
			in = &alone
		}
		node.EachSource(left, func(source int, at *schedule.Node) { x.look(in, source, x.stageOf(source, at.Depth)) })
		x.now.work += alone.time()
		if goLeft(node.Mid) {
			node, rank = node.Left, left
		} else {
			node, rank = node.Right, right
		}
	}
	return rank
}
