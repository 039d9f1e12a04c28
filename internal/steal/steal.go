// Package steal shares out the ranges of a loop. Each member starts on its own share,
// and one that runs out takes half of what a near member has left.
//
// # The protocol
//
// A member's piece is the run of units that it holds and has not begun, in one word.
// The member claims units from the front of it, and a thief takes the back half, each
// by one compare-and-swap. The thief claims the first unit of that half, and makes the
// rest its own piece, from which others may steal in turn. So the members at work on
// one heavy share can double at each step.
//
// A word says all that there is to know of a piece, so it does no harm if the word has
// changed and changed back. A member stores to its word only when that is empty, and
// nobody swaps an empty one. So each unit is claimed once. A member stops only when its
// own piece is empty, so all are claimed by the time that all have stopped.
//
// Thieves find pieces by the tree of the plan's blocks. A block has one word, with a mark
// for each child that has work. A thief climbs to its lowest block with a mark, and follows
// marks down. So a search reads a few words a level, and stays in an L3 while that has work.
//
// Marks are only hints. Whoever fills a piece, or finds a marked child empty, corrects
// the marks above it. It compares each mark with its child again after changing it, so of
// two members that race, the later leaves it right. A block's word has the number of its
// loop, and one from an earlier loop counts as all marked, so a loop starts with no writes
// to the blocks.
//
// Nobody waits: a thief that follows a stale mark corrects it, and one that finds no mark
// stops. It may therefore miss a half that another thief has taken and not yet marked. That costs
// balance and nothing else. proof/steal.pml is the model.
//
// The caller makes all members meet between Begin and the first Next, and again before
// the next Begin. A loop that is given up leaves a table in any state, so the next has a new one.
package steal

import "github.com/lockstep/lockstep/internal/elem"

// A Member is one rank's side of a Table. Only that rank calls its methods.
type Member struct {
	leaf node // its word is the member's piece

	rank   int
	places []int  // by level, which child of its block the member is in
	number uint64 // of the current loop, from 1
	loop   loop
	share  share // the share that its piece is part of
	// claimed is how many units it last claimed, and left is its piece just after that claim.
	claimed int
	left    piece
	// The indices [next, end) are claimed, and Next has not yet returned them.
	next, end int
	_         elem.Pad
}

// Begin starts a loop over n indices, in ranges of grain, or of any length if that is 0.
// Neither is negative. The first range of the member's share is its own from now.
func (m *Member) Begin(n, grain int) {
	m.number++
	m.loop.cut(n, grain)
	m.share = m.loop.share(m.rank)
	m.hold(newPiece(m.rank, 0, m.share.units))
}

// Next returns a range that no other call returns, or false if it can find no more.
func (m *Member) Next() (lo, hi int, ok bool) {
	if m.next == m.end && !m.claim() && !m.steal() {
		return 0, 0, false
	}
	lo = m.next
	m.next = m.loop.rangeEnd(lo, m.end)
	return lo, m.next, true
}

// hold claims the first unit of p, if it has one, and makes the rest the member's piece.
func (m *Member) hold(p piece) {
	units := min(1, p.len())
	m.record(p, units)
	m.leaf.word.Store(uint64(m.left)) // step: steal.hold
}

// record notes that the member has claimed so many units from the front of p.
func (m *Member) record(p piece, units int) {
	m.claimed, m.left = units, p.withoutFirst(units)
	m.next, m.end = m.share.start(p.lo()), m.share.start(p.lo()+units)
}

// claim takes units from the member's own piece, and reports whether there were any.
func (m *Member) claim() bool {
	for {
		p := m.leaf.piece()
		if p.len() == 0 {
			return false
		}
		units := 1
		if m.loop.grain == 0 && p == m.left { // after a steal from its piece, a member claims one unit again
			units = m.share.nextClaim(m.claimed, p.len())
		}
		if m.leaf.word.CompareAndSwap(uint64(p), uint64(p.withoutFirst(units))) { // step: steal.claim
			m.record(p, units)
			return true
		}
	}
}

// steal takes half of another member's piece, and reports whether it found one.
func (m *Member) steal() bool {
	m.leaf.correctMarks(m.number)
	for {
		victim, p := m.search()
		if victim == nil {
			return false
		}
		if m.rob(victim, p) {
			return true
		}
	}
}

// rob takes the back half of a leaf's piece, unless that is no longer p.
func (m *Member) rob(victim *node, p piece) bool {
	front, back := p.halves()
	if !victim.word.CompareAndSwap(uint64(p), uint64(front)) { // step: steal.rob
		return false
	}
	m.share = m.loop.share(back.origin())
	m.hold(back)
	m.leaf.correctMarks(m.number) // step: steal.mark
	return true
}

// search returns a near leaf with work, and its piece. It returns nil if it sees no mark.
func (m *Member) search() (*node, piece) {
	for {
		at := m.leaf.parent
		for at.marks(m.number) == 0 {
			at = at.parent
			if at == nil {
				return nil, 0
			}
		}
		at = at.descend(m.number, m.places)
		if at.isLeaf() {
			if p := at.piece(); p.len() > 0 {
				return at, p
			}
		}
		at.correctMarks(m.number)
	}
}
