package llama

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/internal/must"
	"github.com/lockstep/lockstep/ranks"
)

// A Choice is a token, as its Index, with its logit as its Value.
type Choice = combine.Loc[float32]

// Decode starts from token 0, and chooses the likeliest next token n times. Each rank passes the
// shard of its own number, and gets all the choices.
//
// Every sum is made by one rank, in an order that the kernels fix, and the ranks only gather the
// results. So the logits have the same bits on any number of ranks. A token takes four gathers
// for each layer, and one more and a reduction to choose it.
func Decode(c *ranks.Comm, s *Shard, n int) []Choice {
	d := newDecoder(c, s, n)
	choices, token := make([]Choice, n), 0
	for position := range choices {
		for i := range d.x.mine {
			d.x.mine[i] = s.Embedding[i*s.Model.Vocabulary+token]
		}
		Turns(d.turns, position)
		for i := range s.Layers {
			d.attend(&s.Layers[i], d.caches[i], position)
			d.feedForward(&s.Layers[i])
		}
		choices[position] = d.choose()
		token = choices[position].Index
	}
	return choices
}

// A vector is one that the ranks compute in parts, and that all of them then read.
type vector struct {
	all, mine []float32
	even      bool // all parts have one length
}

// newVector returns a vector of n groups of elements, of which the rank computes its own.
func newVector(c *ranks.Comm, n, group int, own Span) vector {
	all := make([]float32, n*group)
	return vector{all, own.Times(group).Of(all), n%c.Size() == 0}
}

// gather fills in the other ranks' parts, and returns the whole.
func (v *vector) gather(c *ranks.Comm) []float32 {
	if v.even { // then the ranks need not learn each other's lengths
		ranks.Allgather(c, v.all, v.mine)
		return v.all
	}
	return ranks.Allgatherv(c, v.all[:0], v.mine, nil)
}

// A Cache is what one head remembers. Keys has a row for each position, and Values a column,
// so that both halves of attention are a matrix times a vector.
type Cache struct{ Keys, Values []float32 }

// NewCaches returns caches of n positions for the shard's heads, by layer.
func (s *Shard) NewCaches(n int) [][]Cache {
	caches, size := make([][]Cache, len(s.Layers)), n*s.Model.HeadWidth()
	for i := range caches {
		for range s.Heads.Len() {
			caches[i] = append(caches[i], Cache{make([]float32, size), make([]float32, size)})
		}
	}
	return caches
}

// Remember takes a head's query, key and value at a position. It rotates the first two, stores
// the last two, and returns the query.
func (c Cache) Remember(qkv, turns []float32, position int) []float32 {
	width := len(turns)
	query, key, value, positions := qkv[:width], qkv[width:2*width], qkv[2*width:3*width], len(c.Values)/width
	Rotate(query, turns)
	Rotate(key, turns)
	copy(c.Keys[position*width:], key)
	for i, v := range value {
		c.Values[i*positions+position] = v
	}
	return query
}

// A decoder is one rank's side of one call of Decode.
type decoder struct {
	*Shard
	c                   *ranks.Comm
	caches              [][]Cache
	x, attended, hidden vector // x is the residual stream
	normed, turns       []float32
	scores              []float32 // by position
	product             []float32 // room for any of the shard's matrices times a vector
}

func newDecoder(c *ranks.Comm, s *Shard, n int) *decoder {
	m := s.Model
	return &decoder{
		Shard: s, c: c, caches: s.NewCaches(n),
		x:        newVector(c, m.Width, 1, s.Features),
		attended: newVector(c, m.Heads, m.HeadWidth(), s.Heads),
		hidden:   newVector(c, m.Hidden(), 1, s.Units),
		normed:   make([]float32, m.Width), turns: make([]float32, m.HeadWidth()), scores: make([]float32, n),
		product: make([]float32, max(3*m.Width, 2*m.Hidden(), m.Vocabulary)),
	}
}

// times returns the shard's rows of a matrix times x. That lasts until the next call.
func (d *decoder) times(matrix, x []float32) []float32 {
	product := d.product[:len(matrix)/len(x)]
	must.Fit(combine.MatVec(product, matrix, len(x), x))
	return product
}

// norm returns the RMS norm of the whole residual stream.
func (d *decoder) norm(gain []float32) []float32 {
	x := d.x.gather(d.c)
	must.Fit(combine.Axpby(d.normed, NormScale(combine.Dot(x, x), len(x)), x, 0, x))
	must.Fit(combine.Into(d.normed, d.normed, gain, combine.Prod))
	return d.normed
}

// add adds a matrix times the whole of v to the rank's part of the residual stream.
func (d *decoder) add(matrix []float32, v *vector) {
	must.Fit(combine.Into(d.x.mine, d.x.mine, d.times(matrix, v.gather(d.c)), combine.Sum))
}

// attend does a layer's attention. A head lies on one rank, and so needs no communication.
func (d *decoder) attend(layer *Layer, caches []Cache, position int) {
	width, scores := d.Model.HeadWidth(), d.scores[:position+1]
	qkv, scale := d.times(layer.QKV, d.norm(layer.AttentionGain)), float32(1/math.Sqrt(float64(width)))
	for head, cache := range caches {
		query, out := cache.Remember(qkv[3*width*head:], d.turns, position), d.attended.mine[width*head:][:width]
		must.Fit(combine.MatVec(scores, cache.Keys, width, query))
		Exps(scores, scores, scale, combine.Fold(scores[0], scores, combine.Max))
		must.Fit(combine.MatVec(out, cache.Values, len(d.scores), scores))
		must.Fit(combine.Axpby(out, 1/combine.Fold(0, scores, combine.Sum), out, 0, out))
	}
	d.add(layer.Output, &d.attended)
}

func (d *decoder) feedForward(layer *Layer) {
	Gate(d.hidden.mine, d.times(layer.GateUp, d.norm(layer.NetworkGain)))
	d.add(layer.Down, &d.hidden)
}

// choose returns the token with the greatest logit, and the lowest if they tie.
func (d *decoder) choose() Choice {
	logits := d.times(d.Classifier, d.norm(d.Gain))
	best := combine.Fold(float32(math.Inf(-1)), logits, combine.Max)
	return ranks.AllreduceValue(d.c, Choice{Value: best, Index: d.Tokens.Lo + slices.Index(logits, best)}, combine.MaxLoc)
}
