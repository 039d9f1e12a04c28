package main

import (
	"math"
	"math/rand/v2"
	"slices"
)

// A choice holds, for each factor, the index of one of its levels. A factor is something that can be set, such
// as a field, and its levels are the settings to try. Level 0 changes nothing.
type choice []int

// A model explains the logarithm of a run's time as a sum of effects, one for each factor's level. It is a
// regression on pairs of neighbouring runs, so whatever slows both runs of a pair drops out.
//
// Every run varies all the factors, and so tells of them all. Two levels that pay only together both look good on
// average, so both are drawn more often, and then each shows the whole gain.
type model struct {
	effects [][]effect // by factor and level
	pairs   []pair
	noise   float64 // of one pair, as a standard deviation
}

type effect struct {
	size  float64
	pairs float64 // those in which just one run had the level
}

type pair struct {
	a, b     choice
	logRatio float64 // of a's time to b's
}

func newModel(factors [][]string) *model {
	m := new(model)
	for _, levels := range factors {
		m.effects = append(m.effects, make([]effect, len(levels)))
	}
	return m
}

// fit moves the effects towards those that best explain the pairs.
func (m *model) fit() {
	// The earliest pairs are dropped, since they judged each level beside others that have since lost.
	pairs := m.pairs[len(m.pairs)/3:]
	if len(pairs) == 0 {
		return
	}
	residuals, sizes := make([]float64, len(pairs)), make([]float64, len(pairs))
	for i, p := range pairs {
		residuals[i] = p.logRatio
		for f, levels := range m.effects {
			residuals[i] -= levels[p.a[f]].size - levels[p.b[f]].size
		}
		sizes[i] = math.Abs(residuals[i])
	}
	slices.Sort(sizes)
	const deviationsInAMedian, leastNoise = 0.6745, 0.002
	m.noise = max(leastNoise, sizes[len(sizes)/2]/deviationsInAMedian)
	for f := range m.effects {
		m.fitFactor(f, pairs, residuals)
	}
}

// fitFactor takes one step for a factor's effects, and updates the residuals.
func (m *model) fitFactor(f int, pairs []pair, residuals []float64) {
	// Made-up pairs say that no level has an effect. They keep the many effects from fitting the noise.
	const usualEffect = 0.05
	levels, madeUp := m.effects[f], max(1, m.noise*m.noise/(usualEffect*usualEffect))
	steps := make([]float64, len(levels))
	for l := range levels {
		steps[l], levels[l].pairs = -madeUp*levels[l].size, madeUp
	}
	for i, p := range pairs {
		if a, b := p.a[f], p.b[f]; a != b {
			// Cauchy's weight all but ignores a pair that lies far out, as when the cores moved between its runs.
			far := residuals[i] / (3 * m.noise)
			r := residuals[i] / (1 + far*far)
			steps[a], levels[a].pairs = steps[a]+r, levels[a].pairs+1
			steps[b], levels[b].pairs = steps[b]-r, levels[b].pairs+1
		}
	}
	for l := range levels {
		steps[l] /= 2 * levels[l].pairs // both of a pair's levels move, so each goes half way
		levels[l].size += steps[l]
	}
	for i, p := range pairs {
		residuals[i] -= steps[p.a[f]] - steps[p.b[f]]
	}
}

func (m *model) standardError(e effect) float64 { return m.noise / math.Sqrt(max(1, e.pairs)) }

// draw returns a choice to try. With the chance explore, a factor takes any level.
// Otherwise it takes each as often as that may be the best, which is Thompson sampling.
func (m *model) draw(random *rand.Rand, explore float64) choice {
	c := m.lowest(func(_, e effect) float64 { return e.size + m.standardError(e)*random.NormFloat64() })
	for f, levels := range m.effects {
		if random.Float64() < explore {
			c[f] = random.IntN(len(levels))
		}
	}
	return c
}

// best returns each factor's best level, of those that beat level 0 by so many standard errors.
func (m *model) best(margin float64) choice {
	// With few pairs for each effect the fit explains the noise too, so the errors look smaller than they are.
	margin *= 1 + float64(len(slices.Concat(m.effects...)))/float64(1+len(m.pairs))
	return m.lowest(func(unchanged, e effect) float64 {
		if unchanged.size-e.size > margin*math.Hypot(m.standardError(unchanged), m.standardError(e)) {
			return e.size
		}
		return unchanged.size
	})
}

// lowest returns each factor's first level of the lowest cost.
func (m *model) lowest(cost func(unchanged, e effect) float64) choice {
	c := make(choice, len(m.effects))
	for f, levels := range m.effects {
		least := math.Inf(1)
		for l, e := range levels {
			if x := cost(levels[0], e); x < least {
				c[f], least = l, x
			}
		}
	}
	return c
}
