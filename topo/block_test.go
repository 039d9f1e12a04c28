package topo_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/topo"
)

func TestOwnerIsTheInverseOfBlock(t *testing.T) {
	for n := range 70 {
		for parts := 1; parts < 80; parts++ {
			for i := range parts {
				lo, hi := topo.Block(n, parts, i)
				for index := lo; index < hi; index++ {
					if got := topo.Owner(n, parts, index); got != i {
						t.Fatalf("Owner(%d, %d, %d) = %d, want %d", n, parts, index, got, i)
					}
				}
			}
		}
	}
}

func TestOwnerDoesNotOverflow(t *testing.T) {
	const n = math.MaxInt
	for _, parts := range []int{1, 2, 3, 1000, n / 2, n/2 + 1, n - 1, n} {
		for _, i := range []int{0, parts / 2, parts - 1} {
			lo, hi := topo.Block(n, parts, i)
			if first, last := topo.Owner(n, parts, lo), topo.Owner(n, parts, hi-1); first != i || last != i {
				t.Errorf("the ends of block %d of %d belong to %d and %d", i, parts, first, last)
			}
		}
	}
}

func TestOwnerRefusesWhatNoBlockHolds(t *testing.T) {
	for _, c := range [][3]int{{4, 2, 4}, {4, 2, -1}, {0, 1, 0}, {-1, 1, 0}, {4, 0, 1}, {4, -2, 1}} {
		func() {
			defer func() {
				err, _ := recover().(error)
				if !errors.Is(err, topo.ErrArgument) || !strings.Contains(err.Error(), fmt.Sprint("index ", c[2])) {
					t.Errorf("Owner%v: got %v", c, err)
				}
			}()
			topo.Owner(c[0], c[1], c[2])
		}()
	}
}
