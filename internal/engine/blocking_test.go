package engine_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// together runs f as every rank at once, in the bubble, and returns their panics.
func (s *stage) together(f func(rank int, m *engine.Member)) []any {
	panics := make([]any, len(s.members))
	var wg sync.WaitGroup
	for rank, m := range s.members {
		wg.Go(func() { panics[rank] = panicOf(func() { f(rank, m) }) })
	}
	wg.Wait()
	return panics
}

// A slowJob is a lent algorithm in which each task of rank 1's takes an hour.
type slowJob struct {
	part
	layout schedule.Layout
	begun  *[]time.Duration // when the rank began each task
	start  time.Time
}

func (a slowJob) Lay(j *schedule.Job) { j.Layout = a.layout }

func (a slowJob) Work(_ schedule.Runner, _ *schedule.Job, rank, _ int) {
	*a.begun = append(*a.begun, time.Since(a.start))
	time.Sleep(time.Duration(rank) * time.Hour)
}

// Rank 1 also comes an hour late. The times are the bubble's.
func TestABlockingCallWaitsBeforeEachTaskAndAfterTheLast(t *testing.T) {
	for _, layout := range []schedule.Layout{{Phases: 1, EndsWithAll: true}, {Phases: 1}, {Phases: 2}, {Phases: 2, EndsWithAll: true}} {
		inBubble(t, func() {
			start := time.Now()
			newStage(2, 2).together(func(rank int, m *engine.Member) {
				var times []time.Duration
				time.Sleep(time.Duration(rank) * time.Hour)
				m.RunShares(slowJob{layout: layout, begun: &times, start: start}, sized(dataOf(nil, nil), 0, schedule.Everyone), 0, -1)
				times = append(times, time.Since(start))
				if !slices.Equal(times, []time.Duration{time.Hour, 2 * time.Hour, 3 * time.Hour}[:layout.Phases+1]) {
					t.Errorf("%+v: rank %d went on at %v", layout, rank, times)
				}
			})
		})
	}
}

// A relay has each rank of two combine a word of its Dst, and then copy its peer's.
type relay struct{ part }

func (relay) Lay(j *schedule.Job) { j.Layout = schedule.Layout{Phases: 2, EndsWithAll: true} }

func (relay) Work(x schedule.Runner, _ *schedule.Job, rank, phase int) {
	if phase == 0 {
		x.Combine(schedule.Dst(rank), schedule.Src(rank), schedule.Src(rank), 8)
	} else {
		x.Copy(schedule.Dst(rank).Plus(8), schedule.Dst(1-rank), 8)
	}
}

func TestAReplayWaitsBetweenItsPhases(t *testing.T) {
	inBubble(t, func() {
		newStage(2, 2).together(func(rank int, m *engine.Member) {
			dst := make([]uint64, 2)
			d := dataOf(dst, []uint64{uint64(1 + rank)})
			d.Kernel = kernel.Of[uint64](combine.Func(func(a, b uint64) uint64 {
				time.Sleep(time.Duration(rank) * time.Hour)
				return a + b
			})()).Unwrap()
			m.Signature.Len = 1
			m.Run(relay{}, d)
			program := m.Program(engine.KeyOf(m.Signature.Code, elem.ViewOf(d.Dst), elem.ViewOf(d.Src)))
			if want := []uint64{uint64(2 + 2*rank), uint64(4 - 2*rank)}; program == nil || !slices.Equal(dst, want) {
				t.Errorf("rank %d has %v and the program %v, want %v and one", rank, dst, program, want)
			}
		})
	})
}

func TestSharesThatDoNotAddUpAreFoundBeforeAnythingIsWritten(t *testing.T) {
	for _, length := range []int{4, 400} { // staged and lent
		inBubble(t, func() {
			dsts := [2][]uint64{make([]uint64, length), make([]uint64, length)}
			panics := newStage(2, 2).together(func(rank int, m *engine.Member) {
				d := dataOf(dsts[rank][:1], slices.Repeat([]uint64{1}, length))
				d.Kernel = kernel.Of[uint64](combine.Sum[uint64]()).Unwrap()
				m.RunShares(schedule.ReduceScatter, d, 8, -1)
			})
			for rank, p := range panics {
				if p != engine.UnequalShares(2, length) || dsts[rank][0] != 0 {
					t.Errorf("length %d: rank %d got %v, and has %d", length, rank, p, dsts[rank][0])
				}
			}
		})
	}
}

