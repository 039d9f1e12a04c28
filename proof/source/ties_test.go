package source_test

import (
	"strings"
	"testing"
)

func TestATieLocatesItsLine(t *testing.T) {
	lib, err := readToy(t)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, tie := range lib.Ties {
		code, _, _ := strings.Cut(strings.Split(toy[tie.Path], "\n")[tie.Line-1], " //")
		got += tie.Model + " " + tie.Fault + code + "\n"
	}
	const want = "toy NO_STORE\tb.count.Store(1)\ntoy NO_FENCE\twait.Fence()\ntoy NO_LOCK\tb.mu.Lock()\ntoy LATE_LOCK\tb.mu.Lock()\n"
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTagsAndModelsCannotComeApartUnseen(t *testing.T) {
	for _, c := range []struct {
		oldNew []string
		want   string
	}{
		{[]string{"step: toy.lock; ", ""}, "names toy.lock, and no line has that tag"},
		{[]string{" toy.ring toy.", " toy."}, "no model names the tag toy.ring"},
		{[]string{"Store(2)", "Store(2) // step: toy.store"}, "toy.store is also at ranks/calls.go:29"},
		{[]string{"step: toy.store", "step: toy.fence", "step: toy.fence", "step: toy.store"}, "toy.fence comes before toy.store"},
		{[]string{"b.mu.Lock() //", "//"}, "has no code on its line"},
		{[]string{"b.count.Store(2)", "wait.Fence()"}, "no model has a fault for the fence ranks/calls.go:31"},
		{[]string{"toy.fence=NO_FENCE", "toy.fence"}, "no model has a fault for the fence ranks/calls.go:30"},
		{[]string{"steps: guard", "steps: sentry"}, "has none of the kinds"},
		{[]string{"need[T](nil)", ""}, `need has the tag "steps: check", but no call`},
		{[]string{"\tthen()", "\tthen() // steps: check"}, "is on no function or field"},
		{[]string{"b.count.Add(1)", "_ = b.count.Add(1)"}, "is on no call that is a statement"},
		{[]string{"Faults: NO_LOCK ", "Faults: "}, "no Faults line that lists NO_LOCK"},
		{[]string{"|| LATE_LOCK", "/* LATE_LOCK */"}, "does not use the fault LATE_LOCK"},
	} {
		if _, err := readToy(t, c.oldNew...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("after the changes %q, want %q, got: %v", c.oldNew, c.want, err)
		}
	}
}
