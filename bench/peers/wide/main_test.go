package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/bench/peers/mpi"
)

var withMPIs = flag.Bool("mpi", false, "hold the MPIs to the model too")

// TestMain lets the test binary be the contestant of -tune.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "-serve") {
		main()
		return
	}
	m.Run()
}

func drawn(t *testing.T, m mix, ranks int) []job {
	t.Helper()
	jobs, err := m.jobs(ranks)
	if err != nil {
		t.Fatal(err)
	}
	return jobs
}

func assembled(t *testing.T, s *settings) *field {
	t.Helper()
	f, err := assemble(t.Context(), s, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Stop)
	return f
}

func TestTheSeedDecidesTheMix(t *testing.T) {
	one, again, other := drawn(t, mix{seed: 1, n: 7}, 2), drawn(t, mix{seed: 1, n: 7}, 2), drawn(t, mix{seed: 2, n: 7}, 2)
	if !slices.Equal(one, again) {
		t.Error("one seed gave two mixes")
	}
	if shared := len(one) - len(slices.DeleteFunc(slices.Clone(one), func(j job) bool { return slices.Contains(other, j) })); shared > len(one)/10 {
		t.Errorf("two seeds share %d of %d cases", shared, len(one))
	}
}

func TestAMixHasEveryCallAndTrait(t *testing.T) {
	for seed := range uint64(5) {
		jobs := drawn(t, mix{seed: seed, n: 7}, 2)
		wanted := strings.Fields("use=rewritten use=still use=cold op=Func op=Sum root=fixed root=rotating lengths=16 late= width=1 width=2 width=3")
		for _, r := range rows {
			wanted = append(wanted, "call="+r.name+"/")
		}
		for _, e := range elements {
			wanted = append(wanted, "type="+e.name)
		}
		for _, part := range wanted {
			if !slices.ContainsFunc(jobs, func(j job) bool { return strings.Contains(j.String(), part) }) {
				t.Errorf("seed %d has no case with %s", seed, part)
			}
		}
	}
}

func TestSizesAreLogUniform(t *testing.T) {
	var sizes []float64
	for _, j := range drawn(t, mix{seed: 3, n: 57}, 2) {
		if j.call().name == "Allgather" {
			sizes = append(sizes, math.Log2(float64(j.number("bytes"))))
		}
	}
	slices.Sort(sizes)
	for i, got := range sizes {
		if want := 3 + 19*float64(i)/57; math.Abs(got-want) > 1.01 || len(sizes) < 55 {
			t.Errorf("size %d of %d is 2^%.1f, want about 2^%.1f", i, len(sizes), got, want)
		}
	}
}

func TestGivenTraitsTakeThePlaceOfDrawnOnes(t *testing.T) {
	m := mix{bytes: []int{104, 20001}, given: map[string][]string{"use": {"still", "cold"}}}
	got, _ := harness.Select(drawn(t, m, 2), "call=Gatherv/")
	var want []job
	for _, bytes := range []int{104, 20000} {
		for _, use := range m.given["use"] {
			want = append(want, job(fmt.Sprintf("call=Gatherv/bytes=%d/type=float64/use=%s/root=rotating/counts=uneven", bytes, use)))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachCallOfALoopHasAnotherLength(t *testing.T) {
	for _, bytes := range []int{8, 80000} {
		s, _ := newSpec(job("call=Bcast/bytes=0/root=rotating/lengths=16").sized(bytes), 3)
		lengths, scenes := map[int]bool{}, s.scenes()
		for _, scene := range scenes[:16] {
			lengths[scene.n] = true
		}
		if len(lengths) != 16 || len(scenes) != 48 {
			t.Errorf("%d bytes: a cycle of %d calls starts with the lengths %v", bytes, len(scenes), lengths)
		}
	}
}

// With -mpi this also shows that Go and C write and read the same words, since their steps reach one checksum.
func TestEveryCallAgreesWithTheModel(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 4, 7} {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) {
			s := &settings{Settings: harness.Settings{Ranks: ranks}}
			if *withMPIs {
				s.Libraries = mpi.Libraries
			}
			f := assembled(t, s)
			for _, j := range drawn(t, mix{seed: uint64(ranks), n: 4}, ranks) {
				if f.of(j).planned[0].room*lineBytes > 1<<20 {
					continue
				}
				h := f.NewHeat(j, &s.Settings)
				if err := errors.Join(f.check(h), h.Calibrate()); err != nil {
					t.Error(err)
				}
			}
			t.Log(f.wrong)
		})
	}
}

