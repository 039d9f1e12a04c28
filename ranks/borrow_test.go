package ranks_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

func TestBorrowShowsEveryLength(t *testing.T) {
	for _, c := range []struct {
		n    int
		opts []ranks.Option
	}{{1, nil}, {2, nil}, {3, nil}, {7, nil}, {31, []ranks.Option{ranks.On(oracle.Machine(2, 4, 4))}}} {
		run(t, c.n, func(c *ranks.Comm) {
			for _, length := range append(numbers(40), 0, 1000, c.Buffered()/4, c.Buffered(), 16<<10, 100_000) {
				of := func(rank int) []byte {
					return tabulate(length+rank%2, func(i int) byte { return byte(i + 5*rank + length) })
				}
				src := of(c.Rank())
				ranks.Borrow(c, src, func(l ranks.Loan[byte]) {
					for _, rank := range []int{0, c.Rank(), (c.Rank() + 1) % c.Size(), c.Size() - 1} {
						same(fmt.Sprint("rank ", rank), l.From(rank), of(rank))
					}
				})
				clear(src)
			}
		}, c.opts...)
	}
}

// The ranks' ranges overlap and are read at once, so that a piece's promises are broken too.
func TestAPieceIsThatRangeOfTheRanksSlice(t *testing.T) {
	for _, n := range []int{1, 2, 3, 7} {
		run(t, n, func(c *ranks.Comm) {
			for _, length := range []int{0, 1, 2, 100, 3000, 40_000} {
				of := func(rank int) []int { return tabulate(length, func(i int) int { return 10*i + rank }) }
				src := of(c.Rank())
				ranks.Borrow(c, src, func(l ranks.Loan[int]) {
					for rank := range n {
						want := of(rank)
						for _, r := range [][2]int{{0, length}, {0, 0}, {length, length}, {length / 3, length - length/7}} {
							piece := l.Piece(rank, r[0], r[1])
							same(fmt.Sprint("rank ", rank, r), piece, want[r[0]:r[1]])
							check(cap(piece) == len(piece), "a piece of %d has room for %d", len(piece), cap(piece))
						}
					}
				})
				same("src", src, of(c.Rank()))
			}
		})
	}
}

func TestBorrowDoesNotCopyALongSlice(t *testing.T) {
	checkBorrowedInPlace(t, 2)
	checkBorrowedInPlace(t, 3)
}

func checkBorrowedInPlace(t *testing.T, n int) {
	slicesOf := tabulate(n, func(int) []byte { return make([]byte, 16<<10+1) })
	run(t, n, func(c *ranks.Comm) {
		ranks.Borrow(c, slicesOf[c.Rank()], func(l ranks.Loan[byte]) {
			var readers sync.WaitGroup
			for rank := range c.Size() {
				readers.Go(func() {
					if &l.From(rank)[0] != &slicesOf[rank][0] || &l.Piece(rank, 5, 900)[0] != &slicesOf[rank][5] {
						t.Errorf("rank %d sees a copy of rank %d's slice", c.Rank(), rank)
					}
				})
			}
			readers.Wait()
		})
	})
}

// Rank 1 reads a minute late, by the bubble's clock. Rank 0 spoils its slice as soon as it
// has left, whether it returns or fails. Rank 1's own slice is long, or short enough to be copied.
func TestNoRankLeavesBorrowWhileItsSliceCanBeRead(t *testing.T) {
	for name, end := range map[string]func(){"returns": func() {}, "panics": func() { panic(errInjected) }, "exits": runtime.Goexit} {
		for _, lengths := range [][2]int{{1, 1}, {100, 1}, {10_000, 1}, {10_000, 10_000}, {1, 10_000}} {
			synctest.Test(t, func(t *testing.T) {
				var seen []int
				err := try(t, 3, func(c *ranks.Comm) {
					src := numbers(lengths[c.Rank()%2])
					defer clear(src)
					ranks.Borrow(c, src, func(l ranks.Loan[int]) {
						switch c.Rank() {
						case 1:
							view := l.From(2)
							time.Sleep(time.Minute)
							seen = slices.Clone(view)
						case 2:
							time.Sleep(time.Second)
							end()
						}
					})
				}, ranks.WithSpin(0))
				if (err == nil) != (name == "returns") || !slices.Equal(seen, numbers(lengths[0])) {
					t.Errorf("f %s, with lengths %v: got %v, or the view was spoilt", name, lengths, err)
				}
			})
		}
	}
}

