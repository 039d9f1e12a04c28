package ranks_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/ranks"
)

// A trail keeps, for each rank, the lines by which it has come to its call.
type trail [4][]string

// pass adds a line to the rank's trail, and returns c.
func (t *trail) pass(c *ranks.Comm, line string) *ranks.Comm {
	t[c.Rank()] = append(t[c.Rank()], line)
	return c
}

func (t *trail) share(c *ranks.Comm, n int) { ranks.Bcast(t.pass(c, here()), make([]int8, n), 0) }
func (t *trail) relay(c *ranks.Comm, n int) { t.share(t.pass(c, here()), n) }

// descend calls f under so many frames of one line.
func descend(depth int, f func()) {
	if depth > 0 {
		f = func(inner func()) func() { return func() { descend(depth-1, inner) } }(f)
	}
	f()
}

func wantReport(t *testing.T, err error, lines ...string) {
	t.Helper()
	if _, got, _ := strings.Cut(fmt.Sprint(err), "\n  "); got != strings.Join(lines, "\n  ") {
		t.Errorf("got %v\nwant\n  %s", err, strings.Join(lines, "\n  "))
	}
}

func TestAMismatchInAWrapperNamesTheFirstLinesThatDiffer(t *testing.T) {
	for _, depth := range []int{0, 100} {
		var way trail
		err := settled(t, 4, func(c *ranks.Comm) {
			for c.Rank() == 3 && c.Sleepers() < 3 {
				time.Sleep(time.Millisecond)
			}
			relay := func(c *ranks.Comm, n int) { descend(depth, func() { way.relay(c, n) }) }
			switch c.Rank() {
			case 0, 1:
				relay(way.pass(c, here()), 2)
			case 2:
				relay(way.pass(c, here()), 2)
			case 3:
				way.share(way.pass(c, here()), 3)
			}
		})
		wantReport(t, err,
			fmt.Sprintf("ranks 0-1: Bcast(int8 × 2, root 0) on the team at %s, reached from %s from %s", way[0][2], way[0][1], way[0][0]),
			fmt.Sprintf("rank 2: Bcast(int8 × 2, root 0) on the team at %s, reached from %s from %s", way[2][2], way[2][1], way[2][0]),
			fmt.Sprintf("rank 3: Bcast(int8 × 3, root 0) on the team at %s, reached from %s", way[3][1], way[3][0]))
	}
}

func TestRanksThatCameOneWayNameNoCaller(t *testing.T) {
	var way trail
	err := settled(t, 2, func(c *ranks.Comm) { way.relay(c, 2+c.Rank()) })
	wantReport(t, err, "rank 0: Bcast(int8 × 2, root 0) on the team at "+way[0][1], "rank 1: Bcast(int8 × 3, root 0) on the team at "+way[1][1])
}

func TestADeadlockInAWrapperNamesTheFirstLinesThatDiffer(t *testing.T) {
	var way trail
	receive := func(c *ranks.Comm) { ranks.Recv(way.pass(c, here()), []int8{0}, 1-c.Rank(), 0) }
	err := settled(t, 2, func(c *ranks.Comm) {
		if c.Rank() == 0 {
			receive(way.pass(c, here()))
		}
		receive(way.pass(c, here()))
	})
	wantReport(t, err,
		fmt.Sprintf("rank 0: Recv(int8 × 1, from 1, tag 0) on the team at %s, reached from %s, waiting for rank 1", way[0][1], way[0][0]),
		fmt.Sprintf("rank 1: Recv(int8 × 1, from 0, tag 0) on the team at %s, reached from %s, waiting for rank 0", way[1][1], way[1][0]))
}

func TestAProfiledMismatchOfStartedCallsSaysWhereTheyBegan(t *testing.T) {
	var way trail
	wait := func(c *ranks.Comm, r ranks.Request) { way.pass(c, here()); r.Wait() }
	err := try(t, 2, func(c *ranks.Comm) {
		for c.Rank() == 0 && c.Sleepers() < 1 {
			time.Sleep(time.Millisecond)
		}
		r := ranks.Ibcast(way.pass(c, here()), make([]int8, 9), c.Rank())
		if c.Rank() == 0 {
			wait(way.pass(c, here()), r)
		}
		wait(way.pass(c, here()), r)
	}, ranks.WithProfile(new(ranks.Profile)))
	wantError(t, err, ranks.ErrMismatch, fmt.Sprintf("rank 1: Ibcast(int8 × 9, root 1) on the team, started at %s, pending at %s", way[1][0], way[1][2]))
}

func TestAnUnfinishedRequestIsNamedAndAProfileGivesItsLine(t *testing.T) {
	var way trail
	for text, start := range map[string]func(c *ranks.Comm){
		"Isend(int8 × 1, to 0, tag 3)":   func(c *ranks.Comm) { ranks.Isend(way.pass(c, here()), []int8{0}, 0, 3) },
		"Issend(int8 × 1, to 0, tag 3)":  func(c *ranks.Comm) { ranks.Issend(way.pass(c, here()), []int8{0}, 0, 3) },
		"Irecv(int8 × 1, from 0, tag 3)": func(c *ranks.Comm) { ranks.Irecv(way.pass(c, here()), []int8{0}, 0, 3) },
		"Ibarrier()":                     func(c *ranks.Comm) { way.pass(c, here()).Ibarrier() },
		"Ibcast(int8 × 99, root 0)":      func(c *ranks.Comm) { ranks.Ibcast(way.pass(c, here()), make([]int8, 99), 0) },
	} {
		program := func(c *ranks.Comm) {
			others := func() { ranks.WaitAll(ranks.Irecv(c, []int{0}, 0, 0), ranks.Issend(c, []int{0}, 0, 0), c.Ibarrier()) }
			others() // whose records the request then reuses
			start(c)
			others()
		}
		way = trail{}
		text = "without waiting for " + text + " on the team"
		wantError(t, try(t, 1, program), ranks.ErrUnfinished, text+"; WithProfile would give its line")
		wantError(t, try(t, 1, program, ranks.WithProfile(new(ranks.Profile))), ranks.ErrUnfinished, text+", started at "+way[0][0])
	}
}
