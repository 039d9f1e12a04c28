package topo_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/topo"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// letters builds a group whose members are the letters' codes.
func letters(s string) topo.Group {
	var members []int
	for _, r := range s {
		members = append(members, int(r))
	}
	return must(topo.NewGroup(members...))
}

func TestGroupSelection(t *testing.T) {
	g, a, b := letters("abcdef"), letters("dac"), letters("cbd")
	span := func(first, last, stride int) topo.Range { return topo.Range{First: first, Last: last, Stride: stride} }
	for i, c := range []struct {
		got  topo.Group
		want string
	}{
		{must(g.Excl(4, 0)), "bcdf"},
		{must(g.Excl()), "abcdef"},
		{must(g.Excl(0, 1, 2, 3, 4, 5)), ""},
		{must(g.Incl(4, 0, 2)), "eac"},
		{must(g.RangeIncl(span(5, 0, -2))), "fdb"},
		{must(g.RangeIncl(span(4, 5, 1), span(0, 0, 1))), "efa"},
		{must(g.RangeIncl(span(0, 7, 4))), "ae"},
		{must(g.RangeIncl(span(1, 5, math.MaxInt), span(3, -9, math.MinInt))), "bd"},
		{must(g.RangeExcl(span(5, 0, -2))), "ace"},
		{a.Union(b), "dacb"},
		{b.Union(a), "cbda"},
		{a.Intersection(b), "dc"},
		{b.Intersection(a), "cd"},
		{a.Difference(b), "a"},
		{topo.Group{}.Union(a), "dac"},
	} {
		if !slices.Equal(c.got.Members(), letters(c.want).Members()) || c.got.Size() != len(c.want) {
			t.Errorf("row %d: got %v, want %q", i, c.got, c.want)
		}
		for _, member := range "abcdef" {
			want := strings.IndexRune(c.want, member)
			if want < 0 {
				want = topo.Undefined
			}
			if got := c.got.Rank(int(member)); got != want {
				t.Errorf("row %d: rank of %c is %d, want %d", i, member, got, want)
			}
		}
	}
	if got := must(a.Translate([]int{0, 1, 2, topo.NoRank}, b)); !slices.Equal(got, []int{2, topo.Undefined, 0, topo.NoRank}) {
		t.Errorf("Translate gave %v", got)
	}
	for other, want := range map[string]topo.Relation{"dac": topo.Identical, "acd": topo.Similar, "dab": topo.Unequal, "dacb": topo.Unequal} {
		if got := a.Compare(letters(other)); got != want {
			t.Errorf("Compare with %q is %v, want %v", other, got, want)
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestBadInputNamesTheValue(t *testing.T) {
	g := letters("abcdef")
	grid := must(topo.NewCart([]int{3, 4}, []bool{false, true}))
	shift := func(rank, dim int) error { _, _, err := grid.Shift(rank, dim, 1); return err }
	for i, c := range []struct {
		err, want error
		text      string
	}{
		{errOf(topo.NewGroup(1, -4)), topo.ErrRank, "-4"},
		{errOf(topo.NewGroup(7, 2, 7)), topo.ErrRank, "7"},
		{errOf(g.Excl(-1)), topo.ErrRank, "-1"},
		{errOf(g.Excl(6)), topo.ErrRank, "rank 6"},
		{errOf(g.Excl(2, 2)), topo.ErrRank, "rank 2"},
		{errOf(g.Incl(-1)), topo.ErrRank, "-1"},
		{errOf(g.Incl(6)), topo.ErrRank, "rank 6"},
		{errOf(g.Incl(2, 2)), topo.ErrRank, "rank 2"},
		{errOf(g.Excl(0, 1, 2, 3, 4, 5, 0)), topo.ErrArgument, "7 ranks"},
		{errOf(g.RangeIncl(topo.Range{0, 3, 0})), topo.ErrArgument, "stride 0"},
		{errOf(g.RangeExcl(topo.Range{3, 1, 1})), topo.ErrArgument, "stride 1"},
		{errOf(g.RangeIncl(topo.Range{0, 5, 1}, topo.Range{3, 4, 1})), topo.ErrRank, "rank 3"},
		{errOf(g.RangeIncl(topo.Range{0, math.MaxInt, 1})), topo.ErrRank, "rank 6"},
		{errOf(g.Translate([]int{9}, g)), topo.ErrRank, "rank 9"},
		{errOf(grid.Rank(3, 0)), topo.ErrArgument, "coordinate 3"},
		{errOf(grid.Rank(1)), topo.ErrDims, "1 coordinates"},
		{errOf(grid.Coords(12)), topo.ErrRank, "rank 12"},
		{shift(7, 2), topo.ErrDims, "dimension 2"},
		{shift(7, -1), topo.ErrDims, "dimension -1"},
		{shift(12, 0), topo.ErrRank, "rank 12"},
		{errOf(topo.NewCart([]int{2, 0}, nil)), topo.ErrDims, "size 0"},
		{errOf(topo.NewCart([]int{math.MaxInt, 2}, nil)), topo.ErrDims, "overflows"},
		{errOf(topo.NewCart([]int{2}, []bool{true, true})), topo.ErrDims, "2 periodic"},
		{errOf(topo.Dims(7, 0, 3, 0)), topo.ErrDims, "[0 3 0]"},
		{errOf(topo.Dims(6, 3)), topo.ErrDims, "[3]"},
		{errOf(topo.Dims(6, 0, -2)), topo.ErrDims, "-2"},
		{errOf(topo.Dims(0, 0)), topo.ErrDims, "0 ranks"},
		{errOf(topo.NewMachine(topo.CPU{}).Place(2, 0)), topo.ErrArgument, "2 ranks"},
	} {
		if !errors.Is(c.err, c.want) || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("row %d: got %v, want %v naming %q", i, c.err, c.want, c.text)
		}
	}
}

func TestValuesDoNotShareTheCallersSlices(t *testing.T) {
	in := []int{2, 3}
	g, grid := must(topo.NewGroup(in...)), must(topo.NewCart(in, nil))
	in[0], g.Members()[1], grid.Dims()[1], grid.Periodic()[0] = 9, 9, 9, true
	if g.String() != "[2 3]" || grid.String() != "2×3" {
		t.Errorf("got %v and %v", g, grid)
	}
}
