package ranks_test

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// The first rank to use a type makes it known to those that come later. If that chose
// their path, some would meet by stages and some by hops, and none would finish.
func TestRanksThatFindATypeNewMeetThoseThatFindItKnown(t *testing.T) {
	type (
		forSlices int32
		forValues int32
	)
	const n = 8
	run(t, n, func(c *ranks.Comm) {
		letRank0Lead := func() {
			c.Barrier()
			time.Sleep(time.Duration(min(1, c.Rank())) * 10 * time.Millisecond)
		}
		letRank0Lead()
		sum := []forSlices{1}
		ranks.Allreduce(c, sum, sum, combine.Sum)
		letRank0Lead()
		value := ranks.AllreduceValue(c, forValues(1), combine.Sum)
		check(sum[0] == n && value == n, "the sums are %d and %d", sum[0], value)
	})
}
