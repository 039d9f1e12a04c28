package schedule

// This file is the forms of a job that SetsOut, and chiefly the lent form of a reduction on one level.
//
// A caller soon rewrites its Src, and must then fetch back each line that a peer has read.
// So here a rank keeps its peers out of it. It first sets out the other ranks' slices in memory that
// is overwritten in whole lines, and then the holders fold from there.
//
// Unless the job SetsOutInKept, a rank that gets no result does let its Src be read. Its caller
// then fetches those lines back while the root's caller is fetching the result.

// setsOut reports whether a reduction takes this form.
func (j *Job) setsOut() bool { return j.SetsOut && j.Flat() && j.Size > 1 }

// laySetOut follows layLevels.
func (j *Job) laySetOut() {
	j.Phases, j.PeersFillDst = 2, false
	if j.Root != Everyone && j.SetsOutInKept {
		j.Kept = j.Bytes
	}
}

// foldsInPlace reports whether a job of any length has only the second phase to do, since it is
// in place. Its ranks need not agree on that: it changes nothing that another waits for.
func (j *Job) foldsInPlace() bool { return j.InPlace && j.Flat() && j.Root == Everyone }

// setOutIn returns where the peers find rank's vector. If it works in place, that is there already.
func (j *Job) setOutIn(rank int) Span {
	switch {
	case !j.setsOut():
		return Src(rank)
	case j.Root == Everyone || j.Root == rank:
		return Dst(rank)
	case j.SetsOutInKept:
		return Kept(rank)
	}
	return Src(rank)
}

// setOut is the first phase.
func (t *task) setOut(x Runner) {
	place := t.setOutIn(t.rank)
	if place == Src(t.rank) {
		return
	}
	for _, part := range [...]Range{{0, t.slice.Lo}, {t.slice.Hi, t.length}} {
		x.SetOut(place.Plus(part.Lo), Src(t.rank).Plus(part.Lo), part.Len())
	}
}

// foldSetOut is the second. The result first replaces an operand, whose lines the holder has just fetched.
func (t *task) foldSetOut(x Runner, by *bracketing) {
	var runs [MostChildren]Span
	for rank := range t.Size {
		runs[rank] = t.setOutIn(rank)
	}
	runs[t.rank] = Src(t.rank)
	first := t.Root
	if first == Everyone {
		first = after(t.rank, 1, t.Size)
	}
	for lo := t.slice.Lo; lo < t.slice.Hi; lo += t.tile {
		n, result := min(t.tile, t.slice.Hi-lo), Dst(first).Plus(lo)
		by.ofBlock[0][0].runFrom(x, runs[:], lo, 0, result, 0, n)
		for i := 1; i < t.Size && t.Root == Everyone; i++ {
			x.Copy(Dst(after(first, i, t.Size)).Plus(lo), result, n)
		}
	}
}

// swapsBlocks reports whether two ranks stage the blocks of an exchange that are too long
// for others to. Between two L3s that is quicker than lending, and a virtual machine's
// cores may lie so without our knowing.
func (j *Job) swapsBlocks() bool {
	return j.SetsOut && j.Size == 2 && !j.Unequal && j.Bytes <= LongestSwapped(j.Small)
}

// LongestSwapped returns the longest such block, given the longest that is staged otherwise.
func LongestSwapped(small int) int { return min(8*small, 64<<10) }
