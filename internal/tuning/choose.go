package tuning

// A Collective is an algorithm of package schedule, as far as the choice of its variant goes.
type Collective uint8

// The collectives.
const (
	Barrier Collective = iota
	Bcast
	Reduce // to a root, or to everyone
	ReduceScatter
	Scan
	Gather
	Scatter
	Allgather
	Alltoall
	NeighborAllgather
	NeighborAlltoall
	Parts
	LentOnly // an algorithm that has no other form
)

// A Call is what the choice knows of one call. All ranks agree on it, but for InPlace.
type Call struct {
	Collective
	// Bytes is the length of the vector, or of one rank's block. If the blocks are Unequal, it is their total.
	Bytes int

	Started, Rooted, Unequal bool
	Pointers                 bool // the elements hold some, so they must stay where the collector sees them
	InPlace                  bool // it is a reduction, and the rank's dst is its src
}

// A Form is the way in which a call's data reaches its readers. Package schedule describes each.
type Form uint8

// The forms.
const (
	Lent Form = iota
	Staged
	Eager
)

// A Variant is how one call is done.
type Variant struct {
	Form Form
	// Doubling has a staged gather carry all the blocks of a half at each stage. Otherwise readers fetch each block from its owner.
	Doubling bool
	// ByHops has a staged reduction take a level at a time, and not a stage.
	ByHops bool
	// Transpose has a lent Alltoall join its thin blocks level by level.
	Transpose bool
	// Push has the sender copy, where either side could.
	Push bool
	// These serve a lent reduction on one level. Row explains each, under the same name.
	CopyIn, CopyInScratch, FoldInPlace bool
	// StreamFrom is the footprint of one rank from which it writes dst by the way Stream.
	StreamFrom int
}

// Choose returns the variant of a call.
func (t *Table) Choose(c Call) Variant {
	v := Variant{Push: t.Pushes(t.Ranks * c.Bytes), StreamFrom: t.streamFrom}
	switch {
	case c.Started && t.eager(c):
		v.Form = Eager
	case !c.Started && t.staged(c):
		v.Form = Staged
	}
	if c.InPlace { // it has just read the lines that it writes, and streaming over those loses a sixth
		v.StreamFrom = never
	}
	switch c.Collective {
	case Bcast:
		if v.Push { // a rank has one buffer where other calls have two: on Zen 3, a quarter off 16 MiB
			v.StreamFrom += min(v.StreamFrom, never-v.StreamFrom)
		}
	case Reduce:
		v.ByHops = t.Wide
		v.CopyIn = t.flat() && t.Ranks > 1 && c.fits(c.Bytes, t.CopyIn) && !t.Streams(2*c.Bytes, t.PerL3)
		v.CopyInScratch = t.CopyInScratch
		v.FoldInPlace = t.flat() && t.FoldInPlace && c.InPlace && !c.Rooted
	case ReduceScatter:
		v.ByHops = t.Wide && c.Bytes <= t.limits.scatterByHops
	case Gather:
		v.Doubling = !t.flat()
	case Allgather:
		v.Doubling = t.Ranks > 2 && t.Ranks*c.Bytes <= t.limits.allgather
		v.Push = v.Push || c.Bytes > t.Partial // a block that goes to many is then read from memory only once
	case NeighborAllgather: // a line that several pull crosses back once, where each that is pushed does: twice the speed on a far Zen 3
		v.Push = false
	case Alltoall:
		v.Transpose = t.isThin(c.Bytes)
	}
	return v
}

// staged reports whether a blocking call takes the staged form.
func (t *Table) staged(c Call) bool {
	l, all := &t.limits, t.Ranks*c.Bytes
	pair := t.Ranks == 2 && !c.Unequal && c.fits(c.Bytes, t.PairStage)
	switch c.Collective {
	case Barrier:
		return true
	case Bcast: // on Zen 5, staging a pair's 8 KiB takes a third to a half off with a fixed root
		return c.fits(c.Bytes, l.bcast) || pair && c.Bytes <= t.Stage
	case Reduce:
		return c.Rooted && c.fits(c.Bytes, l.reduce) || !c.Rooted && c.fits(c.Bytes, l.allreduce)
	case ReduceScatter:
		return c.fits(c.Bytes, l.reduceScatter)
	case Scan:
		return c.fits(c.Bytes, l.scan)
	case Gather:
		return !c.Unequal && c.fits(all, l.gather)
	case Scatter:
		return c.fits(c.Bytes, t.Stage) && all <= l.scatter
	case Allgather:
		return pair || t.eager(c) || !c.Unequal && c.fits(all, l.allgather)
	case Alltoall:
		return pair || t.eager(c)
	case NeighborAllgather:
		return c.fits(c.Bytes, t.Stage)
	case NeighborAlltoall:
		return c.fits(c.Bytes, t.Stage) && t.Dims*c.Bytes <= t.Stage
	case Parts:
		return t.flat() && c.fits(c.Bytes, l.eagerReduce/2)
	}
	return false
}

// eager reports whether a started call takes the eager form.
func (t *Table) eager(c Call) bool {
	switch l := &t.limits; c.Collective {
	case Barrier:
		return true
	case Bcast:
		return c.fits(c.Bytes, l.eagerBcast)
	case Reduce:
		return c.fits(c.Bytes, l.eagerReduce)
	case Allgather: // each rank reads every payload, so it serves only one L3
		return !c.Unequal && (c.Bytes == 0 || t.flat() && c.fits(c.Bytes, t.Stage))
	case Alltoall:
		return !t.isThin(c.Bytes) && c.fits(c.Bytes, t.Stage) && t.Ranks*c.Bytes <= l.alltoall
	}
	return false
}

// fits reports whether n bytes of the call's elements may be copied to raw memory, given a limit.
func (c *Call) fits(n, limit int) bool { return n <= limit && (!c.Pointers || n == 0) }

func (t *Table) isThin(n int) bool { return 0 < n && n <= t.Thin }
