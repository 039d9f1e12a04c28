package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// unlikeBlock returns a block for a column of two ranks, whose rows differ in length.
func unlikeBlock(rank int, m *engine.Member) ([]uint64, *halo.Faces) {
	return make([]uint64, 6*(6+rank)), m.Plan().NewFaces(rank, halo.NewBlock([]int{4, 4 + rank}, []int{1}), 8)
}

func TestABlockingHaloFindsFacesThatDiffer(t *testing.T) {
	inBubble(t, func() {
		panics := newGridStage(2, 2, 1).together(func(rank int, m *engine.Member) {
			block, faces := unlikeBlock(rank, m)
			m.RunHalo(elem.TypeOf[uint64](), elem.Bytes(block), m.AddHalo(faces))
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
		m.Start(schedule.Halo, sized(dataOf(block, nil), 8, schedule.Everyone), m.AddHalo(faces))
	}
	if p := panicOf(func() { s.members[0].Advance(0, true) }); p != (engine.Misfit{0, 1}) {
		t.Errorf("the first got %v", p)
	}
	s.signal.Raise()
	if p := panicOf(func() { s.members[1].Advance(0, true) }); p != (abort.Unwinding{}) {
		t.Errorf("the second got %v", p)
	}
}

// The last rank comes an hour late, by the bubble's clock. Each rank clears its cells
// as soon as it has left, so a neighbour that was still to read it gets the wrong value.
func TestAHaloWaitsForItsNeighboursToComeAndToRead(t *testing.T) {
	// The widest is read where it lies, and the thinnest is staged. Of the one between, a
	// rank stages one face and not two. Two ranks end by rendezvous, and three by waiting for neighbours.
	for _, width := range []int{64, 16, 1} {
		for _, n := range []int{2, 3} {
			inBubble(t, func() {
				s := newStage(n, n)
				panics := s.together(func(rank int, m *engine.Member) {
					s.ranks[rank].Waiter.Host = slowHost{}
					time.Sleep(time.Duration(rank/(n-1)) * time.Hour)
					halo := m.AddHalo(m.NewFaces(lineOf(width), 8))
					for round := uint64(1); round < 4; round++ {
						own, block := uint64(rank+1), make([]uint64, 3*width)
						inner := block[width : 2*width]
						copy(inner, slices.Repeat([]uint64{round * own}, width))
						m.RunHalo(elem.TypeOf[uint64](), elem.Bytes(block), halo)
						clear(inner)
						if below, above := block[0], block[2*width]; below != round*(own-1) || above != round*((own+1)%uint64(n+1)) {
							t.Errorf("width %d, round %d: rank %d of %d has the ghosts %d and %d", width, round, rank, n, below, above)
						}
					}
					if m.Guard.Drop() {
						t.Errorf("width %d: rank %d of %d is still busy", width, rank, n)
					}
				})
				if slices.ContainsFunc(panics, func(p any) bool { return p != nil }) {
					t.Errorf("width %d, %d ranks: got %v", width, n, panics)
				}
			})
		}
	}
}

// A slowHost makes each look of a waiting rank take a second, so that the rank that
// it waits for gets as far ahead as it can.
type slowHost struct{}

func (slowHost) Progress() { time.Sleep(time.Second) }
func (slowHost) Check()    {}
func (slowHost) Sleeping() {}

func TestAHaloCopiesNoFaceOnceTheRunHasFailed(t *testing.T) {
	inBubble(t, func() {
		s := newStage(2, 2)
		s.ranks[0].Waiter.Host = slowHost{}
		blocks := [2][]uint64{{0, 7, 0}, {0, 7, 0}}
		exchange := func(rank int) any {
			m, typ := s.members[rank], elem.TypeOf[uint64]()
			return panicOf(func() { m.RunHalo(typ, elem.Bytes(blocks[rank]), m.AddHalo(m.NewFaces(lineOf(1), 8))) })
		}
		var p any
		returned := background(func() { p = exchange(0) })
		background(func() { exchange(1) }) // it arrives, and rank 0 has yet to see that
		s.signal.Raise()
		time.Sleep(time.Hour)
		if !returned() || p != (abort.Unwinding{}) || blocks[0][2] != 0 {
			t.Errorf("got %v, and the ghost %d", p, blocks[0][2])
		}
	})
}

// No neighbour reads the block of a rank that stages, so it need not see to their ghosts. One that lends must.
func TestOnlyAStartedHaloThatLendsFillsItsNeighboursGhosts(t *testing.T) {
	for width, lends := range map[int]bool{1: false, 4096: true} {
		s := newStage(3, 3)
		for number := range uint64(8) {
			var blocks [3][]uint64
			for rank, m := range s.members {
				blocks[rank] = make([]uint64, 3*width)
				blocks[rank][width], blocks[rank][2*width-1] = number+uint64(rank)+1, number+uint64(rank)+1
				h := m.FindHalo([]int{width}, []int{width}, 8)
				if h == nil {
					h = m.AddHalo(m.NewFaces(lineOf(width), 8))
				}
				m.Start(schedule.Halo, sized(dataOf(blocks[rank], nil), 8*width, schedule.Everyone), h)
			}
			for _, rank := range []int{1, 0, 2} {
				m := s.members[rank]
				if atOnce := m.FinishAtOnce(number); atOnce != (!lends && number > 0) || !m.Advance(number, true) {
					t.Fatalf("width %d, call %d: rank %d finishes at once: %v", width, number, rank, atOnce)
				}
				if filled := blocks[0][2*width] != 0; rank == 1 && filled != lends {
					t.Fatalf("width %d: rank 1 has filled rank 0's ghosts: %v", width, filled)
				}
			}
			if got := []uint64{blocks[0][2*width], blocks[1][0], blocks[1][2*width], blocks[2][0]}; !slices.Equal(got, []uint64{number + 2, number + 1, number + 3, number + 2}) {
				t.Fatalf("width %d, call %d: the ghosts are %v", width, number, got)
			}
		}
	}
}

// lineOf returns a block of one dimension, with as many inner cells as ghosts on a side.
func lineOf(width int) *halo.Block { return halo.NewBlock([]int{width}, []int{width}) }
