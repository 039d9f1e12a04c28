package ranks_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestReportsReadAsTheGoldenFiles(t *testing.T) {
	x := make([]float64, 4)
	for _, c := range []struct {
		name string
		n    int
		f    func(*ranks.Comm)
	}{
		{"mismatch", 1024, func(c *ranks.Comm) {
			if c.Rank() == 63 {
				ranks.Reduce(c, nil, x, combine.Sum, 0)
			}
			ranks.Reduce(c, make([]float64, 4), x, combine.Max, 0)
		}},
		{"deadlock", 64, func(c *ranks.Comm) {
			if c.Rank() == 63 {
				ranks.Recv(c, []int{0}, 0, 7)
			}
			ranks.Allreduce(c, make([]float64, 4), x, combine.Sum)
		}},
		{"ring", 1024, func(c *ranks.Comm) { ranks.Recv(c, []int{0}, (c.Rank()+1)%c.Size(), ranks.AnyTag) }},
		{"scattered", 1024, func(c *ranks.Comm) { ranks.Recv(c, []int{0}, 0, c.Rank()) }},
		{"subgroups", 16, func(c *ranks.Comm) {
			half := c.Split(c.Rank()%2, 0)
			if c.Rank() != 14 {
				ranks.BcastValue(half, "go", 1)
			}
		}},
		{"requests", 3, func(c *ranks.Comm) {
			if c.Rank() == 0 {
				ranks.WaitAll(ranks.Irecv(c, []int8{0}, 1, 5), ranks.Isend(c, []string{""}, 2, 6))
			}
		}},
		{"unreceived", 2, func(c *ranks.Comm) { ranks.Send(c, x, 1, 3) }},
		{"truncated", 2, func(c *ranks.Comm) { ranks.Sendrecv(c, make([]float64, 4-c.Rank()), 1-c.Rank(), x, 1-c.Rank(), 0) }},
		{"argument", 3, func(c *ranks.Comm) { ranks.Bcast(c, []byte{0}, c.Rank()/2*7) }},
	} {
		golden(t, c.name, settled(t, c.n, c.f))
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	golden(t, "cancelled", ranks.Run(ctx, 6, func(c *ranks.Comm) error {
		for c.Rank() == 4 && c.Sleepers() < 4 {
			time.Sleep(time.Millisecond)
		}
		switch c.Rank() {
		case 4:
			cancel()
			<-c.Context().Done()
		case 5:
			<-c.Context().Done()
			return c.Context().Err()
		}
		c.Barrier()
		return nil
	}))
}

func TestReportsOfStartedCallsReadAsTheGoldenFiles(t *testing.T) {
	x := make([]float64, 4)
	// mismatched has all the other ranks asleep in their Wait before rank 0 starts its call.
	mismatched := func(start func(*ranks.Comm) ranks.Request) func(*ranks.Comm) {
		return func(c *ranks.Comm) {
			for c.Rank() == 0 && c.Sleepers() < c.Size()-1 {
				time.Sleep(time.Millisecond)
			}
			start(c).Wait()
		}
	}
	for _, c := range []struct {
		name string
		n    int
		f    func(*ranks.Comm)
	}{
		{"started-unfinished", 1, func(c *ranks.Comm) { ranks.Iallreduce(c, make([]float64, 4), x, combine.Sum) }},
		{"started-skipped", 40, func(c *ranks.Comm) {
			if c.Rank() != 21 {
				ranks.WaitAll(ranks.Ibcast(c, make([]byte, 9), 2), c.Ibarrier())
			}
		}},
		{"started-blocking", 4, func(c *ranks.Comm) {
			if c.Rank() == 2 {
				c.Barrier()
			}
			c.Ibarrier().Wait()
		}},
		{"started-order", 4, func(c *ranks.Comm) {
			if c.Rank() != 0 {
				c.Ibarrier()
			}
			for c.Rank() == 0 && c.Sleepers() < 3 {
				time.Sleep(time.Millisecond)
			}
			c.Barrier()
		}},
		{"started-mismatch", 6, mismatched(func(c *ranks.Comm) ranks.Request {
			return ranks.Iallreduce(c, make([]float64, 4), x, []combine.Op[float64]{combine.Max[float64], combine.Sum[float64]}[min(c.Rank(), 1)])
		})},
		{"started-mismatch-wide", 40, mismatched(func(c *ranks.Comm) ranks.Request {
			return ranks.Ibcast(c, make([]byte, 9), 3+min(c.Rank(), 1))
		})},
		{"started-faces", 2, func(c *ranks.Comm) {
			n := 2 + c.Rank()
			ranks.IexchangeHalo(c.Cart(grid(2, 1)), make([]int8, 4*(n+2)), []int{2, n}, 1).Wait()
		}},
	} {
		golden(t, c.name, settled(t, c.n, c.f))
	}
}

func golden(t *testing.T, name string, err error) {
	t.Helper()
	if err == nil {
		t.Fatalf("%s: no error", name)
	}
	path, got := filepath.Join("testdata", name+".txt"), err.Error()+"\n"
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want := string(must(os.ReadFile(path))); got != want {
		t.Errorf("%s: got\n%swant\n%s", name, got, want)
	}
}
