package pin

import "testing"

func TestACPUIsHeldByOneTeamAtATime(t *testing.T) {
	var a, b, c Claim
	a.Book(2, 4, []int{0, 2000})
	b.Book(2, 4, []int{2000, 3})
	if !a.Holds() || a.Fills || b.Holds() || !b.Fits || !b.Fills || Crowded() {
		t.Errorf("two teams that fit: %+v, %+v", a, b)
	}
	c.Book(1, 4, []int{7})
	a.Book(2, 4, []int{0, 2000})
	if c.Holds() || c.Fits || !a.Holds() || !Crowded() {
		t.Errorf("a third that does not: %+v, %+v", a, c)
	}
	a.Release()
	b.Book(2, 4, []int{2000, 3})
	if !b.Holds() || Crowded() {
		t.Errorf("once the first has left: %+v", b)
	}
	b.Release()
	c.Release()
	if ledger.ranks != 0 || isHeld(2000) {
		t.Errorf("%d ranks are left", ledger.ranks)
	}
}
