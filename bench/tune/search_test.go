package main

import (
	"context"
	"errors"
	"go/parser"
	"go/token"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/tuning"
)

// A world is a made-up program on a made-up machine. Its clock is that of package synctest.
type world struct {
	runTime time.Duration
	// cost is the factor by which a row changes the time.
	cost func(*tuning.Row) float64
	// moves is the chance that the cores move before a run. Far, it takes 2.5 times as long.
	moves float64
	// probed says that a run reports its crossings, as the mix does.
	probed bool
}

func (w world) program(seed uint64) program {
	random, distance := rand.New(rand.NewPCG(seed, 1)), 1.0
	return func(_ context.Context, value string) (sample, error) {
		row, err := tuning.Parse(value, tuning.Host)
		if err != nil {
			return nil, err
		}
		time.Sleep(w.runTime)
		if random.Float64() < w.moves {
			distance = 3.5 - distance
		}
		t := timing{Nanoseconds: w.cost(row) * distance * math.Exp(0.04*random.NormFloat64())}
		if random.IntN(20) == 0 { // another process got in the way
			t.Nanoseconds *= 3
		}
		if w.probed {
			t.Before, t.After = 40*distance, 40*distance
		}
		return sample{t}, nil
	}
}

// tune searches from generic, and returns the value that the user is told to take.
func (w world) tune(t *testing.T, seed uint64, s search) (value string, found finding, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		s.program, s.from, s.random, s.log = w.program(seed), "generic", rand.New(rand.NewPCG(seed, 2)), io.Discard
		start := time.Now()
		var err error
		if found, err = s.tune(t.Context()); err != nil {
			t.Fatal(err)
		}
		value, took = report(io.Discard, s.from, found), time.Since(start)
	})
	return value, found, took
}

// when returns the factor if the condition holds, and otherwise 1.
func when(condition bool, factor float64) float64 {
	if condition {
		return factor
	}
	return 1
}

func TestPlantedGainsAreFoundThoughSomePayOnlyTogether(t *testing.T) {
	cost := func(r *tuning.Row) float64 {
		stages := r.PairStage >= 16<<10
		return when(r.CopyIn >= 256<<10, 0.93) * when(r.Stream < 1<<20, 1.3) *
			when(r.Pass, 1.02) * when(stages, 1.02) * when(r.Pass && stages, 0.85) *
			when(r.Push, 1.03) * when(r.Push && r.OwnUpTo >= 64<<10, 0.85)
	}
	// To miss either pair of fields costs over a tenth.
	const best = 0.93 * 1.02 * 1.02 * 0.85 * 1.03 * 0.85
	for _, w := range []world{{200 * time.Millisecond, cost, 0.5, true}, {200 * time.Millisecond, cost, 0.1, false}} {
		for seed := range uint64(2) {
			value, found, took := w.tune(t, seed, search{hideRows: true})
			if got := cost(rowOf(value)); best/got < 0.9 || math.Abs(found.speedUp*got-1) > 0.05 || took > usualBudget {
				t.Errorf("probed %v, seed %d: %s costs %.3f, want %.3f; it took %v, and claims %v", w.probed, seed, value, got, best, took, found.verdict)
			}
		}
	}
}

func TestPureNoiseKeepsTheDefault(t *testing.T) {
	w := world{runTime: 800 * time.Millisecond, cost: func(*tuning.Row) float64 { return 1 }, moves: 0.2}
	lucky, kept := 0, 0
	const tries = 16
	for seed := range uint64(tries) {
		value, found, _ := w.tune(t, seed, search{})
		if found.value != "generic" {
			lucky++
		}
		if value == "generic" {
			kept++
		}
	}
	if kept < tries-1 || lucky < tries/4 { // one search in a hundred may be fooled
		t.Errorf("%d of %d searches had a lucky winner, and %d kept the default", lucky, tries, kept)
	}
}

