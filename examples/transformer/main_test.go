package main

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/internal/clitest"
	"github.com/lockstep/lockstep/examples/transformer/llama"
)

const small = "-width 60 -heads 5 -layers 2 -vocabulary 101 -tokens 70"

func TestAnyRanksDecodeWhatOneDoes(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 5, 7, 13} {
		clitest.Verifies(t, run, strings.Fields(small+" -ranks "+strconv.Itoa(n))...)
	}
}

func TestRanksMayOutnumberTheRows(t *testing.T) {
	clitest.Verifies(t, run, strings.Fields("-width 2 -heads 1 -layers 1 -vocabulary 3 -tokens 5 -ranks 37")...)
}

func TestALogitThatIsOneBitOutIsNotVerified(t *testing.T) {
	one := func(logit float32) result { return result{choices: []llama.Choice{{Value: logit, Index: 7}}} }
	var out strings.Builder
	if err := report(&out, one(2), one(math.Nextafter32(2, 3))); err == nil || !strings.Contains(out.String(), "FAILED") {
		t.Errorf("got %v after\n%s", err, &out)
	}
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{
		"-width 100": "100 does not divide into 6 heads", "-width 18": "even", "-width 2052": "-width 2052", "-heads 0": "-heads 0",
		"-layers 0": "-layers 0", "-vocabulary 0": "-vocabulary 0", "-tokens 0": "-tokens 0", "-seed -1": "-seed -1", "-ranks -2": "-2",
	})
}

func TestTheTokensAreTheSameInSeveralProcesses(t *testing.T) {
	clitest.UnderMPIs(t, func(t *testing.T, launch clitest.Launcher) {
		clitest.SameLine(t, "last", launch(strings.Fields(small+" -ranks 7")...), clitest.Verifies(t, run, strings.Fields(small)...))
	})
}
