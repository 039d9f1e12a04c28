package ranks_test

import (
	"testing"

	"github.com/lockstep/lockstep/internal/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// numbered returns n bytes that tell which rank they belong to, and where they lie.
func numbered(rank, n int) []byte { return tabulate(n, func(i int) byte { return byte(37*rank + i) }) }

func TestScattervStagesAsMuchAsScatterBetweenL3s(t *testing.T) {
	const n = 12
	run(t, n, func(c *ranks.Comm) {
		most := 8 * c.Buffered() / n
		for extra := range 2 {
			src, before := tabulate(n, func(to int) []byte { return numbered(to, most+extra) }), c.Rendezvous()
			same("Scatterv", ranks.Scatterv(c, nil, src, 5), numbered(c.Rank(), most+extra))
			check(c.Rendezvous()-before == uint64(1+extra), "parts of %d bytes took %d meetings", most+extra, c.Rendezvous()-before)
		}
	}, ranks.On(oracle.Machine(2, 2, 3)), ranks.Tiny)
}
