package ranks_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// A ghostly is what each rank of a ring of three has, for a wrong program.
type ghostly struct {
	c          *ranks.Comm
	g, other   *ranks.Ghosts // which are alike
	dst, owned []int
}

func (x ghostly) fill()   { ranks.FillGhosts(x.g, x.dst, x.owned) }
func (x ghostly) ifill()  { ranks.IfillGhosts(x.g, x.dst, x.owned).Wait() }
func (x ghostly) reduce() { ranks.ReduceGhosts(x.g, x.owned, x.dst, combine.Sum) }

func fillAs[T any](x ghostly) { ranks.FillGhosts(x.g, make([]T, 2), make([]T, 4)) }

// Rank 2 makes the odd call, and the others the usual one. The error has text, and in one process also detail.
var wrongGhosts = []struct {
	usual, odd   func(ghostly)
	want         error
	text, detail string
}{
	{ghostly.fill, ghostly.reduce, ranks.ErrMismatch, "disagree on the call", "ReduceGhosts"},
	{ghostly.fill, ghostly.ifill, ranks.ErrMismatch, "disagree on the call: rank 2 has IfillGhosts", ""},
	{ghostly.ifill, ghostly.reduce, ranks.ErrMismatch, "has IfillGhosts", "ReduceGhosts(int × 2, Sum, Ghosts 1) on the team at ghosts_failure_test.go:"},
	{ghostly.fill, func(x ghostly) {
		for r := ranks.IfillGhosts(x.g, x.dst, x.owned); !r.Done(); {
		}
	}, ranks.ErrMismatch, "disagree on the call", ""},
	{ghostly.fill, fillAs[uint], ranks.ErrMismatch, "disagree on the element type", "uint"},
	{ghostly.fill, fillAs[[9]int], ranks.ErrMismatch, "the element type", "[9]int"},
	{ghostly.ifill, func(x ghostly) { ranks.IfillGhosts(x.g, make([]int8, 2), make([]int8, 4)).Wait() }, ranks.ErrMismatch, "the element type", "int8"},
	{ghostly.reduce, func(x ghostly) { ranks.ReduceGhosts(x.g, x.owned, x.dst, combine.Max) }, ranks.ErrMismatch, "disagree on the operator", "Max"},
	{ghostly.reduce, func(x ghostly) { ranks.ReduceGhosts(x.g, x.owned, x.dst, combine.Func(plus[int])) }, ranks.ErrMismatch, "disagree on the operator", "a user's operator"},
	{ghostly.fill, func(x ghostly) { ranks.FillGhosts(x.other, x.dst, x.owned) }, ranks.ErrMismatch, "disagree on the Ghosts", "Ghosts 2"},
	{func(x ghostly) { ranks.IfillGhosts(x.g, make([]int, 2), x.owned); x.fill() }, ghostly.fill, ranks.ErrMismatch, "neighbours disagree on the", ""},

	{ghostly.fill, func(ghostly) {}, ranks.ErrDeadlock, "FillGhosts(int × 2, Ghosts 1) on the team at ghosts_failure_test.go:", ", waiting for rank 2"},
	{ghostly.reduce, func(x ghostly) { x.c.Barrier() }, ranks.ErrDeadlock, "ReduceGhosts(int × 2, Sum, Ghosts 1)", ", waiting for rank 2"},
	{ghostly.ifill, func(x ghostly) { ranks.IfillGhosts(x.other, x.dst, x.owned).Wait() }, ranks.ErrDeadlock, "Wait(IfillGhosts(int × 2, Ghosts 2) on the team)", "waiting for ranks 0-1"},
	{func(x ghostly) { ranks.WaitAny(ranks.IfillGhosts(x.g, x.dst, x.owned)) }, func(ghostly) {}, ranks.ErrDeadlock, "WaitAny(IfillGhosts(", ""},
	{func(ghostly) {}, func(x ghostly) { ranks.IfillGhosts(x.g, make([]int, 2), x.owned) }, ranks.ErrUnfinished, "without waiting for IfillGhosts(int × 2, Ghosts 1)", ""},

	{ghostly.fill, func(x ghostly) { ranks.FillGhosts(x.g, x.dst[:1], x.owned) }, ranks.ErrArgument, "dst has 1 element, and needs 2", "rank 2: FillGhosts("},
	{ghostly.ifill, func(x ghostly) { ranks.IfillGhosts(x.g, x.dst, x.owned[:3]) }, ranks.ErrArgument, "owned has 3 elements, and needs 4", "rank 2: IfillGhosts("},
	{ghostly.reduce, func(x ghostly) { ranks.ReduceGhosts(x.g, x.owned, nil, combine.Sum) }, ranks.ErrArgument, "src has 0 elements, and needs 2", "rank 2: ReduceGhosts("},
	{ghostly.fill, func(x ghostly) { ranks.FillGhosts(x.g, x.owned[2:], x.owned) }, ranks.ErrArgument, "dst and owned overlap", ""},
	{ghostly.reduce, func(x ghostly) { ranks.ReduceGhosts(x.g, x.owned, x.owned[:2], combine.Sum) }, ranks.ErrArgument, "src and owned overlap", ""},
	{ghostly.reduce, func(x ghostly) { ranks.ReduceGhosts(x.g, x.owned, x.dst, nil) }, ranks.ErrArgument, "nil", ""},
	{ghostly.reduce, func(x ghostly) { ranks.ReduceGhosts(x.g, x.owned, x.dst, combine.SliceFunc(2, func(_, _ []int) {})) }, ranks.ErrArgument, "records of 2 elements", ""},
	{ghostly.fill, func(x ghostly) { ranks.FillGhosts(nil, x.dst, x.owned) }, ranks.ErrArgument, "the Ghosts is nil", "FillGhosts at ghosts_failure_test.go:"},
	{ghostly.fill, func(x ghostly) { ranks.FillGhosts(new(ranks.Ghosts), x.dst, x.owned) }, ranks.ErrArgument, "the Ghosts is nil or zero", ""},

	{newGhostsOf(4, 0), newGhostsOf(4, 3, 12), ranks.ErrArgument, "index[1] is 12, which is outside [0, 12)", "rank 2: NewGhosts(int × 2)"},
	{newGhostsOf(4, 0), newGhostsOf(4, -1), ranks.ErrArgument, "index[0] is -1, which is outside", ""},
	{newGhostsOf(4, 0), newGhostsOf(-3), ranks.ErrArgument, "owned is -3, which is negative", ""},
	{newGhostsOf(4, 0), newGhostsOf(math.MaxInt), ranks.ErrArgument, "ranks 0 to 2 own more than", ""},
	{newGhostsOf(4, 0), func(x ghostly) { x.c.Barrier() }, ranks.ErrMismatch, "disagree on the call", "NewGhosts"},
}

