package mail

import (
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

// sharedFrom is the length from which a lent message is copied in pieces, by either end.
// Agreeing on that takes about six line transfers, which a shorter copy would not repay.
const sharedFrom = 32 << 10

// A loan is how far the copying of a lent message has got. It belongs to a request,
// and serves each message that the request sends.
//
// Each message has a range of positions, one for each byte, above those of the last.
// So the counts only rise, and an end that looks late sees that its message is finished.
type loan struct {
	// Whoever matches a long message writes these, and claimed publishes them.
	// They stay as they are while any of its pieces is claimed and not copied.
	dst, src        elem.Ref
	claimed, copied atomic.Uint64 // positions
	filled          wait.Flag     // the position up to which the sender has staged
	_               [len(elem.Pad{}) - 56]byte
}

// terms locate one message in a loan. Each end has its own copy.
type terms struct {
	loan       *loan
	begin, end uint64
}

// openLoan gives a send its terms. The gap tells a message that is not yet offered from the last.
func (r *Request) openLoan() {
	if r.own.loan == nil {
		r.own.loan = new(loan)
	}
	r.own.begin = r.own.end + 1 // step: loan.gap
	r.own.end = r.own.begin + uint64(len(r.Data))
	r.terms = r.own
}

// offer lets both ends claim pieces.
func (t *terms) offer(dst, src elem.Ref) { // steps: handover
	t.loan.dst, t.loan.src = dst, src
	t.loan.copied.Store(t.begin)  // step: loan.copied
	t.loan.claimed.Store(t.begin) // step: loan.claimable
}

// close finishes a message that is never offered.
func (t *terms) close() { t.loan.copied.Store(t.end) } // steps: handover; step: loan.closed

func (t *terms) matched() bool { return t.loan.copied.Load() >= t.begin }
func (t *terms) closed() bool  { return t.loan.copied.Load() >= t.end }

// copyPiece tries to claim and copy a piece of r's message. It reports whether there was one.
func (b *Box) copyPiece(r *Request) bool {
	if !r.hasTerms() {
		return false
	}
	at := r.loan.claimed.Load()
	if at < r.begin || at >= r.end { // step: loan.bounds
		return false
	}
	length, unit := int(r.end-r.begin), elem.Line*r.Type.Size
	share := min(length/2+unit-1, kernel.Chunk)                      // for each end, if both come
	if r.Kind == Sending && b.long.len > 0 && b.Row.Pushes(length) { // an exchange, in which each end has its own to push
		share = min(length+unit-1, b.Row.PushPiece)
	}
	n := min(uint64(max(1, share/unit)*unit), r.end-at)
	if !r.loan.claimed.CompareAndSwap(at, at+n) { // step: loan.claim
		return true
	}
	way := b.way(r.Kind != Sending, int(n))
	if b.Row.Streams(length, 2) {
		way = tuning.Stream
	}
	b.Guard.Enter() // step: drain.piece
	move.Copy(r.Type, r.loan.dst.Bytes()[at-r.begin:][:n], r.loan.src.Bytes()[at-r.begin:][:n], way)
	b.Guard.Exit()                     // step: drain.piece-exit
	if r.loan.copied.Add(n) == r.end { // step: loan.count
		r.partner.Wake() // step: loan.piece-wake
	}
	return true
}
