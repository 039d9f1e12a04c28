package engine_test

import (
	"testing"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/halo"
	"github.com/lockstep/lockstep/internal/schedule"
)

// unlikeBlock returns a block for a column of two ranks, whose rows differ in length.
func unlikeBlock(rank int, m *engine.Member) ([]uint64, *halo.Faces) {
	return make([]uint64, 6*(6+rank)), m.NewFaces([]int{4, 4 + rank}, 1, elem.TypeOf[uint64]())
}

func TestABlockingHaloFindsFacesThatDiffer(t *testing.T) {
	inBubble(t, func() {
		panics := newGridStage(2, 2, 1).together(func(rank int, m *engine.Member) {
			block, faces := unlikeBlock(rank, m)
			use(m, block, block)
			m.RunHalo(elem.TypeOf[uint64](), elem.Bytes(block), faces)
		})
		if want := (engine.Misfit{0, 1}); panics[0] != want || panics[1] != want {
			t.Errorf("got %v", panics)
		}
	})
}

func TestAStartedHaloFindsFacesThatDifferAndOnlyOneRankLooksForThem(t *testing.T) {
	s := newGridStage(2, 2, 1)
	for rank, m := range s.members {
		block, faces := unlikeBlock(rank, m)
		m.Start(schedule.Halo, dataOf(block, block), 8, schedule.Everyone, faces)
	}
	if p := panicOf(func() { s.members[0].Advance(0, true) }); p != (engine.Misfit{0, 1}) {
		t.Errorf("the first got %v", p)
	}
	s.signal.Raise()
	if p := panicOf(func() { s.members[1].Advance(0, true) }); p != (abort.Unwinding{}) {
		t.Errorf("the second got %v", p)
	}
}