func TestAWrongResultIsCaught(t *testing.T) {
	f := assembled(t, &settings{Settings: harness.Settings{Ranks: 2}})
	ours := f.Contestants[0]
	// Each runs a case that differs a little from the one that it is asked for.
	for asked, made := range map[job]job{
		"call=Allreduce/bytes=80/op=Sum":                 "call=Allreduce/bytes=80/op=Max",
		"call=Bcast/bytes=80/root=rotating":              "call=Bcast/bytes=80/root=fixed",
		"call=Allgather/bytes=80":                        "call=Alltoall/bytes=80",
		"call=Route/bytes=80":                            "call=Alltoallv/bytes=80",
		"call=FillGhosts/bytes=80/index=sorted":          "call=FillGhosts/bytes=80/index=run",
		"call=ReduceGhosts/bytes=80/op=Sum/index=mixed":  "call=ReduceGhosts/bytes=80/op=Max/index=mixed",
		"call=Sendrecv/bytes=80":                         "call=NoCall/bytes=80",
		"call=ExchangeHalo2D/bytes=80/grid=1px2/width=1": "call=ExchangeHalo2D/bytes=80/grid=1x2/width=1",
	} {
		right, wrong := ours, ours
		wrong.Run = func(_ job, count int) (harness.Result, error) { return ours.Run(made, count) }
		if f.check(&heat{Job: asked, Entrants: []contestant{wrong}}) == nil {
			t.Errorf("%v passed for %v", made, asked)
		}
		right.Kind, wrong.Kind, f.wrong = harness.MPI, harness.MPI, nil
		if h := (&heat{Job: asked, Entrants: []contestant{ours, wrong, right}}); f.check(h) != nil || len(h.Entrants) != 2 || len(f.wrong) != 1 {
			t.Errorf("%v: a wrong MPI left %d entrants, and the report %q", asked, len(h.Entrants), f.wrong)
		}
		if f.check(&heat{Job: asked, Entrants: []contestant{ours, wrong}}) == nil {
			t.Errorf("%v passed with no MPI that is right", asked)
		}
	}
}

// raced returns a heat with a near round for each speed-up.
func raced(j job, speedUps ...float64) *heat {
	h := &heat{Job: j}
	for _, ratio := range speedUps {
		h.Rounds = append(h.Rounds, harness.Round{Reading: harness.Reading{Barrier: 50}, Times: map[string]float64{harness.Ours: 1000, harness.MPI: 1000 * ratio}})
	}
	return h
}

