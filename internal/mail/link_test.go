package mail

import "testing"

func TestALinkGrowsForABurstAndShrinksAgain(t *testing.T) {
	const burst = 10 * mostFreeCells
	p := newTeam(2)
	l := p.connect(0, 1)
	for id := range burst {
		p.lend(0, 1, 0, payload(id, tiny))
	}
	for id := range burst {
		wantPayload(t, p.receive(1, 0, 0, tiny).Data, id)
	}
	p.Boxes[0].Trim()
	circle := 1
	for c := l.tail.after; c != l.tail; c = c.after {
		circle++
	}
	if circle != l.cells || circle > mostFreeCells+2 {
		t.Errorf("the link has %d cells, and counts %d", circle, l.cells)
	}
}

func TestALinkIsTurnedToAnotherReceiverOnlyOnceAbandoned(t *testing.T) {
	for name, c := range map[string]struct {
		use          func(*team)
		left, turned bool
	}{
		"it is idle":                    {func(*team) {}, true, true},
		"it is watched":                 {func(*team) {}, false, false},
		"a buffered message is shelved": {func(p *team) { p.buffer(0, 1, 0, payload(1, short)) }, true, false},
		"a lent message is shelved":     {func(p *team) { p.lend(0, 1, 0, payload(1, short)) }, true, false},
	} {
		p := newTeam(3)
		l := p.connect(0, 1)
		c.use(p)
		p.look(1)
		if c.left {
			p.Boxes[1].forget()
		}
		p.Boxes[0].routes.sweep()
		if turned := p.connect(0, 2) == l; turned != c.turned {
			t.Errorf("%s, and it was turned: %v", name, turned)
		}
		if c.turned && p.swap(0, nil, new(Word), 1, 0) != NotBegun {
			t.Errorf("%s, and a word for its last receiver went on it", name)
		}
		p.buffer(0, 1, 0, payload(1, short))
		wantPayload(t, p.receive(1, 0, 0, short).Data, 1)
		if left := p.Boxes[2].Unreceived(); len(left) > 0 {
			t.Errorf("%s, and rank 2 got %v", name, left)
		}
	}
}

// The sends are ahead of the receives, so a receiver never has to search for a message.
func TestARankThatSendsToAllInTurnUsesItsLinksAgain(t *testing.T) {
	const ranks = 4 * fewLinks
	for _, ahead := range []int{0, 1, 4} {
		p := newTeam(ranks)
		for step := range ranks + ahead {
			for from := 0; from < ranks && step < ranks; from++ {
				p.buffer(from, (from+step)%ranks, 0, payload(from*ranks+step, short))
			}
			for from, shift := 0, step-ahead; from < ranks && shift >= 0; from++ {
				wantPayload(t, p.receive((from+shift)%ranks, from, 0, short).Data, from*ranks+shift)
			}
		}
		for _, b := range p.Boxes {
			if b.routes.made > 2*fewLinks || len(b.watched) > 2*mostWatched {
				t.Fatalf("%d steps ahead, rank %d has made %d links, and watches %d", ahead, b.Rank, b.routes.made, len(b.watched))
			}
		}
	}
}
