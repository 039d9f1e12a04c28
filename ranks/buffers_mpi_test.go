//go:build !emulated

package ranks_test

import (
	"testing"

	"github.com/lockstep/lockstep/ranks"
)

func TestBufferingAndInPlaceFormsUnderRealMPIs(t *testing.T) {
	underMPIs(t, func(p process) {
		p.checkWhatIsBuffered()
		p.checkEmptyMessages()
		p.run(func(c *ranks.Comm) { numbersInPlace(c, 1, 1500) })
	}, launch{2, 3, false})
}

func TestMemoryFollowsWhatIsInFlightUnderRealMPIs(t *testing.T) {
	underMPIs(t, func(p process) {
		for _, w := range workloads {
			w.rounds /= 5 // each crossing is slow
			w.checkHeap(p)
		}
	}, launch{2, 2, false})
}