func TestALongCommandGetsEnoughRunsToChooseARow(t *testing.T) {
	zen3 := *rowOf("zen3")
	w := world{runTime: 10 * time.Minute, cost: func(r *tuning.Row) float64 { return when(*r == zen3, 0.6) }}
	if value, _, took := w.tune(t, 1, search{}); value != "zen3" || took > (fewestRuns+1)*w.runTime {
		t.Errorf("got %q after %v", value, took)
	}
}

func TestAShortCommandEndsEarly(t *testing.T) {
	w := world{runTime: time.Millisecond, cost: func(r *tuning.Row) float64 { return when(r.Pass, 0.9) }}
	if value, _, took := w.tune(t, 1, search{}); !rowOf(value).Pass || took > 10*time.Second {
		t.Errorf("got %q after %v", value, took)
	}
}

func TestAnInterruptedSearchHasItsBestSoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		w := world{runTime: 200 * time.Millisecond, cost: func(r *tuning.Row) float64 { return when(r.Pass, 0.7) }}
		s := search{program: w.program(1), from: "generic", hideRows: true, random: rand.New(rand.NewPCG(1, 2)), log: io.Discard}
		if found, err := s.tune(ctx); !errors.Is(err, errStopped) || !rowOf(found.value).Pass {
			t.Errorf("got %q and %v", found.value, err)
		}
	})
}

func TestTheSignTestAgreesWithItsTables(t *testing.T) {
	// At 1% on one side, these are the fewest wins that count.
	for pairs, fewest := range map[int]int{7: 7, 11: 10, 20: 16, 50: 34, 100: 63} {
		for _, wins := range []int{fewest - 1, fewest} {
			logs := make([]float64, pairs)
			for i := range logs {
				logs[i] = math.Log(1.1 * when(i >= wins, 0.8))
			}
			if v := judge(logs); v.isGain() != (wins == fewest) || v.wins != wins {
				t.Errorf("%d wins of %d: got %+v", wins, pairs, v)
			}
		}
	}
	if v := judge([]float64{1, 1, 1, 1, 1, 1}); v.isGain() {
		t.Errorf("six pairs proved a gain: %v", v)
	}
}

func TestOnlyCasesAtOneDistanceAreCompared(t *testing.T) {
	near, slowNear, far := timing{"", 10, 40, 45}, timing{"", 20, 45, 40}, timing{"", 70, 200, 200}
	if ratio, paired := logRatio(sample{slowNear, far}, sample{near, near}); !paired || ratio != math.Log(2) {
		t.Errorf("got %v, %v, want log 2", ratio, paired)
	}
	if _, paired := logRatio(sample{near, far, far}, sample{near, near, near}); paired {
		t.Error("one case in three made a pair")
	}
}

func TestEveryFieldIsTriedAndHiddenRowsAreNot(t *testing.T) {
	open, hidden := fieldLevels("generic", false), fieldLevels("generic", true)
	for i, f := range fields {
		// Parse keeps OwnAhead off without AVX-512.
		if len(hidden[1+i]) < 2 && f.Type.Kind() != reflect.Bool {
			t.Errorf("%s has only the levels %q", f.Name, hidden[1+i])
		}
	}
	const zen3sOwn = "movsbpush=2112"
	has := func(factors [][]string) bool {
		return slices.Contains(slices.Concat(factors...), zen3sOwn)
	}
	if !has(open) || has(hidden) {
		t.Errorf("%s is tried: %v with the rows, and %v without", zen3sOwn, has(open), has(hidden))
	}
}

func TestARowIsPrintedAsGo(t *testing.T) {
	got := rowSource("zen2,delay=7,pass=true,pushupto=" + strconv.Itoa(math.MaxInt))
	if _, err := parser.ParseFile(token.NewFileSet(), "", "package tuning\n"+got, 0); err != nil {
		t.Error(err)
	}
	if want := "{\n\tr := zen2(m)\n\tr.PushUpTo = never\n\tr.Delay = 7\n\treturn r\n}\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant it to end\n%s", got, want)
	}
}
