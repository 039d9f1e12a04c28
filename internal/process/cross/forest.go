package cross

import (
	"cmp"
	"iter"
	"slices"

	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// This file is how the leaves of one tree are reduced when they lie in several processes.
// A process sends only the values of its maximal subtrees, as a block of ranks does: see [schedule.Fold].
//
// A short vector rides with the rendezvous. A long one goes up and down the tiers, in slices,
// as it does the levels of a machine: see package schedule's levels.go.

// A forest is one segment of a reduction between processes. The process's own leaves are Src(first) and those after it.
type forest struct {
	*Job
	x        Transport
	tree     schedule.OneTree
	leaves   int
	holdings []holding
	first    int
	// whole is a member that gets the whole result, so that a slice of it can be folded there, or else negative.
	whole int
	// carried says that the vector rides with the rendezvous.
	carried bool
	number  int            // of the segment
	bytes   schedule.Range // of the segment
}

// A value is where a subtree's vector starts.
type value struct {
	subtree schedule.Range
	at      schedule.Span
}

// newForest returns one segment of a reduction, and reports whether another segment follows.
func (p *Job) newForest(x Transport, tree schedule.OneTree, holdings []holding, segment int, carried bool) (f forest, more bool) {
	f = forest{Job: p, x: x, tree: tree, leaves: holdings[len(holdings)-1].Hi, holdings: holdings, whole: -1, carried: carried, number: segment}
	slices := p.Processes
	if carried {
		slices = 1
	}
	f.bytes, more = p.segment(segment, p.segmentBytes(slices))
	return f, more
}

// isShort reports whether a vector is better carried. Each stage after the first sends it again, where slices would not.
func (p *Job) isShort() bool { return p.Bytes <= p.Carried || p.height() == 1 }

// ownLeaves returns the process's own leaves, from the start of the segment.
func (f *forest) ownLeaves() (values []value) {
	for _, r := range f.holdings {
		for leaf := r.Lo; leaf < r.Hi && r.process == f.Process; leaf++ {
			values = append(values, value{schedule.Range{Lo: leaf, Hi: leaf + 1}, schedule.Src(f.first + len(values)).Plus(f.bytes.Lo)})
		}
	}
	return values
}

// cover returns the maximal subtrees of the leaves that some processes hold.
func (f *forest) cover(processes schedule.Range) []schedule.Range {
	var held []schedule.Range
	for _, r := range f.holdings {
		if processes.Has(r.process) {
			held = append(held, r.Range)
		}
	}
	return f.tree.CoverAll(f.leaves, held)
}

// laidOut returns the values of subtrees whose vectors have n bytes, and lie one after another.
func laidOut(subtrees []schedule.Range, first schedule.Span, n int) []value {
	values := make([]value, len(subtrees))
	for i, subtree := range subtrees {
		values[i] = value{subtree, first.Plus(i * n)}
	}
	return values
}

// advanced returns values that start n bytes further on.
func advanced(values []value, n int) []value {
	values = slices.Clone(values)
	for i := range values {
		values[i].at = values[i].at.Plus(n)
	}
	return values
}

func inOrder(values []value) []value {
	return slices.SortedFunc(slices.Values(values), func(a, b value) int { return cmp.Compare(a.subtree.Lo, b.subtree.Lo) })
}

// foldInto folds n bytes of the values to their maximal subtrees, whose vectors are stride apart.
func (f *forest) foldInto(out schedule.Span, stride int, values []value, n int) {
	if len(values) == 0 {
		return
	}
	covers, spans := make([][]schedule.Range, len(values)), make([]schedule.Vectors, len(values))
	for i, v := range inOrder(values) {
		covers[i], spans[i].Span = []schedule.Range{v.subtree}, v.at
	}
	fold := f.tree.Fold(f.leaves, covers...)
	f.shareTiles(f.x, n, len(values), func(x Worker, tile schedule.Range) {
		fold.RunFrom(x, spans, tile.Lo, schedule.Vectors{Span: out.Plus(tile.Lo), Stride: stride}, tile.Len())
	})
}

// folded returns where n bytes of the fold of values, which have so many maximal subtrees, lie. A single value stays where it is.
func (f *forest) folded(values []value, subtrees, n int) schedule.Span {
	if len(values) == 1 {
		return values[0].at
	}
	out := f.x.Reserve(subtrees * n)
	f.foldInto(out, n, values, n)
	return out
}

// carry is the rendezvous, with the partial results riding on it. It returns values that make up the whole tree, and
// those that make up all of it but the process's own leaves.
//
// At each stage two halves of the processes swap their values. If unwanted says that a half's are of no use to the other,
// it sends none, and the other's results lack them. If it says so of a half, it must say so of every larger half that contains that one.
func (f *forest) carry(unwanted func(half schedule.Range) bool) (known, heard []value) {
	known, n := f.ownLeaves(), f.bytes.Len()
	for _, stage := range f.stages {
		own, other := stage.Halves(f.Process)
		var ours, theirs []schedule.Range
		var out schedule.Span
		if !unwanted(own.Range) {
			ours = f.cover(own.Range)
			out = f.folded(known, len(ours), n)
			known = laidOut(ours, out, n)
		}
		if !unwanted(other.Range) {
			theirs = f.cover(other.Range)
		}
		in := laidOut(theirs, f.swap(f.x, stage, f.number, out, len(ours)*n, len(theirs)*n), n)
		known, heard = append(known, in...), append(heard, in...)
	}
	f.x.EndRendezvous()
	return known, heard
}

// A delivery gives some bytes of the result, which lie at data, to the members.
type delivery func(bytes schedule.Range, data schedule.Span)

// reduce delivers the segment of the result in one process, or in Everyone.
func (f *forest) reduce(to int, deliver delivery) {
	if f.carried {
		known, _ := f.carry(func(half schedule.Range) bool { return half.Has(to) })
		switch out := schedule.Dst(max(0, f.whole)).Plus(f.bytes.Lo); {
		case to != schedule.Everyone && to != f.Process:
		case f.whole >= 0 && len(known) > 1:
			f.foldInto(out, f.bytes.Len(), known, f.bytes.Len())
			deliver(f.bytes, out)
		default:
			deliver(f.bytes, f.folded(known, 1, f.bytes.Len()))
		}
		return
	}
	rendezvousOnTheWay := f.allSendToAll()
	if answers(f.number) && !rendezvousOnTheWay {
		f.rendezvous(f.x)
	}
	held := [][]value{f.ownLeaves()} // by tier, the process's slice of its own child's result
	for i := range f.tiers {
		held = append(held, f.rise(&f.tiers[i], held[i]))
	}
	if rendezvousOnTheWay {
		f.x.EndRendezvous()
	}
	data := held[len(f.tiers)][0].at
	for i, t := range slices.Backward(f.tiers) {
		f.sendDown(&t, data, to)
		switch {
		case to != schedule.Everyone && !t.own.Has(to):
			return
		case i == 0:
			f.receiveDown(&t, data, held[i], deliver)
		default:
			data = f.assemble(&t, data, held[i])
		}
	}
}

// allSendToAll reports whether each process hears from every other on the way up, which is
// then as good as a rendezvous. If processes are in different calls, one of them receives a message with a signature that is not its own.
func (f *forest) allSendToAll() bool {
	holders := map[int]bool{}
	for _, r := range f.holdings {
		holders[r.process] = true
	}
	return len(f.tiers) == 1 && len(holders) == f.Processes && f.bytes.Len()/f.record() >= f.Processes
}

// sliceOf returns the bytes of the segment that a process holds in a block.
func (f *forest) sliceOf(block schedule.Range, process int) schedule.Range {
	lo, hi := topo.Block(f.bytes.Len()/f.record(), block.Len(), process-block.Lo)
	return schedule.Range{Lo: f.bytes.Lo + lo*f.record(), Hi: f.bytes.Lo + hi*f.record()}
}

// holdersOf returns the processes of a block that hold some of these bytes, and which.
// Each process starts after itself, so that not all turn to one first, and its own part comes last.
func (f *forest) holdersOf(block, bytes schedule.Range) iter.Seq2[int, schedule.Range] {
	return func(yield func(int, schedule.Range) bool) {
		if bytes.Len() == 0 {
			return
		}
		owner := func(at int) int {
			return block.Lo + topo.Owner(f.bytes.Len()/f.record(), block.Len(), (at-f.bytes.Lo)/f.record())
		}
		all := schedule.Range{Lo: owner(bytes.Lo), Hi: owner(bytes.Hi-1) + 1}
		for i := range all.Len() {
			holder := all.Lo + schedule.After(max(0, f.Process+1-all.Lo)%all.Len(), i, all.Len())
			if !yield(holder, f.sliceOf(block, holder).Within(bytes)) {
				return
			}
		}
	}
}

// A section is some bytes of the values of a child.
type section struct {
	bytes  schedule.Range
	values []value
}

// rise takes the process's slice of its child's result, and returns its slice of the block's.
func (f *forest) rise(t *tier, values []value) []value {
	below, slice := f.sliceOf(t.own, f.Process), f.sliceOf(t.block, f.Process)
	subtrees := len(f.cover(t.own))
	for holder, bytes := range f.holdersOf(t.block, below) {
		if holder != f.Process && subtrees > 0 {
			f.x.Send(holder, f.folded(advanced(values, bytes.Lo-below.Lo), subtrees, bytes.Len()), subtrees*bytes.Len())
		}
	}
	var sections []section
	for _, child := range t.children {
		cover := f.cover(child)
		for holder, bytes := range f.holdersOf(child, slice) {
			if holder == f.Process {
				sections = append(sections, section{bytes, advanced(values, bytes.Lo-below.Lo)})
			} else if len(cover) > 0 {
				sections = append(sections, section{bytes, laidOut(cover, f.x.Receive(holder, len(cover)*bytes.Len()), bytes.Len())})
			}
		}
	}
	cover := f.cover(t.block)
	var out schedule.Span
	// A process that has every leaf folds them again on the way down, and a Dst may be one of them.
	if f.whole >= 0 && len(f.tiers) == 1 && !f.hasAll(t.own) {
		out = schedule.Dst(f.whole).Plus(slice.Lo)
	} else {
		out = f.x.Reserve(len(cover) * slice.Len())
	}
	f.foldSections(out, slice, sections)
	return laidOut(cover, out, slice.Len())
}

// foldSections folds a slice, in parts inside which no section ends.
func (f *forest) foldSections(out schedule.Span, slice schedule.Range, sections []section) {
	for lo, hi := slice.Lo, 0; lo < slice.Hi; lo = hi {
		var values []value
		hi = slice.Hi
		for _, p := range sections {
			if p.bytes.Has(lo) {
				values, hi = append(values, advanced(p.values, lo-p.bytes.Lo)...), min(hi, p.bytes.Hi)
			}
		}
		f.foldInto(out.Plus(lo-slice.Lo), slice.Len(), values, hi-lo)
	}
}

// hasAll reports whether some processes hold every leaf, and so need not be told the result.
func (f *forest) hasAll(processes schedule.Range) bool {
	return !slices.ContainsFunc(f.holdings, func(r holding) bool { return !processes.Has(r.process) })
}

// sendDown sends the process's slice of the result to the children that need it.
func (f *forest) sendDown(t *tier, data schedule.Span, to int) {
	slice, own := f.sliceOf(t.block, f.Process), slices.Index(t.children, t.own)
	for i := range t.children {
		child := t.children[schedule.After(own, i, len(t.children))]
		if to != schedule.Everyone && !child.Has(to) || f.hasAll(child) {
			continue
		}
		for holder, bytes := range f.holdersOf(child, slice) {
			if holder != f.Process {
				f.x.Send(holder, data.Plus(bytes.Lo-slice.Lo), bytes.Len())
			}
		}
	}
}

// receiveDown delivers the slice of the result that the process holds in its own child. data is
// its slice in the block, and values what it had on the way up.
func (f *forest) receiveDown(t *tier, data schedule.Span, values []value, deliver delivery) {
	below := f.sliceOf(t.own, f.Process)
	if f.hasAll(t.own) {
		deliver(below, f.folded(values, 1, below.Len()))
		return
	}
	for holder, bytes := range f.holdersOf(t.block, below) {
		if holder == f.Process {
			deliver(bytes, data.Plus(bytes.Lo-f.sliceOf(t.block, holder).Lo))
		} else {
			deliver(bytes, f.x.Receive(holder, bytes.Len()))
		}
	}
}

// assemble collects in scratch the slice that receiveDown delivers, and returns where it lies.
func (f *forest) assemble(t *tier, data schedule.Span, values []value) schedule.Span {
	below := f.sliceOf(t.own, f.Process)
	out := f.x.Reserve(below.Len())
	var all moves
	f.receiveDown(t, data, values, func(bytes schedule.Range, data schedule.Span) {
		all.add(out.Plus(bytes.Lo-below.Lo), data, bytes.Len())
	})
	all.share(f.x)
	return out
}

// toMembers is the delivery of a result that every Dst holds whole.
func (f *forest) toMembers(bytes schedule.Range, data schedule.Span) {
	if len(f.Own) == 1 && data == schedule.Dst(0).Plus(bytes.Lo) {
		return
	}
	var all moves
	all.add(schedule.Dst(0).Plus(bytes.Lo), data, bytes.Len())
	all.shareForEach(f.x, len(f.Own))
}
