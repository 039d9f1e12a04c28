package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

// casesOf returns in how many cases a contestant has a sample.
func casesOf(samples []byte, name string) int {
	cases := map[string]bool{}
	for _, match := range regexp.MustCompile(`(call=\w+/bytes=\d+).*/impl=`+name+" ").FindAllSubmatch(samples, -1) {
		cases[string(match[1])] = true
	}
	return len(cases)
}

func TestARaceWithoutMPIWritesItsResults(t *testing.T) {
	s := settings{Settings: harness.Settings{Ranks: 2, Rounds: 1, Sample: time.Millisecond, Cases: `call=(Allreduce|Bcast|Halo|PingPong)/bytes=(8|8192)$`, Out: t.TempDir()}}
	var out strings.Builder
	if err := run(t.Context(), s, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	samples, _ := os.ReadFile(filepath.Join(s.Out, "bench.txt"))
	if casesOf(samples, "lockstep") != 8 || !strings.Contains(out.String(), "| goroutines and channels |") {
		t.Errorf("got\n%s\n%s", samples, &out)
	}
}

// A race fails unless all its entrants reach the same checksum.
func TestReadingInPlaceAndOpenMPComputeTheSame(t *testing.T) {
	s := settings{openMPs: openMPs[:1], Settings: harness.Settings{Ranks: 3, Rounds: 1, Sample: time.Millisecond, Out: t.TempDir(),
		Cases: `call=(Allreduce|AllreduceValue|Run|Bcast|Allgather|Alltoall|Sendrecv)/bytes=(8|256)$`}}
	if err := run(t.Context(), s, io.Discard, io.Discard); err != nil {
		t.Fatal(err)
	}
	samples, _ := os.ReadFile(filepath.Join(s.Out, "bench.txt"))
	if _, err := exec.LookPath("gcc"); casesOf(samples, "lockstep-in-place") != 8 || err == nil && casesOf(samples, "libgomp") != 4 {
		t.Errorf("got\n%s", samples)
	}
}

func TestTheGridHasFiftyCases(t *testing.T) {
	count := 0
	for _, j := range allJobs(2) {
		if j.inGrid() {
			count++
		}
	}
	if count != 50 {
		t.Errorf("%d cases", count)
	}
}
