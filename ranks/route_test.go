package ranks_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"weak"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// routings say where a rank of n sends its item i.
var routings = map[string]func(n, from, i int) int{
	"anywhere":    func(n, from, i int) int { return int(oracle.Mix(uint64(from), uint64(i)) >> 20 % uint64(n)) },
	"to the last": func(n, _, _ int) int { return n - 1 },
	"nowhere":     func(_, _, _ int) int { return topo.NoRank },
	"mostly home": func(n, from, i int) int { return []int{(from + 1) % n, topo.NoRank, from}[min(2, i%17)] },
}

// checkRoutes compares Route with a filter of every sender's items. The odd ranks have about length of them.
func checkRoutes[T comparable](c *ranks.Comm, length int, item func(from, i int) T) {
	n, me := c.Size(), c.Rank()
	lengthOf := func(from int) int { return []int{3, length + from}[from%2] }
	for _, name := range []string{"anywhere", "to the last", "nowhere", "mostly home"} {
		var want []T
		for from := range n {
			for i := range lengthOf(from) {
				if routings[name](n, from, i) == me {
					want = append(want, item(from, i))
				}
			}
		}
		items := tabulate(lengthOf(me), func(i int) T { return item(me, i) })
		src, roomy := slices.Clone(items), make([]T, len(want)+1)
		for way, dst := range [][]T{nil, roomy[:0], src[:0]} {
			what, calls := fmt.Sprintf("%d of %T %s, to dst %d", length, items, name, way), 0
			same(what+": src", src, items)
			got := ranks.Route(c, dst, src, func(i int) int {
				check(i == calls, "%s: call %d of to is for %d", what, calls, i)
				calls++
				return routings[name](n, me, i)
			})
			same(what, got, want)
			check(calls == len(src), "%s: to was called %d times", what, calls)
			check(len(want) > cap(dst) || cap(got) == cap(dst), "%s: the capacity was not used", what)
		}
		same("dst's spare capacity", roomy[len(want):], make([]T, 1))
	}
}

func checkPlainRoutes(c *ranks.Comm, length int) {
	checkRoutes(c, length, func(from, i int) uint8 { return uint8(from + 3*i) })
	checkRoutes(c, length, func(from, i int) padded { return padded{uint8(from), uint64(i), 9} })
	checkRoutes(c, length, func(_, _ int) struct{} { return struct{}{} })
}

func TestRouteDeliversBySenderAndThenByIndex(t *testing.T) {
	routes := func(lengths ...int) func(*ranks.Comm) {
		return func(c *ranks.Comm) {
			for _, length := range lengths {
				checkPlainRoutes(c, length)
				checkRoutes(c, length, func(from, i int) string { return strconv.Itoa(1000*i + from) })
			}
		}
	}
	for _, n := range []int{1, 2, 3, 7, 8, 9, 13} {
		run(t, n, routes(0, 20, 600))
		run(t, n, routes(0, 20), ranks.Tiny)
	}
	run(t, 2, routes(30_000))
	run(t, 53, routes(5), ranks.On(oracle.Machine(2, 4, 7)))
	for _, l := range []launch{{processes: 2, ranks: 2}, {processes: 3, ranks: 7}} {
		inProcesses(t, l.processes, l.ranks, func(p process) {
			p.run(func(c *ranks.Comm) {
				checkPlainRoutes(c, 0)
				checkPlainRoutes(c, 3000)
			})
		})
	}
}

