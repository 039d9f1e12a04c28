package ranks_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// swapWords makes each call of a pair, with values that are made from hashes. The element after dst must not change.
func swapWords[T comparable](c *ranks.Comm, from func(hash uint64) T) {
	for turn := range uint64(600) { // enough for some calls to fall on the rank's housekeeping
		value := func(sender, receiver int) T { return from(oracle.Mix(turn, uint64(2*sender+receiver))) }
		me, beyond := c.Rank(), value(2, 0)

		dst := []T{beyond, beyond, beyond}
		ranks.Alltoall(c, dst[:2], []T{value(me, 0), value(me, 1)})
		same("Alltoall", dst, []T{value(0, me), value(1, me), beyond})

		src := []T{value(me, me)}
		if turn>>me&1 == 1 {
			dst[me], src = src[0], dst[me:][:1]
		} else {
			dst[me] = beyond
		}
		ranks.Allgather(c, dst[:2], src)
		same("Allgather", dst, []T{value(0, 0), value(1, 1), beyond})
	}
}

func TestAPairSwapsValuesOfEveryShortLength(t *testing.T) {
	run(t, 2, func(c *ranks.Comm) {
		swapWords(c, func(uint64) struct{} { return struct{}{} })
		swapWords(c, func(hash uint64) uint8 { return uint8(hash) })
		swapWords(c, func(hash uint64) [3]uint16 { return [3]uint16{uint16(hash), uint16(hash >> 16), uint16(hash >> 32)} })
		swapWords(c, func(hash uint64) uint64 { return hash })
	})
}

func TestAPairsBadSwapIsReportedAndWritesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		onRank1 func(c *ranks.Comm, buf []int)
		want    error
		text    string
	}{
		"another call":  {func(c *ranks.Comm, buf []int) { ranks.Allgather(c, buf[:2], buf[2:3]) }, ranks.ErrMismatch, "Alltoall(int × 2)"},
		"longer blocks": {func(c *ranks.Comm, buf []int) { ranks.Alltoall(c, buf[:4], buf[4:]) }, ranks.ErrMismatch, "Alltoall(int × 2)"},
		"no call":       {func(c *ranks.Comm, buf []int) { ranks.Recv(c, buf, 0, 0) }, ranks.ErrDeadlock, "Alltoall(int × 2)"},
		"in place":      {func(c *ranks.Comm, buf []int) { ranks.Alltoall(c, buf[:2], buf[:2]) }, ranks.ErrArgument, "overlap"},
		"a wrong block": {func(c *ranks.Comm, buf []int) { ranks.Allgather(c, buf[:2], buf[:1]) }, ranks.ErrArgument, "overlap"},
	} {
		for before := range 12 { // a run's first calls take the general path, or fall on the rank's housekeeping
			var bufs [2][8]int
			err := try(t, 2, func(c *ranks.Comm) {
				for range before {
					c.Barrier()
				}
				if c.Rank() == 0 {
					ranks.Alltoall(c, bufs[0][:2], []int{1, 2})
				} else {
					test.onRank1(c, bufs[1][:])
				}
			})
			if !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.text) || bufs != [2][8]int{} {
				t.Errorf("%s, after %d barriers: got %v, and the buffers are %v", name, before, err, bufs)
			}
		}
	}
}
