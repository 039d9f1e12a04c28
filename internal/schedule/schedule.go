// Package schedule holds the collective algorithms, one in each file. They are
// pure: from a [Plan], a [Job] and a rank they say what that rank sends, awaits,
// copies and combines, and a [Runner] does it. Package engine runs them for the
// blocking and the started calls, and package count adds up their cost.
//
// An algorithm has up to four forms:
//
//   - Staged: small data is copied to ride with the meeting that opens every
//     blocking collective, and that meeting is the whole call.
//   - Lent: after the meeting, ranks work in each other's buffers, in phases. One
//     rank's share of a phase is a task. It may be done by any rank, as soon as
//     the tasks that it needs are done.
//   - Posted: a started call's small data is copied once, and whoever waits
//     collects it.
//   - Crossed: the ranks lie in several processes, which send each other what they need.
//     Package remote runs it: see crossing.go.
//
// In the costs, n is the number of ranks, s the stages of a meeting, k the levels
// of the machine, and v the bytes in a vector or in one rank's block.
package schedule

import "github.com/lockstep/lockstep/internal/schedule/halo"

// An Algorithm is how one collective is done. All ranks' jobs agree, and so they
// all choose the same form.
type Algorithm interface {
	// Stages reports whether the job takes the staged form.
	Stages(j *Job) bool
	// Stage is the staged form. It swaps at each of the seat's stages, or takes each
	// of its hops, in order, and only then writes Dst.
	Stage(x Meeting, j *Job, seat *Seat)

	// Lay sets the job's Layout, for the lent form.
	Lay(j *Job)
	// Work does one task.
	Work(x Runner, j *Job, rank, phase int)
	// Needs appends the ranks that must have done the phase before this one, rank
	// itself apart. Those of phase j.Phases must be done before rank's buffers
	// are its own again.
	Needs(needs []int, j *Job, rank, phase int) []int
}

// A Startable algorithm also has the posted form.
type Startable interface {
	Crossable
	// Posts returns how long rank's post is, and whether the job takes that form.
	Posts(j *Job, rank int) (bytes int, ok bool)
	// Post fills rank's post.
	Post(x Runner, j *Job, rank int)
	// Climb runs once for each block below the top, as soon as all its ranks have posted.
	Climb(x Runner, j *Job, level int, b *Block)
	// Collect writes rank's Dst, once every rank has posted.
	Collect(x Runner, j *Job, rank int)
}

// A Combiner does, or counts, the steps of a fold.
type Combiner interface {
	Copy(dst, src Span, n int)
	// Combine sets dst = left ∘ right.
	Combine(dst, left, right Span, n int)
	// ReserveTiles makes Tiles at least n bytes long, and may lose what it held.
	ReserveTiles(n int)
}

// A Runner does, or counts, what an algorithm asks for.
type Runner interface {
	Combiner
	// SetOut is a Copy to the rank's own memory, which peers will read next.
	SetOut(dst, src Span, n int)
	// CopyRows copies rows of n bytes that lie side by side, to places stride bytes apart.
	CopyRows(dst, src Span, rows, n, stride int)
	// CopyBox copies a box of elements between two arrays.
	CopyBox(dst, src Span, counts, dstStrides, srcStrides []int)

	// Faces returns the layout of rank's halo.
	Faces(rank int) *halo.Faces
	// The ranks of some calls have unequal shares of a vector, in rank order.
	// ShareStart returns where rank's starts, or the vector's end for rank n.
	ShareStart(rank int) int
	// Share returns the rank whose share holds a byte, and that share.
	Share(at int) (rank int, share Range)
}

// A Meeting is a Runner during the meeting of a staged form.
type Meeting interface {
	Runner
	// Reserve makes Out(stage) n bytes long. Otherwise nothing is sent at that stage.
	Reserve(stage, n int)
	// Swap sends Out(stage), and waits for In(stage).
	Swap(stage int)
	// SwapWide stands for all the swaps on a wide plan. It sends only Out(0), which is the rank's Post.
	SwapWide()
	// Hop stands for the swaps of the seat's hop i. It sends Out of that hop's stage, and
	// waits for what is Heard from each other child.
	Hop(i int)
}

// A Job is one call.
type Job struct {
	*Plan
	Bytes    int  // v
	Record   int  // the bytes that may not be cut apart
	Root     int  // or Everyone
	Pointers bool // the elements hold some, so they cannot be staged or posted
	Push     bool // where either end could copy, the sender should
	// SetsOut says that peers should read a copy of Src, where there is one. InPlace says that
	// the CPU is of that kind, and that the rank's Dst is its Src. See setout.go.
	SetsOut, InPlace bool
	// SetsOutInKept says that a rank with no Dst to hold that copy should still make one.
	SetsOutInKept bool
	// Unequal says that the ranks' blocks differ in length, and v is their total.
	Unequal bool
	Layout
}

// Everyone is the root of a call that has none.
const Everyone = -1

