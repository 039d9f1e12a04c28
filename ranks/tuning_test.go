package ranks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/ranks"
)

// underEveryRow runs f as a subtest under each row, and under some fields that no row has together.
func underEveryRow(t *testing.T, f func(t *testing.T)) {
	for _, text := range append(tuning.Names(),
		"generic,push=true,stream=1,movsbpush=0,movsbpull=0",
		"zen5,stream=0,pushpiece=64,ownfrom=1,ownupto=1048576,delay=0",
		"zen3,stage=0,pairstage=0,pairfold=0,messagestage=0,borrow=0,pairborrow=0,spinprefetch=0,tile=64,partial=64",
		"icelake,stage=1048576,pairstage=1048576,messagestage=1048576,borrow=16384,pass=true,copyinscratch=true,copyin=4096,spinprefetch=65536",
	) {
		t.Run(text, func(t *testing.T) {
			t.Setenv("LOCKSTEP_TUNE", text)
			f(t)
		})
	}
}

func TestRandomProgramsEqualTheSerialModelUnderEveryRow(t *testing.T) {
	steps := 400
	if testing.Short() || race.Enabled {
		steps = 100
	}
	underEveryRow(t, func(t *testing.T) {
		for i, n := range []int{2, 2, 3, 5, 7, 18} {
			opts := [][]ranks.Option{{}, {ranks.Tiny}, {}, {ranks.Tiny}, {ranks.Tiny, ranks.On(oracle.Machine(2, 2, 2))}, {}}[i]
			run(t, n, program{seed: uint64(i), steps: 2 * steps / n}.run, opts...)
		}
	})
}

func TestWrongProgramsFailAlikeUnderEveryRow(t *testing.T) {
	underEveryRow(t, func(t *testing.T) {
		checkWrongPrograms(t, func(text string) bool {
			// With nothing staged, the rank whose operator is wrong has no element to combine.
			unreached := strings.Contains(t.Name(), "stage=0") && strings.Contains(text, "already in a call")
			return !unreached && !strings.Contains(text, "overlap those of")
		})
	})
}

func TestLongDataCrossesUnderEveryRow(t *testing.T) {
	underEveryRow(t, func(t *testing.T) {
		checkTree(t, []int{3}, combine.Sum, add, wild, 2)
		checkTree(t, []int{2, 3}, mix, oracle.Mix, identity, 2, ranks.Tiny)
		checkTree(t, []int{12}, mix, oracle.Mix, identity, 1, ranks.Tiny, ranks.On(oracle.Machine(2, 3, 2)))
		run(t, 2, func(c *ranks.Comm) {
			of := func(rank int) []uint8 { return tabulate(300_001, func(i int) uint8 { return uint8(i/7 + rank) }) }
			both, peer := make([]uint8, 2*300_001), 1-c.Rank()
			ranks.Allgather(c, both, of(c.Rank()))
			same("Allgather", both, append(of(0), of(1)...))
			for _, n := range []int{30_001, 64 << 10, 64<<10 + 1} { // two ranks may stage these
				ranks.Allgather(c, both[:2*n], of(c.Rank())[:n])
				same("a shorter Allgather", both[:2*n], append(of(0)[:n], of(1)[:n]...))
				ranks.Alltoall(c, both[:2*n], of(c.Rank())[:2*n])
				same("Alltoall", both[:2*n], slices.Concat(of(0)[c.Rank()*n:][:n], of(1)[c.Rank()*n:][:n]))
			}
			ranks.Sendrecv(c, both[3:], peer, of(c.Rank()+5), peer, 0)
			same("Sendrecv", both[3:][:300_001], of(peer+5))
		})
	})
}

func TestAWrongTuningIsRefusedWithTheRightWords(t *testing.T) {
	for text, want := range map[string]string{
		"zen9":             `"zen9"|generic, skylake, icelake, zen2, zen3, zen4, zen5`,
		"zen3,pusj=true":   `"pusj"|stage, pairstage,|, push, |lockedspin`,
		"push=true,zen3":   `"zen3"|a row's name comes first`,
		"push=yes":         `push is "yes"|true or false`,
		"stream":           `"stream"|name=value`,
		"stream=4M":        `stream is "4M"|whole number from 0`,
		"tile=0":           `tile is "0"|from 64 to 16777216`,
		"borrow=16385":     `from 0 to 16384`,
		"generic,delay=-1": `delay is "-1"`,
	} {
		t.Setenv("LOCKSTEP_TUNE", text)
		_, err := ranks.NewTeam(2)
		wantError(t, err, ranks.ErrArgument, "ranks.NewTeam|LOCKSTEP_TUNE|"+want)
		wantError(t, try(t, 2, func(*ranks.Comm) { t.Error("a rank ran") }, ranks.WithPinning(false)), ranks.ErrArgument, want)
	}
}

func TestAPooledTeamNeverKeepsAnEarlierRunsRow(t *testing.T) {
	for _, stage := range []int{4096, 512, 4096} {
		t.Setenv("LOCKSTEP_TUNE", fmt.Sprint("generic,stage=", stage))
		run(t, 2, func(c *ranks.Comm) {
			check(slices.Max(c.Thresholds()[2:]) == 2*stage, "with stage=%d the thresholds are %v", stage, c.Thresholds())
		}, ranks.WithPinning(false))
	}
}
