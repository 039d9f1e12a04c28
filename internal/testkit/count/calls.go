package count

import (
	"slices"

	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/tuning"
)

// A Call is one collective on float64s. Its size is the bytes in a vector, in one
// rank's block, or in a face of a halo.
type Call struct {
	Name string
	// Rooted gives the job a root, and bounds the call as one whose data starts or ends there.
	Rooted bool

	do     func(x *recorder)
	demand func(p problem) demand
	halo   bool
}

func blocking(a schedule.Algorithm) func(*recorder) { return func(x *recorder) { x.run(a) } }
func started(a schedule.Startable) func(*recorder)  { return func(x *recorder) { x.start(a) } }

func reduceScatter(x *recorder) { x.runShares(schedule.ReduceScatter) }

// onePartEach is an AllreduceParts whose first rendezvous finds that each rank has one part.
func onePartEach(x *recorder) {
	x.Sync()
	clear(x.seen) // the next rendezvous has other slots
	x.run(schedule.ReduceOnLine)
}

// Calls are all the collectives.
var Calls = []Call{
	{Name: "Barrier", do: blocking(schedule.Barrier), demand: problem.barrier},
	{Name: "Bcast", do: orWord(schedule.Bcast), demand: problem.bcast, Rooted: true},
	{Name: "Reduce", do: orWord(schedule.Reduce), demand: problem.reduce, Rooted: true},
	{Name: "Allreduce", do: orWord(schedule.Reduce), demand: problem.allreduce},
	{Name: "AllreduceParts", do: onePartEach, demand: problem.allreduceOnLine},
	{Name: "ReduceScatter", do: reduceScatter, demand: problem.reduceScatter},
	{Name: "Scan", do: blocking(schedule.Scan), demand: problem.scan},
	{Name: "Exscan", do: blocking(schedule.Exscan), demand: problem.exscan},
	{Name: "Gather", do: blocking(schedule.Gather), demand: problem.gather, Rooted: true},
	{Name: "Scatter", do: blocking(schedule.Scatter), demand: problem.scatter, Rooted: true},
	{Name: "Allgather", do: blocking(schedule.Allgather), demand: problem.allgather},
	{Name: "Alltoall", do: blocking(schedule.Alltoall), demand: problem.alltoall},
	{Name: "Gatherv", do: varying(tuning.Gather, true), demand: problem.gather, Rooted: true},
	{Name: "Scatterv", do: varying(tuning.Scatter, false), demand: problem.scatter, Rooted: true},
	{Name: "Allgatherv", do: varying(tuning.Allgather, false), demand: problem.allgather},
	{Name: "Allgatherv+counts", do: varying(tuning.Allgather, true), demand: problem.allgather},
	{Name: "Alltoallv", do: varying(tuning.Alltoall, false), demand: problem.alltoall},
	{Name: "NeighborAllgather", do: blocking(schedule.NeighborAllgather), demand: problem.neighbours},
	{Name: "NeighborAlltoall", do: blocking(schedule.NeighborAlltoall), demand: problem.neighbours},
	{Name: "ExchangeHalo", do: exchangeHalo, demand: problem.halo, halo: true},
	{Name: "Ibarrier", do: started(schedule.Barrier), demand: problem.barrier},
	{Name: "Ibcast", do: started(schedule.Bcast), demand: problem.bcast, Rooted: true},
	{Name: "Iallreduce", do: started(schedule.Reduce), demand: problem.allreduce},
	{Name: "Iallgather", do: started(schedule.Allgather), demand: problem.allgather},
	{Name: "Ialltoall", do: started(schedule.Alltoall), demand: problem.alltoall},
	{Name: "IexchangeHalo", do: started(schedule.Halo), demand: problem.halo, halo: true},
}

// Named returns the call of that name, which must be one of Calls.
func Named(name string) Call {
	return Calls[slices.IndexFunc(Calls, func(c Call) bool { return c.Name == name })]
}

// A Result is the count of one call.
type Result struct {
	Form Form
	// Time is the model's, in nanoseconds.
	Time float64
	// HandOffs has the most that cross each boundary on any chain of dependent ones.
	HandOffs [boundaries]int
	// Transfers is the lines that move between cores, flags and slots among them.
	Transfers int64
	// Across has the most payload bytes that enter or leave any one L3, and any one socket.
	Across [boundaries]int64
	// Operations is the copies and combinations of all ranks, and Busiest the most of one.
	Operations, Busiest int
	// Looks has the senders whose tables each rank read, in order.
	Looks [][]int
	// Layout is that of the lent form, and Streams says that its stores go round the caches.
	Layout  schedule.Layout
	Streams bool
}

// Count runs a call of a size in bytes. A call with no root ignores root.
func (c *Counter) Count(call Call, bytes, root int) Result {
	job := schedule.Job{Plan: c.Plan, Bytes: bytes, Record: element, Root: schedule.Everyone}
	if call.Rooted {
		job.Root = root
	}
	t := &trace{Counter: c, sent: make([][]int, c.Size())}
	for rank := range t.sent {
		t.sent[rank] = make([]int, c.stages)
	}
	if call.halo {
		shape, width := c.block(bytes)
		job.Bytes = width * element
		for rank := range c.Size() {
			t.faces = append(t.faces, c.Plan.NewFaces(rank, halo.NewBlock(shape, []int{width}), element))
		}
	}
	t.record(call, job)
	if slices.ContainsFunc(t.sent, func(lengths []int) bool { return slices.Max(lengths) > meet.Inline }) {
		t.record(call, job) // only now is it known which payloads fit in their slots
	}
	end := t.play()
	t.Time, t.HandOffs = end.time, end.handOffs
	for link, bytes := range t.payload {
		t.Across[boundaryOf(link)] = max(t.Across[boundaryOf(link)], bytes)
	}
	return t.Result
}

func (t *trace) record(call Call, job schedule.Job) {
	n := t.Size()
	t.Result, t.steps, t.payload = Result{Looks: make([][]int, n)}, make([][]step, n), make([]int64, t.links())
	lines, seen := make([]int, t.links()), make([]bool, t.stages*n)
	for rank := range n {
		clear(seen)
		before := t.Operations
		x := &recorder{trace: t, rank: rank, lines: lines, seen: seen}
		t.job = job
		call.do(x)
		x.end(noFlag)
		t.Busiest = max(t.Busiest, t.Operations-before)
	}
}

// block returns the inner cells and the halo's width of a block whose faces have
// about so many bytes. On a grid it is a cube, with one layer of ghosts.
func (m Machine) block(bytes int) (shape []int, width int) {
	if !m.Shaped {
		return []int{2 * bytes / element}, bytes / element
	}
	return slices.Repeat([]int{sideOf(bytes)}, 3), 1
}