func TestMisuseOfBorrowIsRefused(t *testing.T) {
	type loan = ranks.Loan[int]
	var kept loan
	for pieces, f := range map[string]func(c *ranks.Comm, src []int){
		"rank 1: |From(2) at borrow_test.go|rank 2 is outside [0, 2)": func(c *ranks.Comm, src []int) {
			ranks.Borrow(c, src, func(l loan) { l.From(2 * c.Rank()) })
		},
		"From(-1)": func(c *ranks.Comm, src []int) { ranks.Borrow(c, src, func(l loan) { l.From(-1) }) },
		"From(1)|used outside": func(c *ranks.Comm, src []int) {
			var old loan
			ranks.Borrow(c, src, func(l loan) { old = l })
			old.From(1)
		},
		"From(0)|used outside": func(c *ranks.Comm, src []int) {
			var old loan
			ranks.Borrow(c, src, func(l loan) { old = l })
			ranks.Borrow(c, src, func(loan) { old.From(0) })
		},
		"From(1) at|used outside": func(c *ranks.Comm, src []int) {
			var old loan
			twin := c.Dup()
			ranks.Borrow(twin, src, func(l loan) { old = l })
			ranks.Borrow(c, src, func(loan) { old.From(1) })
		},
		"rank 1 is outside [0, 1)": func(c *ranks.Comm, src []int) {
			ranks.Borrow(c.Split(c.Rank(), 0), src, func(l loan) { l.From(1) })
		},
		"Bcast at|inside Borrow": func(c *ranks.Comm, src []int) {
			ranks.Borrow(c.Dup(), src, func(loan) { ranks.Bcast(c, src, 0) })
		},
		"rank 1: |Piece(0, 0, 3) at borrow_test.go|no range of the rank's 2 elements": func(c *ranks.Comm, src []int) {
			lent := [][]int{make([]int, 2, 9), src}[c.Rank()]
			ranks.Borrow(c, lent, func(l loan) { l.Piece(0, 0, 2+c.Rank()) })
		},
		"Piece(1, 0, 1)|used outside": func(c *ranks.Comm, src []int) {
			var old loan
			ranks.Borrow(c, src, func(l loan) { old = l })
			ranks.Borrow(c, src, func(loan) { old.Piece(1, 0, 1) })
		},
		"Piece(0, -1, 1)|no range":         func(c *ranks.Comm, src []int) { ranks.Borrow(c, src, func(l loan) { l.Piece(0, -1, 1) }) },
		"Piece(0, 1, 0)|no range":          func(c *ranks.Comm, src []int) { ranks.Borrow(c, src, func(l loan) { l.Piece(0, 1, 0) }) },
		"Piece(2, 0, 0)|rank 2 is outside": func(c *ranks.Comm, src []int) { ranks.Borrow(c, src, func(l loan) { l.Piece(2, 0, 0) }) },
		"Piece(0, 0, 0)|used outside":      func(*ranks.Comm, []int) { loan{}.Piece(0, 0, 0) },
		"From(3)|used outside":             func(*ranks.Comm, []int) { loan{}.From(3) },
		"Borrow(int × |f is nil":           func(c *ranks.Comm, src []int) { ranks.Borrow(c, src, nil) },
		"Barrier at|inside Borrow":         func(c *ranks.Comm, src []int) { ranks.Borrow(c, src, func(loan) { c.Barrier() }) },
		"Send at|may not communicate":      func(c *ranks.Comm, src []int) { ranks.Borrow(c, src, func(loan) { ranks.Send(c, src, 0, 0) }) },
		"Wait at|inside Borrow": func(c *ranks.Comm, src []int) {
			r := c.Ibarrier()
			ranks.Borrow(c, src, func(loan) { r.Wait() })
		},
		"Borrow at|inside Borrow": func(c *ranks.Comm, src []int) {
			ranks.Borrow(c, src, func(l loan) {
				if c.Rank() == 0 {
					kept = l
				}
				defer func() { _ = recover() }()
				ranks.Borrow(c, src, func(loan) {})
			})
			t.Error("Borrow returned in a failed run")
		},
	} {
		for _, n := range []int{1, 10_000} {
			wantError(t, try(t, 2, func(c *ranks.Comm) { f(c, make([]int, n)) }), ranks.ErrArgument, pieces)
		}
	}
	wantError(t, try(t, 2, func(c *ranks.Comm) {
		if c.Rank() == 0 {
			ranks.Borrow(c, []int{1}, func(loan) {})
		}
		ranks.Borrow(c, []uint{1}, func(ranks.Loan[uint]) { t.Error("f was called") })
	}), ranks.ErrMismatch, "element type|Borrow(int × 1)")

	defer func() {
		if err, _ := recover().(error); !errors.Is(err, ranks.ErrArgument) {
			t.Errorf("after the run, From panics with %v", err)
		}
	}()
	kept.From(0)
}

func TestBorrowAllocatesNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector allocates")
	}
	for _, n := range []int{1, 100, 10_000} {
		run(t, 2, func(c *ranks.Comm) {
			src, sum := numbers(n), 0
			peer := 1 - c.Rank()
			step := func() {
				ranks.Borrow(c, src, func(l ranks.Loan[int]) { sum += l.From(peer)[0] * l.Piece(peer, 0, n)[0] })
			}
			step()
			step()
			if c.Rank() == 0 {
				check(testing.AllocsPerRun(100, step) == 0, "%d ints: it allocates", n)
			}
			for sum < 103 {
				step()
			}
		})
	}
}

func TestALoanEndsWhenItsFPanics(t *testing.T) {
	var kept ranks.Loan[int]
	err := try(t, 1, func(c *ranks.Comm) {
		ranks.Borrow(c, []int{1}, func(l ranks.Loan[int]) {
			kept = l
			panic("oops")
		})
	})
	if err == nil {
		t.Error("the run did not fail")
	}
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, ranks.ErrArgument) {
			t.Errorf("From panics with %v", err)
		}
	}()
	kept.From(0)
}
