// Package llama decodes with a small transformer in the style of Llama: RMS norms, rotary
// positions, attention with a cache, and a gated feed-forward network. Its weights come from a
// seed, so its tokens mean nothing. The rows of each matrix are shared between the ranks.
package llama

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/topo"
)

// A Model is the sizes and the seed, from which all the weights follow.
type Model struct {
	Width, Heads, Layers, Vocabulary int
	Seed                             uint32
}

// Check returns an error if the sizes make no model.
func (m Model) Check() error {
	if min(m.Width, m.Heads, m.Layers, m.Vocabulary) < 1 {
		return fmt.Errorf("a size of %+v is not positive", m)
	}
	if m.Width%(2*m.Heads) != 0 {
		return fmt.Errorf("a width of %d does not divide into %d heads of an even width", m.Width, m.Heads)
	}
	return nil
}

// HeadWidth is the length of a query, a key or a value.
func (m Model) HeadWidth() int { return m.Width / m.Heads }

// Hidden is the number of units in a feed-forward network: 8/3 of the width, rounded up to 32.
func (m Model) Hidden() int { return (8*m.Width/3 + 31) / 32 * 32 }

// A Span is the indices [Lo, Hi).
type Span struct{ Lo, Hi int }

// Len is how many they are.
func (s Span) Len() int { return s.Hi - s.Lo }

// Times returns the span's elements, if each index stands for n of them.
func (s Span) Times(n int) Span { return Span{s.Lo * n, s.Hi * n} }

// Of returns that part of x.
func (s Span) Of(x []float32) []float32 { return x[s.Lo:s.Hi] }

// A Shard is one rank's share of the weights. Matrices are stored row by row.
type Shard struct {
	Model Model
	// Its shares of the width, of the heads, of the hidden units and of the vocabulary.
	Features, Heads, Units, Tokens Span

	Embedding  []float32 // a row for each feature, with a column for every token
	Layers     []Layer
	Gain       []float32 // of the last norm
	Classifier []float32 // a row for each token
}

// A Layer is a shard's share of one layer. Every shard has the whole of the norms' gains.
type Layer struct {
	AttentionGain []float32
	QKV           []float32 // for each head: the rows of its query, then of its key, then of its value
	Output        []float32 // a row for each feature
	NetworkGain   []float32
	GateUp        []float32 // for each unit: the row of its gate, then of its input
	Down          []float32 // a row for each feature
}

// Shard makes share i of so many. The model must have passed Check.
func (m Model) Shard(shares, i int) *Shard {
	share := func(n int) Span {
		lo, hi := topo.Block(n, shares, i)
		return Span{lo, hi}
	}
	s := &Shard{Model: m, Features: share(m.Width), Heads: share(m.Heads), Units: share(m.Hidden()), Tokens: share(m.Vocabulary)}
	stream := uint64(m.Seed) << 32
	draw := func(elements Span, mean, reach float32) []float32 {
		stream++
		return uniform(stream, elements, mean, reach)
	}
	gain := func() []float32 { return draw(Span{0, m.Width}, 1, 0.25) }
	matrix := func(rows Span, columns int) []float32 { // which keeps a vector's variance
		return draw(rows.Times(columns), 0, float32(math.Sqrt(3/float64(columns))))
	}
	s.Embedding = draw(s.Features.Times(m.Vocabulary), 0, 1)
	for range m.Layers {
		s.Layers = append(s.Layers, Layer{
			AttentionGain: gain(),
			QKV:           matrix(s.Heads.Times(3*m.HeadWidth()), m.Width),
			Output:        matrix(s.Features, m.Width),
			NetworkGain:   gain(),
			GateUp:        matrix(s.Units.Times(2), m.Width),
			Down:          matrix(s.Features, m.Hidden()),
		})
	}
	s.Gain = gain()
	s.Classifier = matrix(s.Tokens, m.Width)
	return s
}

// uniform returns some elements of a stream of random numbers within reach of mean. Each is a
// hash of its place, so a rank need not draw those of the others.
func uniform(stream uint64, elements Span, mean, reach float32) []float32 {
	x, start, scale := make([]float32, elements.Len()), hash(stream)+uint64(elements.Lo), reach/(1<<31)
	for i := range x {
		x[i] = mean + float32(scale*float32(int32(hash(start+uint64(i))>>32)))
	}
	return x
}

// hash mixes all of x into the upper half of the result.
func hash(x uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	x *= odd
	return (x ^ x>>32) * odd
}
