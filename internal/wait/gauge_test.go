package wait

import (
	"testing"
	"time"
)

func TestAGaugeFollowsMostOfItsLatestTimings(t *testing.T) {
	// n and f are timings, near and far. A capital is one of a mark that has not changed.
	for timings, want := range map[string]bool{
		"": false, "ff": false, "fff": true, "nnnnnnnnfff": true, "fnfnfnfnf": false, "fFFFF": false,
		"ffffffffnn": true, "ffffffffnnn": false, "fffNNNN": true,
	} {
		var g gauge
		mark := uint64(0)
		for _, timing := range timings {
			if timing == 'n' || timing == 'f' {
				mark++
			}
			took := FarFrom
			if timing == 'n' || timing == 'N' {
				took--
			}
			g.note(mark, took)
		}
		if g.Far != want {
			t.Errorf("after %q, Far is %v", timings, g.Far)
		}
	}
}

func TestARankIsFarOnlyFromANeighbourThatGaugesToo(t *testing.T) {
	defer func(from time.Duration) { FarFrom = from }(FarFrom)
	FarFrom = -time.Hour
	var a, b, lonely, absent Waiter
	for range surest {
		a.Gauge(&b)
		b.Gauge(&a)
		lonely.Gauge(&absent)
	}
	if !a.Far || !b.Far || lonely.Far {
		t.Errorf("the pair's Far is %v and %v, and the lonely rank's %v", a.Far, b.Far, lonely.Far)
	}
}
