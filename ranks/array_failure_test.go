package ranks_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/ranks"
)

// failsWith checks that err is of this kind, and has each of the pieces between bars.
func failsWith(t *testing.T, err, kind error, pieces string) {
	t.Helper()
	for piece := range strings.SplitSeq(pieces, "|") {
		if !errors.Is(err, kind) || !strings.Contains(err.Error(), piece) {
			t.Errorf("got %v, want %v with %q", err, kind, piece)
			return
		}
	}
}

type fileFunc = func(p []byte, offset int64) (int, error)

// arrayCalls has both calls in one form.
var arrayCalls = map[string]func(c *ranks.Comm, file fileFunc, block []int32, global []int, width int){
	"WriteArray": func(c *ranks.Comm, file fileFunc, block []int32, global []int, width int) {
		ranks.WriteArray(c, writerFunc(file), block, global, width)
	},
	"ReadArray": func(c *ranks.Comm, file fileFunc, block []int32, global []int, width int) {
		ranks.ReadArray(c, block, readerFunc(file), global, width)
	},
}

// untouchable returns a file that fails the test if it is used.
func untouchable(t *testing.T) fileFunc {
	return func(p []byte, offset int64) (int, error) {
		t.Errorf("%d bytes at offset %d of the file were touched", len(p), offset)
		return len(p), nil
	}
}

func TestArrayFaultsInOneRanksShapesTouchNoFile(t *testing.T) {
	for _, c := range []struct {
		cells  int
		global []int
		width  int
		kind   error
		want   string
	}{
		{19, []int{4, 6}, 1, ranks.ErrArgument, "rank 3: |global [4 6], width 1|block has 19 elements, and needs 20 for a tile of [2 3]"},
		{21, []int{4, 6}, 1, ranks.ErrArgument, "block has 21 elements, and needs 20"},
		{20, []int{24}, 1, ranks.ErrArgument, "global [24], width 1|global has 1 dimension|Along"},
		{20, nil, 1, ranks.ErrArgument, "(int32, global [], width 1)|global has 0 dimensions"},
		{20, []int{4, -6}, 1, ranks.ErrArgument, "global [4 -6], width 1|negative size -6 in dimension 1"},
		{0, []int{4, 6}, -1, ranks.ErrArgument, "width -1 is negative"},
		{20, []int{math.MaxInt, 2}, 1, ranks.ErrArgument, "size of the array overflows"},
		{20, []int{math.MaxInt / 4, 2}, 1, ranks.ErrArgument, "size of the array overflows"},
		{20, []int{4, 6}, math.MaxInt, ranks.ErrArgument, "ghosts on each side overflows"},
		{20, []int{4, 6}, math.MaxInt / 4, ranks.ErrArgument, "ghosts on each side overflows"},
		{20, []int{6, 4}, 1, ranks.ErrMismatch, "disagree on the global shape|global [4 6]|global [6 4]"},
		{20, []int{4, 7}, 1, ranks.ErrMismatch, "disagree on the global shape|global [4 7]"},
		{6, []int{4, 6}, 0, ranks.ErrMismatch, "disagree on the width|width 0|width 1"},
	} {
		for name, call := range arrayCalls {
			err := try(t, 4, func(world *ranks.Comm) {
				cart := world.Cart(grid(2, 2))
				ranks.ExchangeHalo(cart, make([]int32, 9), []int{1, 1}, 1) // its shape must not be reported
				if cart.Rank() == 3 {
					call(cart, untouchable(t), make([]int32, c.cells), c.global, c.width)
				} else {
					call(cart, untouchable(t), make([]int32, 20), []int{4, 6}, 1)
				}
			})
			failsWith(t, err, c.kind, name+"(int32|"+c.want)
		}
	}
}

func TestArrayFaultsInOtherArgumentsAreRefused(t *testing.T) {
	w, r, global := writerFunc(untouchable(t)), readerFunc(untouchable(t)), []int{2}
	for want, f := range map[string]func(*ranks.Comm){
		"WriteArray(|w is nil":         func(c *ranks.Comm) { ranks.WriteArray(c, nil, []int{0}, global, 0) },
		"ReadArray(|r is nil":          func(c *ranks.Comm) { ranks.ReadArray(c, []int{0}, nil, global, 0) },
		"w is nil":                     func(c *ranks.Comm) { ranks.WriteArray(c, (*os.File)(nil), []int{0}, global, 0) },
		"string holds pointers":        func(c *ranks.Comm) { ranks.WriteArray(c, w, []string{""}, global, 0) },
		"*int holds pointers":          func(c *ranks.Comm) { ranks.ReadArray(c, []*int{nil}, r, global, 0) },
		"Tile(|global has 0 dimension": func(c *ranks.Comm) { c.Tile() },
		"Tile(|negative size -3":       func(c *ranks.Comm) { c.Tile(-3) },
	} {
		failsWith(t, try(t, 2, f), ranks.ErrArgument, want)
	}
	block := make([]byte, 1)
	err := try(t, 2, func(c *ranks.Comm) { ranks.ReadArray(c, block, strings.NewReader("ab"), global, 0) })
	failsWith(t, err, ranks.ErrArgument, "overlap")
}