func TestTheFiguresLeaveOutTheKindsApartAndLossesThatDoNotRepeat(t *testing.T) {
	heats := []*heat{
		raced("call=Scan/bytes=256", 8, 8), raced("call=Bcast/bytes=8/root=rotating", 5, 5), raced("call=Gatherv/bytes=256/root=fixed", 0.8, 0.8),
		raced("call=PingPong/bytes=8", 0.5, 0.5, 2), raced("call=Probe/bytes=8", 0.0625),
		raced("call=Scan/bytes=248", 0.01, 0.01), raced("call=Gatherv/bytes=248/root=fixed", 0.01, 0.01), raced("call=Allreduce/bytes=800/op=Func", 0.01, 0.01),
		raced("call=Sendrecv/bytes=800/late=30", 0.01, 0.01), raced("call=NoCall/bytes=8", 0.01, 0.01),
	}
	var out strings.Builder
	table{rival: harness.MPI}.write(&out, harness.Standings(heats), 100)
	text := strings.Join(strings.Fields(out.String()), " ")
	counting, apart, _ := strings.Cut(text, "Apart")
	if !strings.Contains(text, "| all | 5 | 1.00× | 2 (40%) | 1 | 1 | 0.06× |") || !strings.Contains(text, "| v forms | 1 | 0.80× | 1 (100%) | 0 | 0 |") ||
		strings.Count(counting, "call=") != 5 || strings.Count(apart, "call=") != 5 || strings.Index(text, "Probe") > strings.Index(text, "PingPong") {
		t.Errorf("got\n%s", &out)
	}
}

func TestLosersWaitForTheDistanceAtWhichTheyLost(t *testing.T) {
	winner, loser := raced("call=Probe/bytes=8", 2), raced("call=Probe/bytes=16", 2, 0.5)
	loser.Rounds[1].Barrier = 300
	again := losers([]*heat{winner, loser}, func(s *standing, j job) bool { return s.SpeedUp(j, harness.MPI) < loss })
	if len(again) != 1 || again[0] != loser || loser.Wanted != "far" {
		t.Errorf("%d are timed again, and the loser waits for %q", len(again), loser.Wanted)
	}
}

func TestCliffsAreSoughtOnBothSidesOfAThreshold(t *testing.T) {
	t.Setenv("LOCKSTEP_TUNE", "stage=5000")
	s := &settings{Settings: harness.Settings{Ranks: 2, Cases: "call=Allreduce/"}, cliffs: true}
	f := assembled(t, s)
	jobs, _ := f.jobs(s)
	for _, bytes := range []int{8, 120, 128, 4992, 5000, 1<<20 - 8, 1 << 20} {
		if j := jobs[0].sized(bytes); !slices.Contains(jobs, j) || f.longer(j) != j.sized(bytes+8) {
			t.Errorf("%v is not raced against %v", j, j.sized(bytes+8))
		}
	}
}

func TestEachModeWritesItsResults(t *testing.T) {
	for file, test := range map[string]struct {
		settings
		want string
	}{
		"wide.md":   {settings{tunings: []string{"generic"}}, "| tune:generic, µs"},
		"cliffs.md": {settings{cliffs: true}, "| With one more"},
	} {
		s := test.settings
		s.Settings = harness.Settings{Ranks: 2, Rounds: 1, Sample: 100 * time.Microsecond, Cases: "call=Gatherv/", Out: t.TempDir()}
		s.bytes = []int{104, 20000}
		if err := run(t.Context(), &s, io.Discard, io.Discard); err != nil {
			t.Fatal(err)
		}
		if text, _ := os.ReadFile(filepath.Join(s.Out, file)); !strings.Contains(string(text), test.want) || !strings.Contains(string(text), "call=Gatherv/bytes=20000/") {
			t.Errorf("%s has\n%s", file, text)
		}
	}
}

func TestColdBuffersKeepNoStrideAndComeBackOnlyAfterEveryOther(t *testing.T) {
	const lap, hop = 1 << 16, 4*pageLines + 2
	visited, strides, last := map[int]bool{}, map[int]int{}, 0
	for step := range lap / 2 {
		hopped := step * hop % lap
		at := scatter(hopped)
		if visited[at] || at%2 != 0 || at/pageLines != hopped/pageLines {
			t.Fatalf("step %d goes from line %d to line %d; visited: %t", step, hopped, at, visited[at])
		}
		visited[at] = true
		strides[at-last]++
		last = at
	}
	for stride, steps := range strides {
		if steps > len(visited)/10 {
			t.Errorf("%d of %d steps move by %d lines", steps, len(visited), stride)
		}
	}
}
