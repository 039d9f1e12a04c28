package main

import (
	"fmt"
	"math"
	"slices"
)

// A sample is what one run measured: one timing of a command, or one for each case of the mix.
type sample []timing

type timing struct {
	Case        string
	Nanoseconds float64
	// Before and After are the nanoseconds of a line crossing, or 0 if they are unknown. For a command they are:
	// a host may place the cores anew as they wake, so a crossing in this process says little about another.
	Before, After float64
}

// logRatio returns the mean logarithm of a's times over b's, in the cases that found the cores
// equally far apart in both. The two make a pair if at least half did.
func logRatio(a, b sample) (ratio float64, paired bool) {
	alike := func(x, y float64) bool { return max(x, y) <= 1.75*min(x, y) } // near and far differ by twice or more
	sum, n := 0.0, 0
	for i, x := range a {
		if y := b[i]; alike(x.Before, y.Before) && alike(x.After, y.After) {
			sum, n = sum+math.Log(x.Nanoseconds/y.Nanoseconds), n+1
		}
	}
	return sum / float64(n), 2*n >= len(a)
}

// partner returns the index of the latest sample that pairs with s, or -1, and the logRatio of s to it.
func partner(s sample, earlier []sample) (int, float64) {
	const reach = 8 // older ones saw another load on the machine
	for i := len(earlier) - 1; i >= max(0, len(earlier)-reach); i-- {
		if ratio, paired := logRatio(s, earlier[i]); paired {
			return i, ratio
		}
	}
	return -1, 0
}

// A verdict compares a value with a rival by the sign test. That assumes nothing of the
// noise, which has two peaks wherever the cores move.
type verdict struct {
	pairs, wins int
	// speedUp is the median over the pairs. It lies between low and high, but for a chance of doubt on each side.
	speedUp, low, high float64
}

const (
	doubt     = 0.01
	leastGain = 1.01 // less is not worth a setting
)

// judge returns the verdict on the logarithms of a value's speed-ups.
func judge(logs []float64) verdict {
	n := len(logs)
	v := verdict{pairs: n, high: math.Inf(1)}
	if n == 0 {
		return v
	}
	logs = slices.Sorted(slices.Values(logs))
	v.speedUp = math.Exp((logs[(n-1)/2] + logs[n/2]) / 2)
	for i, x := range logs {
		if x > 0 {
			v.wins++
		}
		if 2*i < n && luck(n-i, n) <= doubt {
			v.low, v.high = math.Exp(x), math.Exp(logs[n-1-i])
		}
	}
	return v
}

// luck returns the chance that a fair coin wins at least so many of n tosses.
func luck(wins, n int) (chance float64) {
	logChance := -float64(n) * math.Ln2 // of exactly k wins
	for k := n; k >= wins; k-- {
		chance += math.Exp(logChance)
		logChance += math.Log(float64(k) / float64(n-k+1))
	}
	return chance
}

func (v verdict) isGain() bool { return v.low > 1 && v.speedUp >= leastGain }

func (v verdict) String() string {
	if v.low == 0 {
		return fmt.Sprintf("%d wins in %d fresh pairs of runs, too few to judge by", v.wins, v.pairs)
	}
	return fmt.Sprintf("%.3f× the speed (%.0f%% sure of at least %.3f×, and of at most %.3f×); quicker in %d of %d fresh pairs of runs",
		v.speedUp, 100*(1-doubt), v.low, v.high, v.wins, v.pairs)
}
