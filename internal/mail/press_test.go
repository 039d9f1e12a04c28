package mail

import "testing"

func TestAReceiveLeavesTheLinksAloneUntilASenderWaits(t *testing.T) {
	p, sender, _ := newPair()
	p.connect(0, 1)
	first, second := p.lend(0, 1, 0, payload(1, short)), p.lend(0, 1, 1, payload(2, short))
	if r := p.post(1, 0, 0, short); r.Matched() || !sender.Advance(first, false) || !r.Finished() {
		t.Fatal("the receive has looked at the link, or the sender could not finish alone")
	}
	if sender.Advance(second, false) {
		t.Fatal("a send has finished with no receive")
	}
	// The sender looks only once, so its message must outlast a receive that does not match it.
	p.post(1, 0, 7, short)
	wantPayload(t, p.post(1, 0, 1, short).Data, 2)
	p.buffer(0, 1, 2, nil)
	if p.post(1, 0, 2, 0).Matched() {
		t.Error("a receive has looked at the link, long after the sender waited")
	}
}

func TestWildcardsWithNoLockTakeTheSendersInTurn(t *testing.T) {
	const senders = 5
	p := newTeam(1 + senders)
	for from := 1; from <= senders; from++ {
		p.connect(from, 0)
	}
	for from := 1; from <= senders; from++ {
		for range 3 {
			p.buffer(from, 0, from, payload(from, 8))
		}
	}
	for range 3 {
		seen := map[int]bool{}
		for range senders {
			data := make([]byte, 8)
			status, taken := p.Boxes[0].Take(&p.Group, AnySource, AnyTag, byteType, data, len(data))
			if !taken || seen[status.Source] || status.Tag != status.Source {
				t.Fatalf("got %v and %v, after the senders %v", status, taken, seen)
			}
			seen[status.Source] = true
			wantPayload(t, data, status.Source)
		}
	}
}

func TestAWildcardWithNoLockDoesNotOvertakeTheShelf(t *testing.T) {
	p := newTeam(3)
	p.connect(1, 0)
	p.connect(2, 0)
	p.buffer(1, 0, 0, nil)
	p.look(0)
	p.buffer(2, 0, 0, nil)
	if p.take(0, AnySource, 0, nil) {
		t.Error("it took a later message than the one on the shelf")
	}
	if !p.post(0, 1, 0, 0).Finished() || !p.take(0, AnySource, 0, nil) {
		t.Error("it takes none once the shelf is empty")
	}
}

func TestAProbeWithNoLockLeavesItsMessageForTake(t *testing.T) {
	p, _, receiver := newPair()
	p.connect(0, 1)
	p.buffer(0, 1, 5, payload(1, 8))
	p.buffer(0, 1, 6, payload(2, 4))
	if status, found := receiver.Probe(&p.Group, 0, AnyTag); !found || status != (Status{0, 5, 8}) || receiver.shelf.inOrder.len > 0 {
		t.Errorf("got %v and %v, with %d shelved", status, found, receiver.shelf.inOrder.len)
	}
	if status, found := receiver.Probe(&p.Group, 0, 6); !found || status != (Status{0, 6, 4}) {
		t.Errorf("behind the first, got %v and %v", status, found)
	}
}

func TestASenderWithNoFreeSlotGivesItsMessagesToPostedReceives(t *testing.T) {
	p := newTeam(2)
	link := p.connect(0, 1)
	for range 3 * slots {
		p.post(1, 0, 0, 0)
	}
	for range 3 * slots {
		p.buffer(0, 1, 0, nil)
	}
	if link.spills > 0 {
		t.Errorf("%d messages have spilled", link.spills)
	}
}
