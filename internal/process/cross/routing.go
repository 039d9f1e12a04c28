package cross

import (
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// This file moves blocks that have one sender and one receiver each. All that one process has for another in a segment goes
// as one message. It is sent at once, and the rendezvous goes on meanwhile, so a short call takes no longer than a Barrier.

// A cargo is the blocks of one segment.
type cargo interface {
	bytesTo(process int) int
	bytesFrom(process int) int
	// pack and unpack copy the blocks to and from a message, and copyOwn those that stay in the process.
	pack(x Transport, to int, message schedule.Span)
	unpack(x Transport, from int, message schedule.Span)
	copyOwn(x Transport)
}

// A rendezvousKind is how a call's processes have their rendezvous.
type rendezvousKind int

const (
	byStages rendezvousKind = iota
	// byCargo is for a call in which every process has a message for every other, so that those are the rendezvous.
	// If processes are in different calls, one of them receives a message with a signature that is not its own.
	byCargo
	none
)

// segmentsFor returns how many segments two processes take for so many bytes.
func (p *Job) segmentsFor(bytes int) int {
	return schedule.Ceil(bytes, max(1, min(frameBytes, p.Segment/min(p.Processes, schedule.MostChildren))))
}

// route plans a segment.
func (p *Job) route(x Transport, segment int, rendezvous rendezvousKind, c cargo) {
	paced := segment > 0 && answers(segment)
	if segment > 0 {
		rendezvous = none
	}
	for i := 1; i < p.Processes; i++ {
		if to := schedule.After(p.Process, i, p.Processes); c.bytesTo(to) > 0 {
			message := x.Reserve(c.bytesTo(to))
			c.pack(x, to, message)
			x.Send(to, message, c.bytesTo(to))
		} else if paced && c.bytesFrom(to) > 0 {
			x.Send(to, schedule.Span{}, 0)
		}
	}
	arrived := map[int]schedule.Span{}
	receive := func(from int) schedule.Span {
		if _, has := arrived[from]; !has {
			arrived[from] = x.Receive(from, c.bytesFrom(from))
		}
		return arrived[from]
	}
	for i := p.Processes - 1; i > 0 && rendezvous == byCargo; i-- {
		receive(schedule.After(p.Process, i, p.Processes))
	}
	// A stage's message says that its sender has heard from all of its half. A half of one process has nobody
	// to hear from, so any cargo that it has sent already says that.
	for i := 0; i < len(p.stages) && rendezvous == byStages; i++ {
		stage := p.stages[i]
		own, other := stage.Halves(p.Process)
		for _, reader := range stage.Readers(p.Process) {
			if own.Len() > 1 || c.bytesTo(reader) == 0 {
				x.Send(reader, schedule.Span{}, 0)
			}
		}
		peer := stage.Peer(p.Process)
		if c.bytesFrom(peer) > 0 {
			receive(peer)
		}
		if other.Len() > 1 || c.bytesFrom(peer) == 0 {
			x.Receive(peer, 0)
		}
	}
	x.EndRendezvous()
	c.copyOwn(x)
	for i := p.Processes - 1; i > 0; i-- {
		if from := schedule.After(p.Process, i, p.Processes); c.bytesFrom(from) > 0 {
			c.unpack(x, from, receive(from))
		} else if paced && c.bytesTo(from) > 0 {
			x.Receive(from, 0)
		}
	}
}

// alltoall takes a message to each process. It lists no blocks, since they are as many as its ranks times all the ranks.
func alltoall(x Transport, p *Job, segment int) (more bool) {
	most := 0
	for _, ranks := range p.ranksOf {
		most = max(most, len(ranks))
	}
	segments := max(1, min(p.Bytes, p.segmentsFor(most*most*p.Bytes)))
	lo, hi := topo.Block(p.Bytes, segments, segment)
	rendezvous := byCargo
	if p.Bytes == 0 {
		rendezvous = byStages
	}
	p.route(x, segment, rendezvous, allBlocks{p, schedule.Range{Lo: lo, Hi: hi}})
	return segment+1 < segments
}

// allBlocks is the same part of each block of an Alltoall. A message has them by sender, and then by receiver.
type allBlocks struct {
	*Job
	part schedule.Range
}

func (b allBlocks) bytesTo(process int) int {
	return len(b.Own) * len(b.ranksOf[process]) * b.part.Len()
}
func (b allBlocks) bytesFrom(process int) int { return b.bytesTo(process) }

// A place returns where the block lies that the ith sender has for the jth receiver, which are those of two processes.
type place func(i, j int) schedule.Span

func (b allBlocks) inSrc(to int) place {
	return func(i, j int) schedule.Span { return schedule.Src(i).Plus(b.ranksOf[to][j]*b.Bytes + b.part.Lo) }
}

func (b allBlocks) inDst(from int) place {
	return func(i, j int) schedule.Span { return schedule.Dst(j).Plus(b.ranksOf[from][i]*b.Bytes + b.part.Lo) }
}

func (b allBlocks) inMessage(message schedule.Span, to int) place {
	return func(i, j int) schedule.Span { return message.Plus((i*len(b.ranksOf[to]) + j) * b.part.Len()) }
}

func (b allBlocks) pack(x Transport, to int, message schedule.Span) {
	b.copy(x, b.Process, to, b.inMessage(message, to), b.inSrc(to))
}

func (b allBlocks) unpack(x Transport, from int, message schedule.Span) {
	b.copy(x, from, b.Process, b.inDst(from), b.inMessage(message, b.Process))
}

func (b allBlocks) copyOwn(x Transport) {
	b.copy(x, b.Process, b.Process, b.inDst(b.Process), b.inSrc(b.Process))
}

// copy shares out the blocks between two processes.
func (b allBlocks) copy(x Transport, from, to int, dst, src place) {
	receivers, n := len(b.ranksOf[to]), b.part.Len()
	if blocks := len(b.ranksOf[from]) * receivers; n > 0 {
		x.Share(blocks, blocks*n, func(x Worker, items schedule.Range) {
			for k := items.Lo; k < items.Hi; k++ {
				x.Copy(dst(k/receivers, k%receivers), src(k/receivers, k%receivers), n)
			}
		})
	}
}