func TestRouteKeepsWhatItDeliversAliveAndNothingElse(t *testing.T) {
	type item = [4]int // too large for the allocator to put two in one object
	run(t, 3, func(c *ranks.Comm) {
		items := tabulate(90, func(i int) *item { return &item{i} })
		refs := tabulate(len(items), func(i int) weak.Pointer[item] { return weak.Make(items[i]) })
		got := ranks.Route(c, nil, items, func(i int) int { return i % 3 })
		clear(items)
		c.Barrier()
		runtime.GC()
		check(!slices.ContainsFunc(refs, func(p weak.Pointer[item]) bool { return p.Value() == nil }), "a delivered item was collected")
		c.Barrier()
		for i, p := range got {
			check(p[0] == 3*i%90+c.Rank(), "item %d is %v", i, *p)
		}
		clear(got)
		c.Barrier()
		runtime.GC()
		check(!slices.ContainsFunc(refs, func(p weak.Pointer[item]) bool { return p.Value() != nil }), "Route keeps an item alive")
	})
}

func TestARefusedRouteLeavesEveryRanksItems(t *testing.T) {
	for pieces, fault := range map[string]func() int{
		"rank 2: Route(int × 5000) on the team at route_test.go|to(4999) is 3, which is outside [0, 3)": func() int { return 3 },
		"rank 2: |panic: no owner (at route_test.go":                                                    func() int { panic("no owner") },
	} {
		inOneProcessAndInTwo(t, 3, func(p process) {
			all := tabulate(3, func(int) []int { return numbers(5000) })
			err := p.try(func(c *ranks.Comm) {
				x := all[c.Rank()]
				ranks.Route(c, x[:0], x, func(i int) int {
					if c.Rank() == 2 && i == len(x)-1 {
						return fault()
					}
					return i % 3
				})
			})
			wantError(t, err, err, pieces)
			for _, x := range all {
				same("the items", x, numbers(5000))
			}
			p.run(func(c *ranks.Comm) { checkPlainRoutes(c, 10) })
		})
	}
}

func TestRouteAndRecvAppendRefusePointersBetweenProcesses(t *testing.T) {
	inProcesses(t, 2, 2, func(p process) {
		wantError(t, p.try(func(c *ranks.Comm) { ranks.Route(c, nil, []string{"a"}, func(int) int { return 0 }) }), ranks.ErrArgument, "Route|string holds pointers")
		wantError(t, p.try(func(c *ranks.Comm) { ranks.RecvAppend[string](c, nil, 0, 0) }), ranks.ErrArgument, "RecvAppend|string holds pointers")
	})
}

func TestToMayItselfRoute(t *testing.T) {
	run(t, 3, func(c *ranks.Comm) {
		got := ranks.Route(c, nil, numbers(3), func(i int) int {
			return ranks.Route(c, nil, []int{i, i, i}, func(k int) int { return k })[0]
		})
		same("Route", got, slices.Repeat(numbers(3)[c.Rank():][:1], 3))
	})
}

// callerIsInlined reports whether the function that calls it has no frame of its own.
//
//go:noinline
func callerIsInlined() bool {
	addresses := make([]uintptr, 4)
	frame, _ := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses)]).Next()
	return frame.Func == nil
}

// Route's speed rests on this, and a few more nodes in its body would end it.
func TestALiteralToIsInlined(t *testing.T) {
	if race.Enabled || testing.CoverMode() != "" || !func() bool { return callerIsInlined() }() {
		t.Skip("this build inlines less")
	}
	run(t, 1, func(c *ranks.Comm) {
		inlined := false
		ranks.Route(c, nil, []int{1}, func(int) int {
			inlined = callerIsInlined()
			return 0
		})
		check(inlined, "to was called")
	})
}

func TestRouteAndRecvAppendAppearInAProfile(t *testing.T) {
	var profile ranks.Profile
	var line int
	run(t, 1, func(c *ranks.Comm) {
		ranks.Send(c, make([]int32, 7), 0, 0)
		_, _, line, _ = runtime.Caller(0)
		ranks.Route(c, nil, make([]int32, 5), func(int) int { return 0 })
		ranks.RecvAppend(c, make([]int32, 2), 0, 0)
	}, ranks.WithProfile(&profile))
	for site, bytes := range map[string]int64{fmt.Sprint("Route route_test.go:", line+1): 20, fmt.Sprint("RecvAppend route_test.go:", line+2): 28} {
		if got := profile.Ranks[0].Sites[site]; got.Count != 1 || got.Bytes != bytes {
			t.Errorf("want one %s of %d bytes, got %v", site, bytes, profile.Ranks[0].Sites)
		}
	}
}

