package main

import (
	"strings"
	"testing"
	"time"
)

func TestARivalWithAnotherAnswerIsRefused(t *testing.T) {
	dst := []int{1, 2}
	add := func(name string, n int) entrant { return calling(name, func() { dst[1] += n }) }
	if _, err := agreeing(dst, add(ours, 1), add("right", 1)); err != nil {
		t.Error(err)
	}
	if _, err := agreeing(dst, add(ours, 1), add("right", 1), add("wrong", 2)); err == nil || !strings.Contains(err.Error(), "from wrong") {
		t.Errorf("got %v", err)
	}
}

func TestTheFastestOfANameCountsAndIsSummedUp(t *testing.T) {
	taking := func(name string, call time.Duration) entrant {
		return entrant{name, func(count, _ int) (time.Duration, error) { return time.Duration(count) * call, nil }}
	}
	var results []result
	for _, c := range []struct {
		name     string
		elements int
		rival    time.Duration
	}{{"short", 10, 50}, {"long", 1000, 800}} {
		r, err := race{c.name, c.elements, func() (lineUp, error) {
			return lineUp{entrants: []entrant{taking(ours, 100), taking("them", c.rival), taking("them", 9000)}}, nil
		}}.measure(3, 0)
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, r)
	}
	var out strings.Builder
	report(&out, group{}, results, false)
	for _, want := range []string{"| long | 100.0 | 8.00 |", "geometric mean 2.00×, worst 0.50× (short), and from 1000 elements 8.00× (long)."} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

// The short cases are enough to show that every rival is given the same job as we are.
func TestRivalsAgreeWithUs(t *testing.T) {
	var out strings.Builder
	cases := `^exact-(short|two)/.*/64$|^dense/.*/(30|10x10)$|^rows/.*/3/8$|^sparse.*/4096$|^elementwise.*/1024$`
	if !testing.Short() {
		cases += `|^gcc/.*/1023$`
	}
	if err := run(t.Context(), settings{rounds: 1, cases: cases}, &out); err != nil {
		t.Fatal(err)
	}
	for _, g := range []string{"exact-short", "exact-two", "dense", "rows", "sparse", "sparse-power-law", "sparse-new", "elementwise"} {
		if !strings.Contains(out.String(), "## "+g+"\n") {
			t.Errorf("the group %s did not run", g)
		}
	}
}
