package wait

import (
	"testing"
	"time"
)

var near, far = Rhythm{ShortHold, false}, Rhythm{LongHold, true}

func TestAGaugeFollowsMostOfItsLatestTimings(t *testing.T) {
	// n and f are timings, near and far. A capital is one of a mark that has not changed.
	for timings, want := range map[string]Rhythm{
		"": near, "ff": near, "fff": far, "nnnnnnnnfff": far, "fnfnfnfnf": near, "fFFFF": near,
		"ffffffffnn": far, "ffffffffnnn": near, "fffNNNN": far,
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
		if got := g.bestRhythm(); got != want {
			t.Errorf("after %q, the rhythm is %v", timings, got)
		}
	}
}

func TestARankIsFarOnlyFromAPeerThatGaugesToo(t *testing.T) {
	defer func(from time.Duration) { FarFrom = from }(FarFrom)
	FarFrom = -time.Hour
	var a, b, lonely, absent Waiter
	for range surest {
		a.Gauge(&b)
		b.Gauge(&a)
		lonely.Gauge(&absent)
	}
	if a.Rhythm != far || b.Rhythm != far || lonely.Rhythm != near {
		t.Errorf("the pair's rhythms are %v and %v, and the lonely rank's is %v", a.Rhythm, b.Rhythm, lonely.Rhythm)
	}
}
