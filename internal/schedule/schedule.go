// Package schedule holds the collective algorithms, one in each file. They are
// pure: from a [Plan], a [Job] and a rank they say what that rank sends, awaits,
// copies and combines, and a [Runner] does it. Package engine runs them for the
// blocking and the started calls, and package count adds up their cost.
//
// An algorithm has up to three forms, between which package tuning chooses:
//
//   - Staged: small data is copied to ride with the rendezvous that opens every blocking
//     collective, and that rendezvous is the whole call. In MPI it is copy-in, copy-out.
//   - Lent: after the rendezvous, ranks work in each other's buffers, in phases. In MPI it is
//     single-copy. One rank's share of a phase is a task. It may be done by any rank, as soon as
//     the tasks that it needs are done.
//   - Eager: a started call's small data is copied at once, and whoever waits collects it.
//
// Package cross has the forms between processes.
//
// In the costs, n is the number of ranks, s the stages of a rendezvous, k the levels
// of the machine, and v the bytes in a vector or in one rank's block.
package schedule

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/tuning"
)

// An Algorithm is how one collective is done. All ranks' jobs agree, and so they
// all choose the same form.
type Algorithm interface {
	// Collective names the algorithm to package tuning.
	Collective() tuning.Collective
	// Stage is the staged form. It swaps at each of the seat's stages, or takes each
	// of its hops, in order, and only then writes Dst.
	Stage(x Rendezvous, j *Job, seat *Seat)

	// Lay sets the job's Layout, for the lent form.
	Lay(j *Job)
	// Work does one task.
	Work(x Runner, j *Job, rank, phase int)
	// Needs appends the ranks that must have done the phase before this one, rank
	// itself apart. Those of phase j.Phases must be done before rank's buffers
	// are its own again.
	Needs(needs []int, j *Job, rank, phase int) []int
}

// A Packer sends one payload from each rank.
type Packer interface {
	// PayloadBytes returns how long rank's payload is.
	PayloadBytes(j *Job, rank int) int
	// Pack fills rank's payload.
	Pack(x Runner, j *Job, rank int)
	// Collect writes rank's Dst, once every rank has packed.
	Collect(x Runner, j *Job, rank int)
}

// A Startable algorithm also has the eager form.
type Startable interface {
	Algorithm
	Packer
	// Climb runs once for each block below the top, as soon as all its ranks have packed.
	Climb(x Runner, j *Job, level int, b *Block)
}

// A Combiner does, or counts, the steps of a fold.
type Combiner interface {
	Copy(dst, src Span, n int)
	// Combine sets dst = left ∘ right.
	Combine(dst, left, right Span, n int)
	// ReserveTiles makes Tiles at least n bytes long, and may lose what it held.
	ReserveTiles(n int)
}

// A Runner does, or counts, the steps of an algorithm.
type Runner interface {
	Combiner
	// CopyIn is a Copy to the rank's own memory, which peers will read next.
	CopyIn(dst, src Span, n int)
	CopyRows(dst, src Span, rows elem.Rows)

	// Faces returns the layout of rank's halo.
	Faces(rank int) *halo.Faces
	// The ranks of some calls have unequal shares of a vector, in rank order.
	// ShareStart returns where rank's starts, or the vector's end for rank n.
	ShareStart(rank int) int
	// Share returns the rank whose share holds a byte, and that share.
	Share(at int) (rank int, share Range)
}

// A Rendezvous is a Runner during the rendezvous of a staged form.
type Rendezvous interface {
	Runner
	// Reserve makes Out(stage) n bytes long. Otherwise nothing is sent at that stage.
	Reserve(stage, n int)
	// Swap sends Out(stage), and waits for In(stage).
	Swap(stage int)
	// SwapWide stands for all the swaps on a wide plan. It sends only Out(0), which is the rank's Payload.
	SwapWide()
	// Hop stands for the swaps of the seat's hop i. It sends Out of that hop's stage, and
	// waits for what is Heard from each other child.
	Hop(i int)
}

// A Job is one call.
type Job struct {
	*Plan
	Bytes    int  // in a vector, or in one rank's block
	Record   int  // the bytes that may not be cut apart
	Root     int  // or Everyone
	Pointers bool // the elements hold pointers
	// Unequal says that the ranks' blocks differ in length, and Bytes is their total.
	Unequal bool
	tuning.Variant
	Layout
}