func TestALentCallChecksItsSharesThoughItsTasksDoNot(t *testing.T) {
	inBubble(t, func() {
		panics := newStage(2, 2).together(func(rank int, m *engine.Member) {
			m.RunShares(slowJob{layout: schedule.Layout{Phases: 1}, begun: new([]time.Duration)}, sized(dataOf(nil, nil), 24, schedule.Everyone), 8, -1)
		})
		if want := engine.UnequalShares(2, 3); panics[0] != want || panics[1] != want {
			t.Errorf("got %v", panics)
		}
	})
}

// A failingJob is a lent algorithm whose task fails the run, and then goes on.
type failingJob struct {
	part
	signal *abort.Signal
	then   func(x schedule.Runner)
}

func (a failingJob) Work(x schedule.Runner, _ *schedule.Job, _, _ int) {
	a.signal.Raise()
	a.then(x)
}

func TestATaskMovesNoMoreDataOnceTheRunHasFailed(t *testing.T) {
	const length = 1000
	for name, then := range map[string]func(x schedule.Runner){
		"copy":    func(x schedule.Runner) { x.Copy(schedule.Dst(0), schedule.Src(0), 8*length) },
		"combine": func(x schedule.Runner) { x.Combine(schedule.Dst(0), schedule.Src(0), schedule.Src(0), 8*length) },
		"rows": func(x schedule.Runner) {
			x.CopyRows(schedule.Dst(0), schedule.Src(0), elem.Rows{Count: length, Len: 8, DstStride: 8, SrcStride: 8})
		},
	} {
		s, dst := newStage(1, 1), make([]uint64, length)
		d := dataOf(dst, slices.Repeat([]uint64{1}, length))
		d.Kernel = kernel.Of[uint64](combine.Sum[uint64]()).Unwrap()
		s.members[0].Start(failingJob{signal: &s.signal, then: then}, sized(d, 8*length, schedule.Everyone), nil)
		if p := panicOf(func() { s.members[0].Advance(0, true) }); p != (abort.Unwinding{}) || dst[0] != 0 {
			t.Errorf("%s: got %v, and wrote %d", name, p, dst[0])
		}
	}
}

func TestAReplayCombinesNothingOnceTheRunHasFailed(t *testing.T) {
	for _, length := range []int{2, 4, 5} { // for Go's loop, for assembly, and for a user's operator
		inBubble(t, func() {
			s := newStage(2, 2)
			s.signal.Raise()
			var dsts [2][5]uint64
			panics := s.together(func(rank int, m *engine.Member) {
				d := dataOf(dsts[rank][:length], []uint64{1, 1, 1, 1, 1}[:length])
				d.Kernel = kernel.Of[uint64](combine.Sum[uint64]()).Unwrap()
				if length == 5 {
					d.Kernel = kernel.Of[uint64](combine.Func(func(a, b uint64) uint64 { return a + b })()).Unwrap()
				}
				m.Signature.Len = uint64(length)
				m.Run(schedule.Reduce, d)
			})
			if want := (abort.Unwinding{}); panics[0] != want || panics[1] != want || dsts != [2][5]uint64{} {
				t.Errorf("got %v, and wrote %v", panics, dsts)
			}
		})
	}
}

// begin begins a v form of a rank that has these parcels.
func begin(m *engine.Member, v schedule.Varying, parcels ...[]uint64) (e *engine.Exchange, elements uint) {
	e = m.NewExchange(len(parcels))
	for i, p := range parcels {
		e.Parcels[i] = engine.Parcel{Data: elem.RefOf(elem.Bytes(p)), Count: len(p)}
	}
	v.Root, v.Size = schedule.Everyone, 8
	e.Varying, e.Type = v, elem.TypeOf[uint64]()
	e.FindSenders(m.Seat.Rank, m.Plan().Size)
	elements, _ = m.BeginExchange(e)
	return e, elements
}

// offer begins an Allgatherv of src.
func offer(m *engine.Member, src []uint64, unchecked bool) *engine.Exchange {
	e, _ := begin(m, schedule.Varying{Collective: tuning.Allgather, MayOverlap: unchecked}, src)
	return e
}

func TestALentParcelStaysUntilASlowRankHasFetchedIt(t *testing.T) {
	const length = 200
	inBubble(t, func() {
		var rooms [2][2 * length]uint64
		newStage(2, 2).together(func(rank int, m *engine.Member) {
			src := slices.Repeat([]uint64{7}, length)
			e := offer(m, src, false)
			time.Sleep(time.Duration(rank) * time.Hour)
			m.EndExchange(e, elem.Bytes(rooms[rank][:]))
			clear(src)
		})
		if slices.Contains(rooms[1][:], 0) {
			t.Error("its sender had gone on")
		}
	})
}

