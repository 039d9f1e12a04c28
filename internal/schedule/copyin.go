package schedule

// This file is the lent form of a reduction on one level, with copy-in.
//
// A caller soon rewrites its Src, and must then fetch back each line that a peer has read. So here a rank
// keeps its peers out of it. It first copies the other ranks' slices to memory that is overwritten in whole
// lines, and then the holders fold from there.
//
// Without CopyInScratch, a rank that gets no result does let its Src be read. Its caller
// then fetches those lines back while the root's caller is fetching the result.
//
// A job that has FoldInPlace and not CopyIn does only the second phase. Its ranks need not
// agree on that, since it changes nothing that another waits for.

// layCopyIn turns the layout that layLevels has set into the two phases of copy-in.
func (j *Job) layCopyIn() {
	j.Phases, j.PeersFillDst = 2, false
	if j.Root != Everyone && j.CopyInScratch {
		j.Kept = j.Bytes
	}
}

// copyOf returns where the peers find rank's vector. If it works in place, that is there already.
func (j *Job) copyOf(rank int) Span {
	switch {
	case !j.CopyIn:
		return Src(rank)
	case j.Root == Everyone || j.Root == rank:
		return Dst(rank)
	case j.CopyInScratch:
		return Kept(rank)
	}
	return Src(rank)
}

// copyIn is the first phase: it copies the other ranks' slices to where they will read them.
func (t *task) copyIn(x Runner) {
	place := t.copyOf(t.rank)
	if place == Src(t.rank) {
		return
	}
	for _, part := range [...]Range{{0, t.slice.Lo}, {t.slice.Hi, t.length}} {
		x.CopyIn(place.Plus(part.Lo), Src(t.rank).Plus(part.Lo), part.Len())
	}
}

// foldCopies is the last phase: it folds the rank's slice. The result first replaces an operand, whose lines the holder has just fetched.
func (t *task) foldCopies(x Runner, fold *Fold) {
	var runs [MostChildren]Vectors
	for rank := range t.Size {
		runs[rank].Span = t.copyOf(rank)
	}
	runs[t.rank].Span = Src(t.rank)
	first := t.Root
	if first == Everyone {
		first = After(t.rank, 1, t.Size)
	}
	for lo := t.slice.Lo; lo < t.slice.Hi; lo += t.tile {
		n, result := min(t.tile, t.slice.Hi-lo), Dst(first).Plus(lo)
		fold.RunFrom(x, runs[:], lo, Vectors{Span: result}, n)
		for i := 1; i < t.Size && t.Root == Everyone; i++ {
			x.Copy(Dst(After(first, i, t.Size)).Plus(lo), result, n)
		}
	}
}