// Choose sets the job's variant. inPlace says that it is a reduction, and that the rank's Dst is its Src.
func (j *Job) Choose(a Algorithm, started, inPlace bool) {
	j.Variant = j.Tuning.Choose(tuning.Call{
		Collective: a.Collective(), Bytes: j.Bytes,
		Started: started, Rooted: j.Root != Everyone, Unequal: j.Unequal, Pointers: j.Pointers, InPlace: inPlace,
	})
}

// Streams reports whether a job that has been laid out writes Dst round the caches.
func (j *Job) Streams() bool { return j.Footprint >= j.StreamFrom }

// Everyone is the root of a call that has none.
const Everyone = -1

// A Layout is what a job's lent form takes.
type Layout struct {
	Phases int
	// Kept is the bytes of Kept that each rank must lend.
	Kept int
	// Footprint is the bytes that a rank's tasks write or read just once.
	Footprint int
	// EndsWithAll says that the last needs are all the ranks, so a rendezvous will do.
	EndsWithAll bool
	// PeersFillDst says that the call writes all of each Dst, and mostly from other ranks' tasks. The rank may
	// then rewrite its Dst after the last rendezvous, to take ownership of the lines.
	PeersFillDst bool
	// ReturnsSrc says that a rank's own block comes back to it from a peer's Dst. If it is
	// in place, the runner must leave those bytes out, since others may be reading them.
	ReturnsSrc bool

	rounds
}

// NeedsAll reports whether every task of the lent form needs all the ranks, so that a rendezvous can end each phase.
func (j *Job) NeedsAll() bool { return j.EndsWithAll && (j.Phases == 1 || j.Flat()) }

// A Buffer is a kind of memory.
type Buffer int

// The kinds of memory. An In or Out belongs to a stage, a Heard to a source of a hop,
// Tiles to whoever is doing the work, and each of the others to a rank.
const (
	InSrc Buffer = iota
	InDst
	InKept
	InPayload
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

// Payload is what rank has packed for an eager form, or has sent at its first stage.
func Payload(rank int) Span { return span(InPayload, rank) }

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

// Within returns the part of r that lies in s, which may be empty.
func (r Range) Within(s Range) Range {
	lo := max(r.Lo, s.Lo)
	return Range{lo, max(lo, min(r.Hi, s.Hi))}
}

// After returns the member of [0, n) that is i places after start, going round. Each
// rank goes through its peers from its own place, so that all do not fall on one.
func After(start, i, n int) int {
	if start+i >= n {
		return start + i - n
	}
	return start + i
}

// exchange returns the ends of the ith block that a rank copies, of one for each rank. A rank
// that pulls begins with its own block, since a peer that had read it would have taken its lines.
// On Ice Lake that takes a sixth off an Allgather of 16 to 256 KiB.
func (j *Job) exchange(rank, i int) (from, to int) {
	if j.Push {
		return rank, After(rank, i+1, j.Size)
	}
	return After(rank, i, j.Size), rank
}

// swapAll goes through a rendezvous that carries nothing beyond the first stage.
func swapAll(x Rendezvous, seat *Seat) {
	if seat.Wide {
		x.SwapWide()
		return
	}
	for stage := range seat.Stages {
		x.Swap(stage)
	}
}

// stageEager is the staged form of an algorithm whose payloads need no climbing.
func stageEager(a Startable, x Rendezvous, j *Job, seat *Seat) {
	if n := a.PayloadBytes(j, seat.Rank); n > 0 {
		x.Reserve(0, n)
		a.Pack(x, j, seat.Rank)
	}
	swapAll(x, seat)
	a.Collect(x, j, seat.Rank)
}

// noClimb is the Climb of an algorithm whose payloads need no climbing.
type noClimb struct{}

func (noClimb) Climb(Runner, *Job, int, *Block) {}

// lentOnly stands in for the forms that an algorithm does not have.
type lentOnly struct{ noClimb }

func (lentOnly) Collective() tuning.Collective { return tuning.LentOnly }
func (lentOnly) Stage(Rendezvous, *Job, *Seat) {}
func (lentOnly) PayloadBytes(*Job, int) int    { return 0 }
func (lentOnly) Pack(Runner, *Job, int)        {}
func (lentOnly) Collect(Runner, *Job, int)     {}

// onePhase is the layout of a lent form in which any rank may touch any other's buffers.
func onePhase(footprint int) Layout {
	return Layout{Phases: 1, Footprint: footprint, EndsWithAll: true}
}

// needsAll is the Needs of a lent form in which each phase waits for all the ranks.
type needsAll struct{}

func (needsAll) Needs(needs []int, j *Job, rank, phase int) []int {
	for i := 1; i < j.Size && phase > 0; i++ {
		needs = append(needs, After(rank, i, j.Size))
	}
	return needs
}
