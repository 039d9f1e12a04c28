package main

import (
	"context"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/examples/transformer/llama"
)

// A job is one program at one size. Its answer is a list of numbers.
type job interface {
	fmt.Stringer
	// tolerance is the relative difference that another order of sums may make to the answer.
	tolerance() float64
	// writeInput puts what the program reads, if anything, in a directory.
	writeInput(dir string) error
	// arguments are those of c/programs.c.
	arguments(dir string) []string
	// ours and usual are the program in Go: with lockstep, and with WaitGroups.
	ours(ctx context.Context, e *entry) ([]float64, error)
	usual(e *entry) ([]float64, error)
}

// An entry is what a Go program is run with.
type entry struct {
	threads int
	inputs  string    // a directory
	start   time.Time // a program sets it again, after work that is not to count
}

// noInput is for the jobs that make all their data.
type noInput struct{}

func (noInput) writeInput(string) error { return nil }

func allJobs() []job {
	jobs := []job{
		nasJob{class: "S"}, nasJob{class: "A"},
		meshJob{rows: 1 << 12, steps: 250, converges: true},
		meshJob{rows: 1 << 16, steps: 1000, converges: true},
		meshJob{rows: 1 << 20, steps: 200}, // it would need about 4,000
	}
	for _, size := range [][2]int{{128, 4}, {288, 6}} {
		model := llama.Model{Width: size[0], Heads: size[1], Layers: 4, Vocabulary: 2048, Seed: 1}
		jobs = append(jobs, transformerJob{model: model, tokens: 256, timeWeights: true}, transformerJob{model: model, tokens: 256})
	}
	return jobs
}

// words prints each value as one argument of a command.
func words(values ...any) (args []string) {
	for _, v := range values {
		args = append(args, fmt.Sprint(v))
	}
	return args
}