func TestArrayFaultsOfAShortFileLeaveEveryBlockAlone(t *testing.T) {
	const needs = 3 * mebibyte
	for _, has := range []int{0, 1, mebibyte, 2*mebibyte + 5, needs - 1} {
		blocks := tabulate(3, func(int) []byte { return make([]byte, needs/3) })
		file := bytes.NewReader(bytes.Repeat([]byte{1}, has))
		err := try(t, 3, func(c *ranks.Comm) { ranks.ReadArray(c, blocks[c.Rank()], file, []int{needs}, 0) })
		failsWith(t, err, io.ErrUnexpectedEOF, fmt.Sprintf("ReadArray(|ends at offset %d, and the array needs %d bytes", has, needs))
		if !errors.Is(err, io.EOF) || errors.Is(err, ranks.ErrArgument) || slices.Contains(slices.Concat(blocks...), 1) {
			t.Errorf("a file of %d bytes: got %v, or a block was written", has, err)
		}
	}
}

func TestArrayFaultsOfTheFileGiveTheirCauseAndOffset(t *testing.T) {
	const broken = mebibyte + 100 // the first offset that fails
	silent := map[string]error{"WriteArray": io.ErrShortWrite, "ReadArray": io.ErrUnexpectedEOF}
	team := must(ranks.NewTeam(3)) // each run follows one that has failed
	defer team.Close()
	for name, call := range arrayCalls {
		for cause, want := range map[error]error{errInjected: errInjected, nil: silent[name]} {
			for _, dims := range [][]int{{3, 1}, {1, 3}} {
				file := func(p []byte, offset int64) (int, error) {
					if n := broken - int(offset); 0 <= n && n < len(p) {
						return n, cause
					}
					return len(p), nil
				}
				err := team.Run(t.Context(), func(c *ranks.Comm) error {
					call(c.Cart(grid(dims...)), file, make([]int32, 768*768/3), []int{768, 768}, 0)
					return nil
				})
				failsWith(t, err, want, fmt.Sprintf("rank 1: |%s(|at offset %d of", name, broken))
			}
		}
	}
}

func TestArrayFaultsWaitForPeersThatAreInTheBlock(t *testing.T) {
	global := []int{3 * mebibyte / 4, 2} // each rank takes three chunks, which lie in both blocks
	for name, call := range arrayCalls {
		for how, end := range map[string]func() error{
			"works":  func() error { return nil },
			"fails":  func() error { return errInjected },
			"panics": func() error { panic(errInjected) },
			"exits":  func() error { runtime.Goexit(); return nil },
		} {
			synctest.Test(t, func(t *testing.T) {
				var slowCalls atomic.Int32
				var left time.Duration
				start := time.Now()
				err := try(t, 2, func(c *ranks.Comm) {
					file := func(p []byte, offset int64) (int, error) {
						switch {
						case len(p) <= npyPrefix: // the looks at the first bytes and the last
						case offset >= 3*mebibyte: // rank 1's chunks
							time.Sleep(time.Second)
							return len(p), end()
						default:
							time.Sleep(10 * time.Second)
							slowCalls.Add(1)
						}
						return len(p), nil
					}
					if c.Rank() == 1 {
						defer func() { left = time.Since(start) }()
					}
					call(c.Cart(grid(1, 2)), file, make([]int32, global[0]), global, 0)
				}, ranks.WithSpin(0))
				want := int32(1) // rank 0 finishes the chunk that it is in, and takes no other
				if how == "works" {
					want = 3
				}
				if (err == nil) != (how == "works") || slowCalls.Load() != want || left < time.Duration(want)*10*time.Second {
					t.Errorf("%s, whose file %s: got %v; rank 1 left after %v, and rank 0 made %d calls", name, how, err, left, slowCalls.Load())
				}
			})
		}
	}
}