func TestRecvAppendTakesMessagesOfAnyLength(t *testing.T) {
	lengths := []int{0, 1, 3, 100, 2, 3000, 0, 70_000, 5, 300_000}
	inOneProcessAndInTwo(t, 3, func(p process) {
		p.run(func(c *ranks.Comm) {
			for _, from := range []int{2, ranks.AnySource} {
				var got, want []int
				for tag, n := range lengths {
					switch c.Rank() {
					case 2:
						ranks.Send(c, numbers(n), 0, tag)
					case 0:
						before := cap(got)
						var status ranks.Status
						got, status = ranks.RecvAppend(c, got, from, []int{tag, ranks.AnyTag}[tag%2])
						want = append(want, numbers(n)...)
						check(status == ranks.Status{Source: 2, Tag: tag, Count: n}, "message %d has the status %v", tag, status)
						check(len(got) > before || cap(got) == before, "message %d fitted, and dst has grown", tag)
						same("RecvAppend", got, want)
					}
				}
			}
			got, status := ranks.RecvAppend(c, []int{7}, topo.NoRank, 0)
			check(slices.Equal(got, []int{7}) && status.Source == topo.NoRank, "from NoRank came %v, %v", got, status)
		})
	})
}

func TestRecvAppendLeavesAMessageToAnEarlierReceive(t *testing.T) {
	inOneProcessAndInTwo(t, 2, func(p process) {
		p.run(func(c *ranks.Comm) {
			if c.Rank() == 1 {
				c.Barrier()
				ranks.Send(c, numbers(2), 0, 0)
				ranks.Send(c, numbers(9), 0, 0)
				return
			}
			earlier := ranks.Irecv(c, make([]int, 2), 1, 0)
			c.Barrier()
			got, _ := ranks.RecvAppend[int](c, nil, 1, 0)
			same("the second message", got, numbers(9))
			check(earlier.Wait().Count == 2, "the first message went astray")
		})
	})
}

func TestRecvAppendMakesNoRoomForAMessageThatItRefuses(t *testing.T) {
	sendHuge := func(receive func(*ranks.Comm)) func(*ranks.Comm) {
		return func(c *ranks.Comm) {
			if c.Rank() == 1 {
				ranks.Send(c, make([]struct{}, math.MaxInt/16), 0, 0)
			} else {
				receive(c)
			}
		}
	}
	inOneProcessAndInTwo(t, 2, func(p process) {
		wantError(t, p.try(sendHuge(func(c *ranks.Comm) { ranks.RecvAppend[int](c, nil, 1, 0) })), ranks.ErrMismatch, "rank 0|route_test.go|message (struct {}")
		wantError(t, p.try(sendHuge(func(c *ranks.Comm) { ranks.RecvAppend(c, make([]struct{}, math.MaxInt), 1, 0) })), ranks.ErrArgument, "RecvAppend|longer than a slice")
	})
}

// Each rank's items are its block of one array, so a result of one more item would end in the next rank's.
func TestARouteThatWouldRunIntoAnyOtherRanksResultIsRefused(t *testing.T) {
	const size, each = 20, 4
	for long := range size - 1 {
		all := make([]int, size*each)
		err := try(t, size, func(c *ranks.Comm) {
			p := all[c.Rank()*each:][:each]
			ranks.Route(c, p[:0], p, func(i int) int {
				if c.Rank() == long+1 && i == 0 {
					return long
				}
				return c.Rank()
			})
		})
		wantError(t, err, ranks.ErrArgument, fmt.Sprintf("rank %d: Route|overlap those of rank %d,", long, long+1))
	}
}
