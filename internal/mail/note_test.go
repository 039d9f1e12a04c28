package mail

import "testing"

func TestANoteThatIsTakenFreesItsSlot(t *testing.T) {
	p := newTeam(2)
	link := p.connect(0, 1)
	sender, receiver := Port{p.Boxes[0], &p.Group, 0}, Port{p.Boxes[1], &p.Group, 1}
	for i := range uint64(3 * slots) {
		sender.SendNote(Note{i, ^i}, 1, 5)
		if _, taken := receiver.TakeNote(0, 6); taken {
			t.Fatalf("note %d was taken with another tag", i)
		}
		if got, taken := receiver.TakeNote(0, 5); !taken || got != (Note{i, ^i}) {
			t.Fatalf("as note %d came %v; taken is %t", i, got, taken)
		}
	}
	if link.spills > 0 {
		t.Errorf("%d notes have spilled", link.spills)
	}
}