func newGhostsOf(owned int, index ...int) func(ghostly) {
	return func(x ghostly) { ranks.NewGhosts(x.c, owned, index) }
}

// Each rank has rank 2 for a neighbour, or is that, so none may write. The Ghosts then work again in the next run.
func TestWrongCallsOnGhostsFailWithNothingWritten(t *testing.T) {
	s := ringOf(3, 4)
	play := func(p process) {
		var ghosts [3][2]*ranks.Ghosts
		p.run(func(c *ranks.Comm) { ghosts[c.Rank()] = [2]*ranks.Ghosts{s.ghosts(c), s.ghosts(c)} })
		for i, wrong := range wrongGhosts {
			err := p.try(func(c *ranks.Comm) {
				x := ghostly{c, ghosts[c.Rank()][0], ghosts[c.Rank()][1], []int{7, 7}, numbers(4)}
				defer func() {
					if !slices.Equal(x.dst, []int{7, 7}) || !slices.Equal(x.owned, numbers(4)) {
						t.Errorf("case %d: rank %d has written %v or %v", i, c.Rank(), x.dst, x.owned)
					}
				}()
				if c.Rank() == 2 {
					wrong.odd(x)
				} else {
					wrong.usual(x)
				}
			})
			if text := fmt.Sprint(err); !errors.Is(err, wrong.want) || !strings.Contains(text, wrong.text) || p.count == 1 && !strings.Contains(text, wrong.detail) {
				t.Errorf("case %d in %d processes: got %v, want %v with %q and %q", i, p.count, err, wrong.want, wrong.text, wrong.detail)
			}
			p.run(func(c *ranks.Comm) { useGhosts(c, s, ghosts[c.Rank()][0], hashed, mix, oracle.Mix) })
		}
	}
	for _, options := range [][]ranks.Option{{ranks.Impatient}, {ranks.Impatient, ranks.WithSynchronousSends()}} {
		team := must(ranks.NewTeam(3, options...))
		play(process{team, t, 0, 1})
		check(team.Close() == nil, "Close")
	}
	inProcesses(t, 2, 3, play)
}

