package llama_test

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/examples/transformer/llama"
	"github.com/lockstep/lockstep/ranks"
)

// An oracle is the model as textbooks give it, in float64 and with no kernel.
type oracle struct {
	*llama.Shard
	past map[[2]int][][]float64 // by layer and head, and then by position: query, key and value
}

func times(matrix []float32, x []float64) []float64 {
	y := make([]float64, len(matrix)/len(x))
	for i, a := range matrix {
		y[i/len(x)] += float64(a) * x[i%len(x)]
	}
	return y
}

func norm(x []float64, gain []float32) (y []float64) {
	mean := 0.0
	for _, v := range x {
		mean += v * v / float64(len(x))
	}
	for i, v := range x {
		y = append(y, float64(gain[i])*v/math.Sqrt(mean+1e-5))
	}
	return y
}

func add(x, y []float64) {
	for i := range x {
		x[i] += y[i]
	}
}

// attend rotates nothing: a score depends only on how far back its key lies.
func attend(past [][]float64) []float64 {
	now := len(past) - 1
	width, total := len(past[now])/3, 0.0
	out := make([]float64, width)
	for then, qkv := range past {
		score := 0.0
		for i := 0; i < width; i += 2 {
			query, key := complex(past[now][i], past[now][i+1]), complex(qkv[width+i], qkv[width+i+1])
			score += real(query * cmplx.Conj(key) * cmplx.Rect(1, float64(now-then)/math.Pow(10000, float64(i)/float64(width))))
		}
		weight := math.Exp(score / math.Sqrt(float64(width)))
		total += weight
		for i := range out {
			out[i] += weight * qkv[2*width+i]
		}
	}
	for i := range out {
		out[i] /= total
	}
	return out
}

func (o oracle) logits(token int) []float64 {
	oneHot := make([]float64, o.Model.Vocabulary)
	oneHot[token] = 1
	x := times(o.Embedding, oneHot)
	for i, layer := range o.Layers {
		var attended, hidden []float64
		for head, qkv := range slices.Collect(slices.Chunk(times(layer.QKV, norm(x, layer.AttentionGain)), 3*o.Model.HeadWidth())) {
			at := [2]int{i, head}
			o.past[at] = append(o.past[at], qkv)
			attended = append(attended, attend(o.past[at])...)
		}
		add(x, times(layer.Output, attended))
		for pair := range slices.Chunk(times(layer.GateUp, norm(x, layer.NetworkGain)), 2) {
			hidden = append(hidden, pair[0]/(1+math.Exp(-pair[0]))*pair[1])
		}
		add(x, times(layer.Down, hidden))
	}
	return times(o.Classifier, norm(x, o.Gain))
}

func TestEveryRankDecodesWhatTheTextbookDoes(t *testing.T) {
	const tokens = 70
	model := llama.Model{Width: 72, Heads: 3, Layers: 2, Vocabulary: 211, Seed: 5}
	o, token, different := oracle{model.Shard(1, 0), map[[2]int][][]float64{}}, 0, map[int]bool{}
	var want []llama.Choice
	for range tokens {
		logits := o.logits(token)
		token = slices.Index(logits, slices.Max(logits))
		want, different[token] = append(want, llama.Choice{Value: float32(logits[token]), Index: token}), true
	}
	if len(different) < tokens/4 {
		t.Fatalf("the model repeats itself, and so tests little: %v", want)
	}
	near := func(a, b llama.Choice) bool { return a.Index == b.Index && math.Abs(float64(a.Value-b.Value)) < 1e-4 }
	for _, n := range []int{1, 2, 3, 5, 11} {
		err := ranks.Run(t.Context(), n, func(c *ranks.Comm) error {
			if got := llama.Decode(c, model.Shard(n, c.Rank()), tokens); !slices.EqualFunc(got, want, near) {
				t.Errorf("rank %d of %d: got\n%v, want\n%v", c.Rank(), n, got, want)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestExpsHasFiveDigitsAndSaturates(t *testing.T) {
	for x := float32(-200); x < 200; x += 0.0137 {
		got := []float32{x}
		llama.Exps(got, got, 1, 0)
		if want := math.Exp(float64(min(max(x, -80), 80))); !(math.Abs(float64(got[0])/want-1) < 1e-5) {
			t.Fatalf("at %v: got %v, want %v", x, got[0], want)
		}
	}
}