// A Layout is what a job's lent form takes.
type Layout struct {
	Phases int
	// Kept is the bytes of Kept that each rank must lend.
	Kept int
	// Footprint is the bytes that a rank's tasks write or read just once. It
	// decides whether they go round the caches, so a call that suits those better counts less.
	Footprint int
	// EndsWithAll says that the last needs are all the ranks, so a meeting will do.
	EndsWithAll bool
	// PeersFillDst says that the call writes all of each Dst, and mostly from other ranks' tasks.
	PeersFillDst bool
	// ReturnsSrc says that a rank's own block comes back to it from a peer's Dst. If it is
	// in place, the runner must leave those bytes out, since others may be reading them.
	ReturnsSrc bool

	rounds
}

// Meets reports whether all the needs of the lent form are all the ranks, so that meetings will do.
func (j *Job) Meets() bool { return j.EndsWithAll && (j.Phases == 1 || j.Flat()) }

// fits reports whether n bytes may be staged or posted, given a limit.
func (j *Job) fits(n, limit int) bool { return n <= limit && (!j.Pointers || n == 0) }

// A Buffer is a kind of memory.
type Buffer int

// The kinds of memory. An In or Out belongs to a stage, a Heard to a source of a hop,
// Tiles to whoever is doing the work, and each of the others to a rank.
const (
	InSrc Buffer = iota
	InDst
	InKept
	InPost
	InOut
	InIn
	InHeard
	InTiles
	bufferBits = 3
)

// A Span is a place in memory. It is two words, so that it travels in registers.
type Span struct {
	where int // the Buffer, below its rank or stage
	At    int // the offset in bytes
}

func span(b Buffer, of int) Span { return Span{where: of<<bufferBits | int(b)} }

// Buffer returns the kind of memory that s lies in.
func (s Span) Buffer() Buffer { return Buffer(s.where & (1<<bufferBits - 1)) }

// Of returns the rank or the stage that the memory belongs to.
func (s Span) Of() int { return s.where >> bufferBits }

// Plus returns the place n bytes further on.
func (s Span) Plus(n int) Span { return Span{s.where, s.At + n} }

// Src is rank's input. Other ranks may use it only in the lent form.
func Src(rank int) Span { return span(InSrc, rank) }

// Dst is rank's output. Other ranks may use it only in the lent form.
func Dst(rank int) Span { return span(InDst, rank) }

// Kept is where rank keeps partial results, in the lent form.
func Kept(rank int) Span { return span(InKept, rank) }

// Post is what rank posted, or sent at its first stage.
func Post(rank int) Span { return span(InPost, rank) }

// Out is what the rank sends at a stage.
func Out(stage int) Span { return span(InOut, stage) }

// In is what the rank received at a stage.
func In(stage int) Span { return span(InIn, stage) }

// Heard is what the rank received in a hop, from one of its sources.
func Heard(hop, source int) Span { return span(InHeard, hop*MostChildren+source) }

// Source returns the hop and the source of a span that was Heard.
func (s Span) Source() (hop, source int) { return s.Of() / MostChildren, s.Of() % MostChildren }

// Tiles is private scratch.
func Tiles() Span { return span(InTiles, 0) }

// A Range is [Lo, Hi), of ranks or of bytes.
type Range struct{ Lo, Hi int }

// Len returns how many the range holds.
func (r Range) Len() int { return r.Hi - r.Lo }

// Has reports whether the range holds i.
func (r Range) Has(i int) bool { return r.Lo <= i && i < r.Hi }

// after returns the member of [0, n) that is i places after start, going round. Each
// rank goes through its peers from its own place, so that all do not fall on one.
func after(start, i, n int) int {
	if start+i >= n {
		return start + i - n
	}
	return start + i
}

// exchange returns the ends of the ith block that a rank copies, of one for each rank. A rank
// that pulls begins with its own block, since a peer that had read it would have taken its lines.
func (j *Job) exchange(rank, i int, pushes bool) (from, to int) {
	if pushes {
		return rank, after(rank, i+1, j.Size)
	}
	return after(rank, i, j.Size), rank
}

// swapAll goes through a meeting that carries nothing beyond the first stage.
func swapAll(x Meeting, seat *Seat) {
	if seat.Wide {
		x.SwapWide()
		return
	}
	for stage := range seat.Stages {
		x.Swap(stage)
	}
}

// stagePosted is the staged form of an algorithm whose posts need no climbing.
func stagePosted(a Startable, x Meeting, j *Job, seat *Seat) {
	if n, _ := a.Posts(j, seat.Rank); n > 0 {
		x.Reserve(0, n)
		a.Post(x, j, seat.Rank)
	}
	swapAll(x, seat)
	a.Collect(x, j, seat.Rank)
}

// noClimb is the Climb of such an algorithm.
type noClimb struct{}

func (noClimb) Climb(Runner, *Job, int, *Block) {}

// onePhase is the layout of a lent form in which any rank may touch any other's buffers.
func onePhase(footprint int) Layout {
	return Layout{Phases: 1, Footprint: footprint, EndsWithAll: true}
}

// needsAll is the Needs of that layout.
type needsAll struct{}

func (needsAll) Needs(needs []int, j *Job, rank, phase int) []int {
	for i := 1; i < j.Size && phase > 0; i++ {
		needs = append(needs, after(rank, i, j.Size))
	}
	return needs
}