func TestNoParcelIsDeliveredWhileARankIsUnchecked(t *testing.T) {
	inBubble(t, func() {
		var rooms [2][2]uint64
		newStage(2, 2).together(func(rank int, m *engine.Member) {
			e := offer(m, []uint64{7}, rank == 1)
			if rank == 1 {
				time.Sleep(time.Hour)
				if m.Flags&meet.Unchecked == 0 || rooms[0][0] != 0 {
					t.Error("rank 0 did not wait")
				}
			}
			m.EndExchange(e, elem.Bytes(rooms[rank][:]))
		})
		if rooms != [2][2]uint64{{7, 7}, {7, 7}} {
			t.Errorf("got %v", rooms)
		}
	})
}

func TestAParcelIsNotDeliveredOverAnother(t *testing.T) {
	inBubble(t, func() {
		shared := make([]uint64, 400)
		panics := newStage(2, 2).together(func(rank int, m *engine.Member) {
			e := offer(m, [][]uint64{make([]uint64, 200), shared[:200]}[rank], false)
			m.EndExchange(e, elem.Bytes(shared))
		})
		if want := (meet.Overlap{Peer: 1}); panics[0] != want || panics[1] != want {
			t.Errorf("got %v", panics)
		}
	})
}

func TestJoiningOpensTheShortWaysThatThePlanAllows(t *testing.T) {
	for _, c := range []struct {
		n, perL3         int
		word, tree, flat uint64
	}{{1, 1, 0, 0, 1}, {2, 2, 1, 1, 1}, {8, 2, 1, 1, 0}} {
		m := newStage(c.n, c.perL3).members[0]
		if word, tree, flat := m.WordEpoch.Load(), m.TreeEpoch.Load(), m.FlatEpoch.Load(); word != c.word || tree != c.tree || flat != c.flat {
			t.Errorf("%+v: the epochs are %d, %d and %d", c, word, tree, flat)
		}
	}
}

// An echo is a staged algorithm whose result combines what the rank has sent with what it has received.
type echo struct{ schedule.Algorithm }

func (echo) Collective() tuning.Collective { return tuning.Barrier } // which is always staged

func (echo) Stage(x schedule.Rendezvous, j *schedule.Job, seat *schedule.Seat) {
	x.Reserve(0, j.Bytes)
	x.Copy(schedule.Out(0), schedule.Src(seat.Rank), j.Bytes)
	x.Swap(0)
	x.Combine(schedule.Dst(seat.Rank), schedule.Out(0), schedule.In(0), j.Bytes)
}

// Rank 1's operator takes an hour, in which rank 0 fills its next payload.
func TestAPayloadThatItsSenderReadsAgainIsNotPassedOn(t *testing.T) {
	inBubble(t, func() {
		panics := newTunedStage("pass=true", 2, 2).together(func(rank int, m *engine.Member) {
			takeLeft := &kernel.Kernel{Width: 1, Plain: func(dst, left, _ []byte) {
				time.Sleep(time.Duration(rank) * time.Hour)
				copy(dst, left)
			}}
			for round := range 3 {
				dst, src := make([]uint64, 128), slices.Repeat([]uint64{uint64(10*round + rank)}, 128)
				data := dataOf(dst, src)
				data.Kernel, m.Signature = takeLeft, meet.Signature{Len: 128}
				m.Run(echo{}, data)
				if !slices.Equal(dst, src) {
					t.Errorf("rank %d sent %d, and then found %d there", rank, src[0], dst[0])
				}
			}
		})
		if !slices.Equal(panics, []any{nil, nil}) {
			t.Errorf("the ranks panicked with %v", panics)
		}
	})
}

func TestStagingThatIsPassedOnIsNotOwned(t *testing.T) {
	for _, passes := range []bool{false, true} {
		inBubble(t, func() {
			panics := newTunedStage(fmt.Sprint("pairstage=1024,ownfrom=1024,ownupto=1024,pass=", passes), 2, 2).together(func(_ int, m *engine.Member) {
				m.Signature = meet.Signature{Len: 128}
				m.Run(schedule.Allgather, dataOf(make([]uint64, 256), make([]uint64, 128)))
				if m.Owns() == passes {
					t.Errorf("with Pass %v, owning is %v too", passes, m.Owns())
				}
			})
			if !slices.Equal(panics, []any{nil, nil}) {
				t.Errorf("the ranks panicked with %v", panics)
			}
		})
	}
}
