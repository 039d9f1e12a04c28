package mail

import (
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/wait"
)

// Budget is the most bytes that one rank's buffered messages hold while they are
// in flight. Those that fit in their cells do not count.
const Budget = 1 << 20

// An arena is a sender's budget, and the buffers on which it is spent.
//
// Only the messages in flight count against the budget. A buffer outlives its
// message, and stays in its slot for the next, until the arena needs it elsewhere.
type arena struct {
	// spent counts every byte ever buffered. Receivers add the bytes that they have
	// taken to the accounts.
	spent, seenRepaid int64
	accounts          *[8]account
	debtors           []*link // the links on which it has spent since it last pressed them

	stocked   []*link          // the links that may have buffers
	inSlots   int              // the bytes of those buffers
	reclaimAt int              // the value of inSlots at which to reclaim again
	spare     map[int][][]byte // by length
}

// An account is a line of its own for one of the sender's first links, which the later
// links share. An atomic addition would hold its receiver up until the whole message had
// crossed, so the first link has a plain counter.
type account struct {
	byFirst  wait.Flag
	byOthers atomic.Int64
	_        [len(elem.Pad{}) - 16]byte
}

// open gives the sender's nth link its account.
func (a *arena) open(l *link, n int) {
	if a.accounts == nil {
		a.accounts = new([8]account)
	}
	l.account, l.firstInAccount = &a.accounts[n%len(a.accounts)], n < len(a.accounts)
}

// repay gives n bytes back to the link's sender.
func (l *link) repay(n int) { // steps: handover
	if l.firstInAccount {
		l.account.byFirst.Set(l.account.byFirst.Load() + uint64(n))
	} else {
		l.account.byOthers.Add(int64(n)) // step: handover
	}
}

// affords reports whether n more bytes may be in flight.
func (a *arena) affords(n int) bool {
	if a.spent+int64(n)-a.seenRepaid > Budget {
		a.seenRepaid = 0
		for i := range a.accounts {
			a.seenRepaid += int64(a.accounts[i].byFirst.Load()) + a.accounts[i].byOthers.Load()
		}
	}
	return a.spent+int64(n)-a.seenRepaid <= Budget
}

// bufferOf returns n bytes for the link's next message.
func (a *arena) bufferOf(l *link, n int) []byte {
	slot := l.nextSlot()
	if slot == spilled {
		buffer := make([]byte, n)
		l.tail.spill = &buffer[0]
		return buffer
	}
	if n > len(l.buffers[slot]) {
		a.stock(l, slot, move.StagingSize(n))
	}
	return l.buffers[slot][:n]
}

// stock gives a slot a buffer of this size.
func (a *arena) stock(l *link, slot, size int) {
	if a.inSlots+size > max(2*Budget, a.reclaimAt) {
		a.reclaim()
	}
	a.inSlots += size - len(l.buffers[slot])
	if spare := a.spare[size]; len(spare) > 0 {
		l.buffers[slot], a.spare[size] = spare[len(spare)-1], spare[:len(spare)-1]
	} else {
		l.buffers[slot] = move.NewStaging(size)
		l.sender.allocated += move.StagingBytes(size)
	}
	if !l.stocked {
		l.stocked, a.stocked = true, append(a.stocked, l)
	}
}

// reclaim makes the buffers of all free slots the spare ones. The next reclaim waits until
// the rest have doubled, so each byte pays for a constant part of it.
func (a *arena) reclaim() {
	if a.spare == nil {
		a.spare = map[int][][]byte{}
	}
	for size, spare := range a.spare {
		clear(spare[:cap(spare)])
		a.spare[size] = spare[:0]
	}
	a.stocked = slices.DeleteFunc(a.stocked, func(l *link) bool {
		l.stocked = false
		free := l.freeSlots()
		for slot, buffer := range l.buffers {
			switch {
			case buffer == nil:
			case free&(1<<slot) == 0:
				l.stocked = true
			default:
				l.buffers[slot], a.spare[len(buffer)] = nil, append(a.spare[len(buffer)], buffer)
				a.inSlots -= len(buffer)
			}
		}
		return !l.stocked
	})
	a.reclaimAt = 2 * a.inSlots
}
