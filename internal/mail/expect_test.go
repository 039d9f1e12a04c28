package mail

import "testing"

func TestABoxExpectsOnlyLongMessagesFromAbroad(t *testing.T) {
	const abroad = 2
	team := newTeam(3)
	team.Boxes[abroad] = nil
	box := team.Boxes[0]
	team.post(0, 1, 0, long)
	team.post(0, abroad, 0, short)
	for _, from := range []int{abroad, AnySource} {
		if box.ExpectsFromAbroad(short) {
			t.Fatal("it expects a long message from abroad, with no receive for one")
		}
		r := team.post(0, from, 0, short+1)
		if !box.ExpectsFromAbroad(short) {
			t.Errorf("it does not expect the message from %d", from)
		}
		box.Cancel(r, Status{})
	}
}
