package meet_test

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/meet"
)

// The operator neither commutes nor associates, so the result shows the whole tree.
func TestAWordFollowsTheTreeWhoeverIsLate(t *testing.T) {
	op := func(left, right uint64) uint64 { return 31*left + 17*right + 1 }
	for name, c := range map[string]struct {
		ranks int
		want  func(w uint64) uint64 // of the words w, w+1 and so on
	}{
		"two":   {2, func(w uint64) uint64 { return op(w, w+1) }},
		"three": {3, func(w uint64) uint64 { return op(op(w, w+1), w+2) }},
		"six":   {6, func(w uint64) uint64 { return op(op(op(w, w+1), op(w+2, w+3)), op(w+4, w+5)) }},
	} {
		gather(t, []int{c.ranks}, func(rank int, m *meet.Member) {
			for late := range c.ranks {
				if rank == late {
					time.Sleep(time.Hour)
				}
				if got := m.Word(uint64(100*late+rank), op); got != c.want(uint64(100*late)) {
					t.Errorf("%s, with rank %d late: rank %d got %d", name, late, rank, got)
				}
			}
		})
	}
}

func TestAWordIsNotJoinedWithThatOfAnotherCall(t *testing.T) {
	gather(t, []int{2}, func(rank int, m *meet.Member) {
		defer func() {
			if _, mismatch := recover().(meet.Mismatch); !mismatch {
				t.Errorf("rank %d saw no mismatch", rank)
			}
		}()
		m.Signature.Len = uint64(rank)
		m.Word(1, func(_, _ uint64) uint64 { panic("joined") })
	})
}

// Rank 0 comes an hour before its peer, and then an hour after it.
func TestTryWordIsHeldUpByALatePeerAndByAnotherCall(t *testing.T) {
	add := func(left, right uint64) uint64 { return left + right }
	gather(t, []int{2}, func(rank int, m *meet.Member) {
		m.Sync()
		m.Sync() // after which each knows the other's slots
		for turn := range 2 {
			late := rank != turn
			if late {
				time.Sleep(time.Hour)
			}
			word, held := m.TryWord(m.Begin(0), uint64(3+rank), add)
			if (held == nil) != late {
				t.Errorf("rank %d, late %v, was held up at %v", rank, late, held)
			}
			if held != nil {
				word = m.FinishWord(held, word, add)
			}
			if word != 7 {
				t.Errorf("rank %d got %d", rank, word)
			}
		}
		m.Signature.Len = uint64(rank)
		time.Sleep(time.Duration(rank) * time.Hour)
		if word, held := m.TryWord(m.Begin(0), 1, add); held == nil || word != 1 {
			t.Errorf("rank %d joined another call's word, and got %d", rank, word)
		}
	})
}
