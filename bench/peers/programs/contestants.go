package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

// A contestant is a process that runs one job. It prints the nanoseconds that it took, and then its answer.

// A referee runs contestants, and holds each to the first answer that was given for its job.
type referee struct {
	inputs  string // a directory
	answers map[job][]float64
}

// enter adds all the contestants to the field.
func (r referee) enter(ctx context.Context, f *harness.Field[job], log io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	add := func(name string, command func(job) *exec.Cmd) {
		run := func(j job, _ int) (harness.Result, error) { return r.time(j, command(j)) }
		f.Contestants = append(f.Contestants, harness.Contestant[job]{Name: name, Kind: name, Run: run})
	}
	inGo := func(style string, threads int) func(job) *exec.Cmd {
		return func(j job) *exec.Cmd {
			return exec.CommandContext(ctx, self, words(asContestant, style, j, threads, r.inputs)...)
		}
	}
	add(harness.Ours, inGo(harness.Ours, f.Ranks))
	if program, version, err := f.CompileOpenMP(ctx, "gcc", "programs.c"); err != nil {
		fmt.Fprintf(log, "skipping C: %v\n", err)
	} else {
		f.Versions = append(f.Versions, "OpenMP of "+version)
		add("openmp", func(j job) *exec.Cmd {
			cmd := exec.CommandContext(ctx, program, j.arguments(r.inputs)...)
			cmd.Env = f.OpenMPEnvironment()
			return cmd
		})
	}
	f.Versions = append(f.Versions, "the usual Go")
	add("waitgroups", inGo(usualGo, f.Ranks))
	add("one-goroutine", inGo(usualGo, 1))
	add("one-rank", inGo(harness.Ours, 1))
	return nil
}

func (r referee) time(j job, cmd *exec.Cmd) (harness.Result, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return harness.Result{}, fmt.Errorf("%w: %s", err, out)
	}
	return r.judge(j, string(out))
}

// judge reads what a contestant has printed, and refuses a wrong answer.
func (r referee) judge(j job, printed string) (harness.Result, error) {
	var numbers []float64
	for word := range strings.FieldsSeq(printed) {
		number, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return harness.Result{}, fmt.Errorf("it printed %q: %w", printed, err)
		}
		numbers = append(numbers, number)
	}
	if len(numbers) < 2 {
		return harness.Result{}, fmt.Errorf("it printed %q, which has no answer", printed)
	}
	if r.answers[j] == nil {
		r.answers[j] = numbers[1:]
	}
	got, want := numbers[1:], r.answers[j]
	if len(got) != len(want) {
		return harness.Result{}, fmt.Errorf("its answer has %d numbers, and ours %d", len(got), len(want))
	}
	for i := range got {
		if near := math.Abs(got[i]-want[i]) <= j.tolerance()*math.Abs(want[i]); !near {
			return harness.Result{}, fmt.Errorf("number %d of its answer is %v, and of ours %v", i, got[i], want[i])
		}
	}
	return harness.Result{Nanoseconds: numbers[0]}, nil
}

const (
	asContestant = "contestant" // the first argument of this command, when it is one
	usualGo      = "usual"      // the style that is not ours
)

// beContestantIfAsked runs one job and exits, if a referee has started this process.
func beContestantIfAsked() {
	if len(os.Args) != 6 || os.Args[1] != asContestant {
		return
	}
	if err := contest(os.Args[2], os.Args[3], os.Args[4], os.Args[5]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func contest(style, name, threads, inputs string) error {
	jobs := allJobs()
	i := slices.IndexFunc(jobs, func(j job) bool { return j.String() == name })
	n, err := strconv.Atoi(threads)
	if i < 0 || err != nil {
		return fmt.Errorf("there is no job %q on %q threads", name, threads)
	}
	var answer []float64
	e := &entry{threads: n, inputs: inputs, start: time.Now()}
	if style == usualGo {
		answer, err = jobs[i].usual(e)
	} else {
		answer, err = jobs[i].ours(context.Background(), e)
	}
	fmt.Println(time.Since(e.start).Nanoseconds(), strings.Trim(fmt.Sprint(answer), "[]"))
	return err
}
