package pin

import "testing"

func TestACPUIsHeldByOneTeamAtATime(t *testing.T) {
	var a, b, c Reservation
	a.Reserve(2, 4, []int{0, 2000})
	b.Reserve(2, 4, []int{2000, 3})
	if !a.Holds() || a.Fills || b.Holds() || !b.Fits || !b.Fills || Crowded() {
		t.Errorf("two teams that fit: %+v, %+v", a, b)
	}
	c.Reserve(1, 4, []int{7})
	a.Reserve(2, 4, []int{0, 2000})
	if c.Holds() || c.Fits || !a.Holds() || !Crowded() {
		t.Errorf("a third that does not: %+v, %+v", a, c)
	}
	a.Release()
	b.Reserve(2, 4, []int{2000, 3})
	if !b.Holds() || Crowded() {
		t.Errorf("once the first has left: %+v", b)
	}
	b.Release()
	c.Release()
	if reserved.ranks != 0 || isHeld(2000) {
		t.Errorf("%d ranks are left", reserved.ranks)
	}
}

func TestATeamBetweenRunsHoldsNothing(t *testing.T) {
	var a, b Reservation
	for range 3 {
		a.Reserve(2, 2, []int{0, 1})
		if !a.Holds() || !a.Fits || !a.Fills {
			t.Fatalf("alone: %+v", a)
		}
		a.Release()
	}
	b.Reserve(2, 2, []int{1, 0})
	if a.Holds() || !b.Holds() || Crowded() {
		t.Errorf("between the first team's runs: %+v, %+v", a, b)
	}
	a.Reserve(2, 2, []int{0, 1})
	if a.Holds() || a.Fits || !Crowded() {
		t.Errorf("beside the second: %+v", a)
	}
	b.Release()
	a.Release()
	a.Reserve(1, 2, []int{5})
	a.Release()
	a.Reserve(1, 2, []int{6})
	if !a.Holds() || a.Fills || Crowded() || isHeld(5) || !isHeld(6) {
		t.Errorf("on other CPUs: %+v", a)
	}
	a.Release()
}
