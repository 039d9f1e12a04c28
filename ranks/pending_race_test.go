//go:build race

package ranks_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// touchers each touch memory once they may. If early is set, they also touch it while they may not.
var touchers = map[string]func(c *ranks.Comm, early bool){
	"an Irecv's dst, before the message is sent": func(c *ranks.Comm, early bool) {
		dst := make([]int, 32)
		r := ranks.Irecv(c, dst, c.Rank(), 0)
		touchIf(early, &dst[9])
		ranks.Send(c, numbers(32), c.Rank(), 0)
		r.Wait()
		touchIf(true, &dst[9])
	},
	"an Irecv's dst, after the message has come": func(c *ranks.Comm, early bool) {
		ranks.Send(c, numbers(32), 1-c.Rank(), 0)
		c.Barrier()
		dst := make([]int, 32)
		waitAround(ranks.Irecv(c, dst, 1-c.Rank(), 0), early, &dst[9])
	},
	"an Issend's src": func(c *ranks.Comm, early bool) {
		src := numbers(32)
		r := ranks.Issend(c, src, c.Rank(), 0)
		if early {
			src[9] = 0
		}
		ranks.Recv(c, make([]int, 32), c.Rank(), 0)
		r.Wait()
		src[9] = 0
	},
	"an Iallreduce's word": func(c *ranks.Comm, early bool) {
		c.Barrier()
		x := []int{1}
		waitAround(ranks.Iallreduce(c, x, x, sum), early, &x[0])
	},
	"an Iallgather's dst": func(c *ranks.Comm, early bool) {
		x := make([]int, 64)
		r := ranks.Iallgather(c, x, x[32*c.Rank():][:32])
		touchIf(true, &x[32*c.Rank()])
		waitAround(r, early, &x[32*(1-c.Rank())])
	},
	"a halo's ghosts": func(c *ranks.Comm, early bool) {
		c, block := c.Cart(must(topo.NewCart([]int{2, 1}, []bool{false, true}))), make([]int, 16)
		r := ranks.IexchangeHalo(c, block, []int{2, 2}, 1)
		touchIf(true, &block[10])
		waitAround(r, early, &block[11])
	},
	"an IfillGhosts' dst": func(c *ranks.Comm, early bool) {
		dst, owned := make([]int, 1), numbers(4)
		r := ranks.IfillGhosts(ranks.NewGhosts(c, 4, []int{7 * (1 - c.Rank())}), dst, owned)
		touchIf(true, &owned[0])
		waitAround(r, early, &dst[0])
	},
	"an IfillGhosts' owned": func(c *ranks.Comm, early bool) {
		owned := numbers(4)
		r := ranks.IfillGhosts(ranks.NewGhosts(c, 4, []int{0, 7}), make([]int, 2), owned)
		if early {
			owned[0] = 0
		}
		r.Wait()
		owned[0] = 0
	},
	"a view after its Borrow": func(c *ranks.Comm, early bool) {
		var view []int
		ranks.Borrow(c, numbers(32), func(l ranks.Loan[int]) {
			view = l.From(1 - c.Rank())
			touchIf(!early, &view[9])
		})
		touchIf(early, &view[9])
	},
}

//go:noinline
func touchIf(reads bool, p *int) int {
	if reads {
		return *p
	}
	return 0
}

func waitAround(r ranks.Request, early bool, p *int) {
	touchIf(early, p)
	r.Wait()
	touchIf(true, p)
}

func TestTheRaceDetectorReportsMemoryThatIsNotTheRanksToTouch(t *testing.T) {
	const variable = "LOCKSTEP_TEST_TOUCH"
	if name := os.Getenv(variable); name != "" {
		run(t, 2, func(c *ranks.Comm) { touchers[name](c, true) })
		return
	}
	for name, touch := range touchers {
		run(t, 2, func(c *ranks.Comm) { touch(c, false) })
		child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+name)
		if out, _ := child.CombinedOutput(); !strings.Contains(string(out), "DATA RACE") {
			t.Errorf("%s: no report:\n%s", name, out)
		}
	}
}
