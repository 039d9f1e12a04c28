package topo_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/topo"
)

func TestGridRanksAndShifts(t *testing.T) {
	g := must(topo.NewCart([]int{3, 4}, []bool{false, true}))
	if got := fmt.Sprint(must(g.Coords(7)), must(g.Rank(1, -1)), must(g.Rank(1, 4))); got != "[1 3] 7 4" {
		t.Errorf("got %s", got)
	}
	for _, c := range [][4]int{{1, 1, 6, 4}, {1, -5, 4, 6}, {0, 1, 3, 11}, {0, 2, topo.NoRank, topo.NoRank}, {0, 0, 7, 7}} {
		if from, to, err := g.Shift(7, c[0], c[1]); from != c[2] || to != c[3] || err != nil {
			t.Errorf("Shift%v gave %d, %d, %v", c, from, to, err)
		}
	}
}

func TestShiftEqualsUnboundedArithmetic(t *testing.T) {
	for _, d := range []int{1, 2, 3, 7, math.MaxInt} {
		for _, periodic := range []bool{false, true} {
			g := must(topo.NewCart([]int{d}, []bool{periodic}))
			at := func(x, sign, disp int) int {
				v, size := big.NewInt(int64(disp)), big.NewInt(int64(d))
				v.Mul(v, big.NewInt(int64(sign))).Add(v, big.NewInt(int64(x)))
				if !periodic && (v.Sign() < 0 || v.Cmp(size) >= 0) {
					return topo.NoRank
				}
				return int(v.Mod(v, size).Int64())
			}
			for _, x := range []int{0, d / 2, d - 1} {
				for _, disp := range []int{0, 1, -1, 2, -6, 7, math.MaxInt, math.MaxInt - 1, math.MinInt} {
					if from, to, _ := g.Shift(x, 0, disp); from != at(x, -1, disp) || to != at(x, 1, disp) {
						t.Errorf("grid %v, rank %d, by %d: got %d, %d", g, x, disp, from, to)
					}
				}
			}
		}
	}
}

func TestDimsEqualsExhaustiveSearch(t *testing.T) {
	for n := 1; n <= 400; n++ {
		var want []int
		for a := n; a >= 1; a-- {
			for b := a; b >= 1; b-- {
				if c := n / a / b; a*b*c == n && c <= b {
					want = []int{a, b, c}
				}
			}
		}
		if got := must(topo.Dims(n, 0, 0, 0)); !slices.Equal(got, want) {
			t.Errorf("Dims(%d) = %v, want %v", n, got, want)
		}
	}
	got := fmt.Sprint(must(topo.Dims(25, 0, 0)), must(topo.Dims(72, 0, 0)), must(topo.Dims(6, 0, 3, 0)), must(topo.Dims(1)),
		must(topo.Dims(math.MaxInt32, 0, 0)), must(topo.Dims(1<<20*1009, make([]int, 22)...))[:3])
	if got != "[5 5] [9 8] [2 3 1] [] [2147483647 1] [1009 2 2]" {
		t.Errorf("got %s", got)
	}
}

func TestBlocksTileTheRange(t *testing.T) {
	for _, n := range []int{0, 1, 5, 64, 101, math.MaxInt} {
		for parts := 1; parts <= 13; parts++ {
			next := 0
			for i := range parts {
				want := n / parts
				if i < n%parts {
					want++
				}
				lo, hi := topo.Block(n, parts, i)
				if lo != next || hi-lo != want {
					t.Fatalf("Block(%d, %d, %d) = %d, %d", n, parts, i, lo, hi)
				}
				next = hi
			}
		}
	}
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, topo.ErrArgument) {
			t.Errorf("a block that does not exist gave %v", err)
		}
	}()
	topo.Block(4, 0, 0)
}
