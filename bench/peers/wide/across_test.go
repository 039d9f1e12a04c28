package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

func TestTheFiguresBetweenProcessesPoolTheDistancesAndAreBandedBySize(t *testing.T) {
	heats := []*heat{
		raced("call=Barrier/bytes=0", 0.5), raced("call=Probe/bytes=256", 0.125), raced("call=Probe/bytes=257", 1, 4, 16),
		raced("call=Probe/bytes=300000", 4), raced("call=Probe/bytes=300000/late=30", 0.01),
	}
	heats[2].Rounds[2].Barrier = 300
	var out strings.Builder
	table{rival: harness.MPI}.writeAcross(&out, harness.Standings(heats), 100)
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"| all | 4 | 1.00× |", "| to 256 B | 2 | 0.25× |", "| to 4 KiB | 1 | 4.00× |", "| longer | 1 | 4.00× |", "| far | 1 | 16.00× |"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, &out)
		}
	}
}

// onEachFabric skips the test unless LOCKSTEP_TEST_MPI names some MPIs.
func onEachFabric(t *testing.T, test func(*testing.T, fabric)) {
	for _, m := range mpitest.MPIs(t) {
		for _, over := range onlyIf(m.Header != "", mpitest.SharedMemory, mpitest.TCP) {
			t.Run(fabric{m, over}.String(), func(t *testing.T) { test(t, fabric{m, over}) })
		}
	}
}

func TestEveryCallIsRacedBetweenProcesses(t *testing.T) {
	onEachFabric(t, func(t *testing.T, b fabric) {
		s := &settings{Settings: harness.Settings{Ranks: 2, Rounds: 1, Sample: time.Microsecond, Out: t.TempDir()}, mix: mix{bytes: []int{104}}}
		if err := raceOn(t.Context(), s, b, io.Discard, io.Discard); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(filepath.Join(s.Out, "across-"+b.String()+".md"))
		for _, r := range rows {
			if listed := strings.Contains(string(text), "call="+r.name+"/"); listed != (r.name != "Local") {
				t.Errorf("%s is listed: %v", r.name, listed)
			}
		}
	})
}

func TestTheWrongTransportIsCaught(t *testing.T) {
	onEachFabric(t, func(t *testing.T, b fabric) {
		f, err := newField(t.Context(), 2, t.Output())
		if err != nil {
			t.Fatal(err)
		}
		defer f.Stop()
		p, err := f.launchC(t.Context(), b, f.cpus(), "mpi.c")
		if err != nil {
			t.Fatal(err)
		}
		for _, over := range []mpitest.Transport{mpitest.SharedMemory, mpitest.TCP} {
			if err := f.checkTransport(fabric{b.MPI, over}, p, inC(p)); (err == nil) != (over == b.over) {
				t.Errorf("taken for %s: %v", over, err)
			}
		}
	})
}

func TestEveryDelayIsMeasured(t *testing.T) {
	onEachFabric(t, func(t *testing.T, b fabric) {
		var out strings.Builder
		if err := raceOn(t.Context(), &settings{Settings: harness.Settings{Ranks: 2, Rounds: 1}, delays: true}, b, &out, io.Discard); err != nil {
			t.Fatal(err)
		}
		for _, d := range delays() {
			_, line, _ := strings.Cut(out.String(), "| "+d.title+" ")
			cells := strings.Split(line, "|")
			if len(cells) < 3 || strings.TrimSpace(cells[1]) == "" || (strings.TrimSpace(cells[2]) == "") != d.oursOnly {
				t.Errorf("%v is not measured as it should be in\n%s", d, &out)
			}
		}
	})
}
