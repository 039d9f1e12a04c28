package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/examples/transformer/llama"
	"github.com/lockstep/lockstep/ranks"
)

// A transformerJob decodes so many tokens. Its answer is each of them, and its logit.
type transformerJob struct {
	noInput
	model       llama.Model
	tokens      int
	timeWeights bool // the clock covers the making of the weights
}

func (j transformerJob) String() string {
	weights := "given"
	if j.timeWeights {
		weights = "made"
	}
	return fmt.Sprintf("transformer/width=%d/weights=%s", j.model.Width, weights)
}

// tolerance is less than one in the vocabulary, so the tokens must be equal.
func (transformerJob) tolerance() float64 { return 1e-4 }

func (j transformerJob) arguments(string) []string {
	m := j.model
	return words("transformer", m.Width, m.Heads, m.Hidden(), m.Layers, m.Vocabulary, m.Seed, j.tokens, harness.Bit(j.timeWeights))
}

func numbers(choices []llama.Choice) (answer []float64) {
	for _, choice := range choices {
		answer = append(answer, float64(choice.Index), float64(choice.Value))
	}
	return answer
}

func (j transformerJob) ours(ctx context.Context, e *entry) (answer []float64, err error) {
	err = ranks.Run(ctx, e.threads, func(c *ranks.Comm) error {
		shard := j.model.Shard(c.Size(), c.Rank())
		if c.Barrier(); c.Rank() == 0 && !j.timeWeights {
			e.start = time.Now()
		}
		if choices := llama.Decode(c, shard, j.tokens); c.Rank() == 0 {
			answer = numbers(choices)
		}
		return nil
	})
	return answer, err
}

// usual shares out the rows as llama.Decode does, and forks where that gathers. It has the
// same scalar code, and loops in place of the kernels.
func (j transformerJob) usual(e *entry) ([]float64, error) {
	m, workers := j.model, make([]*worker, e.threads)
	shards := make([]*llama.Shard, e.threads)
	fork(e.threads, func(i int) { shards[i] = m.Shard(e.threads, i) })
	if !j.timeWeights {
		e.start = time.Now()
	}
	fork(e.threads, func(i int) { workers[i] = newWorker(shards[i], j.tokens) })
	all := func(f func(*worker)) { fork(e.threads, func(i int) { f(workers[i]) }) }
	x, attended, hidden := make([]float32, m.Width), make([]float32, m.Width), make([]float32, m.Hidden())
	logits, turns := make([]float32, m.Vocabulary), make([]float32, m.HeadWidth())
	choices, token := make([]llama.Choice, j.tokens), 0
	for position := range choices {
		for _, w := range workers {
			for i := range w.Features.Len() {
				x[w.Features.Lo+i] = w.Embedding[i*m.Vocabulary+token]
			}
		}
		llama.Turns(turns, position)
		for l := range m.Layers {
			all(func(w *worker) { w.attend(attended, x, turns, l, position) })
			all(func(w *worker) { w.add(x, w.Layers[l].Output, attended) })
			all(func(w *worker) {
				llama.Gate(w.Units.Of(hidden), w.times(w.Layers[l].GateUp, w.norm(x, w.Layers[l].NetworkGain)))
			})
			all(func(w *worker) { w.add(x, w.Layers[l].Down, hidden) })
		}
		all(func(w *worker) { matVec(w.Tokens.Of(logits), w.Classifier, m.Width, w.norm(x, w.Gain)) })
		token = greatest(logits)
		choices[position] = llama.Choice{Value: logits[token], Index: token}
	}
	return numbers(choices), nil
}

// A worker is what one goroutine of each fork works with.
type worker struct {
	*llama.Shard
	caches                  [][]llama.Cache
	normed, scores, product []float32
}

func newWorker(s *llama.Shard, tokens int) *worker {
	m := s.Model
	return &worker{s, s.NewCaches(tokens), make([]float32, m.Width), make([]float32, tokens), make([]float32, max(3*m.Width, 2*m.Hidden()))}
}

// matVec takes four rows at a time, which share their loads of x and do not wait for each other.
func matVec(dst, a []float32, stride int, x []float32) {
	row := func(i int) []float32 { return a[min(i, len(dst)-1)*stride:] } // past the end, the last again
	for i := 0; i < len(dst); i += 4 {
		var s0, s1, s2, s3 float32
		a0, a1, a2, a3 := row(i)[:len(x)], row(i + 1)[:len(x)], row(i + 2)[:len(x)], row(i + 3)[:len(x)]
		for k, v := range x {
			s0 += a0[k] * v
			s1 += a1[k] * v
			s2 += a2[k] * v
			s3 += a3[k] * v
		}
		if i+4 <= len(dst) {
			dst[i], dst[i+1], dst[i+2], dst[i+3] = s0, s1, s2, s3
		} else {
			copy(dst[i:], []float32{s0, s1, s2})
		}
	}
}

// greatest returns the index of the first of x's greatest elements.
func greatest(x []float32) (at int) {
	best := x[0]
	for i, v := range x {
		if v > best {
			at, best = i, v
		}
	}
	return at
}

func (w *worker) times(matrix, x []float32) []float32 {
	product := w.product[:len(matrix)/len(x)]
	matVec(product, matrix, len(x), x)
	return product
}

func (w *worker) norm(x, gain []float32) []float32 {
	var squares float32
	for _, v := range x {
		squares += v * v
	}
	scale := llama.NormScale(squares, len(x))
	for i, v := range x {
		w.normed[i] = scale * v * gain[i]
	}
	return w.normed
}

func (w *worker) add(x, matrix, v []float32) {
	mine := w.Features.Of(x)
	for i, p := range w.times(matrix, v) {
		mine[i] += p
	}
}

func (w *worker) attend(attended, x, turns []float32, l, position int) {
	width, scores := len(turns), w.scores[:position+1]
	qkv, scale := w.times(w.Layers[l].QKV, w.norm(x, w.Layers[l].AttentionGain)), float32(1/math.Sqrt(float64(width)))
	for head, cache := range w.caches[l] {
		matVec(scores, cache.Keys, width, cache.Remember(qkv[3*width*head:], turns, position))
		llama.Exps(scores, scores, scale, scores[greatest(scores)])
		var total float32
		for _, v := range scores {
			total += v
		}
		out := attended[width*(w.Heads.Lo+head):][:width]
		matVec(out, cache.Values, len(w.scores), scores)
		for i := range out {
			out[i] /= total
		}
	}
}