func TestNeighboursThatOnlyOneUsesStillCheckEachOther(t *testing.T) {
	var written bool
	err := try(t, 2, func(c *ranks.Comm) {
		g := ranks.NewGhosts(c, 1, []int{0}) // so rank 0 needs nothing of rank 1
		if c.Rank() == 1 {
			ranks.FillGhosts(g, []int8{0}, []int8{0})
		}
		dst := []int{0}
		defer func() { written = dst[0] != 0 }()
		ranks.FillGhosts(g, dst, []int{5})
	})
	if !errors.Is(err, ranks.ErrMismatch) || written {
		t.Errorf("got %v, and written is %t", err, written)
	}
}

func TestAMismatchIsFoundPastANeighbourThatNeverCalls(t *testing.T) {
	err := try(t, 3, func(c *ranks.Comm) {
		x := ghostly{c: c, g: ringOf(3, 4).ghosts(c), dst: make([]int, 2), owned: make([]int, 4)}
		[]func(){func() {}, x.fill, x.reduce}[c.Rank()]()
	})
	if !errors.Is(err, ranks.ErrMismatch) {
		t.Error(err)
	}
}

// Ranks 3 and 4 write one slice, as they would if their function had captured it. The calls before that are good.
func TestNeighboursThatWriteOneSliceAreRefused(t *testing.T) {
	for name, call := range map[string]func(ghostly){"FillGhosts": ghostly.fill, "IfillGhosts": ghostly.ifill, "ReduceGhosts": ghostly.reduce} {
		if race.Enabled && name == "IfillGhosts" { // which the detector reports too
			continue
		}
		inOneProcessAndInTwo(t, 5, func(p process) {
			for goodCalls := range 3 {
				dst, owned := []int{7, 7}, numbers(4)
				err := p.try(func(c *ranks.Comm) {
					x := ghostly{c: c, g: ringOf(5, 4).ghosts(c), dst: []int{1, 1}, owned: numbers(4)}
					for range goodCalls {
						call(x)
					}
					if c.Rank() >= 3 && name == "ReduceGhosts" {
						x.owned = owned
					} else if c.Rank() >= 3 {
						x.dst = dst
					}
					call(x)
				})
				wantError(t, err, ranks.ErrArgument, name+"|writes the same slice as rank ")
				if !slices.Equal(dst, []int{7, 7}) || !slices.Equal(owned, numbers(4)) {
					t.Errorf("%s has written %v or %v", name, dst, owned)
				}
			}
		})
	}
}

func TestNeighboursThatWriteTheirOwnSlicesAreNeverRefused(t *testing.T) {
	shared := []int{0}
	run(t, 2, func(c *ranks.Comm) {
		owned := shared[:c.Rank()] // so an empty block starts where the next does
		ranks.ReduceGhosts(ranks.NewGhosts(c, len(owned), []int{0}), owned, []int{1}, combine.Sum)
		same("owned", owned, []int{2}[:c.Rank()])

		g, all := ranks.NewGhosts(c, 1, []int{1 - c.Rank()}), make([]int, 1<<15)
		for i := range all { // with so many slices, some pairs have one hash
			dst := all[hashed(2*i+c.Rank())>>49:][:1]
			ranks.FillGhosts(g, dst, []int{i})
			same("dst", dst, []int{i})
		}
	})
}

func TestAGhostsIsForItsOwnRankAndItsOwnProcess(t *testing.T) {
	if goid.Quick { // only builds with assembly can afford to check
		err := try(t, 2, func(c *ranks.Comm) {
			ranks.FillGhosts[int](ranks.BcastValue(c, ranks.NewGhosts(c, 0, nil), 0), nil, nil)
		})
		wantError(t, err, ranks.ErrArgument, "belongs to rank 0")
	}
	inProcesses(t, 2, 2, func(p process) {
		err := p.try(func(c *ranks.Comm) { fillAs[string](ghostly{g: ringOf(2, 4).ghosts(c)}) })
		if !errors.Is(err, ranks.ErrArgument) || !strings.Contains(err.Error(), "string holds pointers") {
			t.Errorf("pointers between processes: %v", err)
		}
	})
}
