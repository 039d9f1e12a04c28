package ranks_test

import (
	"errors"
	"testing"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

func TestMessagesKeepTheirOrderWhateverTheirSizes(t *testing.T) {
	lengths := []int{50_000, 1, 0, 300, 2, 5000, 1025}
	message := func(i int) []int { return tabulate(lengths[i%len(lengths)], func(j int) int { return i + j }) }
	const count = 200 // more than a link's pool
	run(t, 2, func(c *ranks.Comm) {
		for round := range 3 {
			var requests []ranks.Request
			got := tabulate(count, func(i int) []int { return make([]int, len(message(i))) })
			if c.Rank() != round%2 { // first the sends lead, then the receives
				c.Barrier()
			}
			for i := range count {
				if c.Rank() == 0 {
					requests = append(requests, ranks.Isend(c, message(i), 1, 4))
				} else {
					requests = append(requests, ranks.Irecv(c, got[i], []int{0, ranks.AnySource}[i/2%2], []int{4, ranks.AnyTag}[i%2]))
				}
			}
			if c.Rank() == round%2 {
				c.Barrier()
			}
			ranks.WaitAll(requests...)
			for i := 0; c.Rank() == 1 && i < count; i++ {
				same("message", got[i], message(i))
			}
		}
	})
}

func TestShortMessagesAndNoRank(t *testing.T) {
	run(t, 1, func(c *ranks.Comm) {
		dst := []int{7, 7, 7}
		ranks.Send(c, dst, topo.NoRank, 0)
		nobody := []ranks.Status{ranks.Recv(c, dst, topo.NoRank, 0), c.Probe(topo.NoRank, 0), ranks.Request{}.Wait()}
		check(nobody[0].Source == topo.NoRank && nobody[0].Count == 0 && nobody[1] == nobody[0] && nobody[2] == nobody[0], "%v", nobody)
		status := ranks.Sendrecv(c, dst, 0, []int{1, 2}, 0, 9)
		same("2 into 3", append(dst, status.Source, status.Tag, status.Count), []int{1, 2, 7, 0, 9, 2})
	})
}

func TestAWildcardStarvesNobody(t *testing.T) {
	run(t, 4, func(c *ranks.Comm) {
		for i := 0; c.Rank() > 0 && i < 10; i++ {
			ranks.Send(c, []int{i}, 0, 0)
		}
		c.Barrier()
		for i, x := 0, []int{0}; c.Rank() == 0 && i < 30; i++ {
			ranks.Recv(c, x, ranks.AnySource, 0)
			check(x[0] == i/3, "receive %d took message %d", i, x[0])
		}
	})
}

func TestShortSendsAreBufferedAgainAfterABurst(t *testing.T) {
	run(t, 2, func(c *ranks.Comm) {
		x, peer := make([]int, 9), 1-c.Rank()
		for range 3 {
			burst := tabulate(100, func(i int) ranks.Request { return ranks.Isend(c, []int{i}, peer, 0) })
			c.Barrier()
			for i := range burst {
				check(ranks.Recv(c, x, peer, 0).Count == 1 && x[0] == i, "message %d is %d", i, x[0])
			}
			c.Barrier()
			for range 3 {
				ranks.Send(c, x, peer, 1)
				ranks.Recv(c, x, peer, 1)
			}
			ranks.WaitAll(burst...)
		}
	})
}

func TestAnySourceServesASenderWhoseNextMessageIsOfAnotherComm(t *testing.T) {
	const stream = 1000
	run(t, 3, func(c *ranks.Comm) {
		other, word := c.Dup(), []int{0}
		if c.Rank() == 0 { // so that it watches both links
			ranks.Recv(c, word, 1, 0)
			ranks.Recv(c, word, 2, 0)
		} else {
			ranks.Send(c, word, 0, 0)
		}
		c.Barrier()
		if c.Rank() == 1 {
			ranks.Send(other, word, 0, 0)
			ranks.Send(c, word, 0, 0)
		}
		for i := 0; c.Rank() == 2 && i < stream; i++ {
			ranks.Send(c, word, 0, 0)
		}
		c.Barrier()
		if c.Rank() == 0 {
			turn := -1
			for i := range stream + 1 {
				if ranks.Recv(c, word, ranks.AnySource, 0).Source == 1 {
					turn = i
				}
			}
			ranks.Recv(other, word, 1, 0)
			check(turn < 4, "rank 1 was served after %d messages of rank 2", turn)
		}
	})
}

func TestALongSendrecvIntoAPeersSrcIsCaught(t *testing.T) {
	a, b, spare := make([]byte, 300<<10), make([]byte, 300<<10), make([]byte, 300<<10)
	err := try(t, 2, func(c *ranks.Comm) {
		if c.Rank() == 0 {
			ranks.Sendrecv(c, spare, 1, a, 1, 0)
		} else {
			ranks.Sendrecv(c, a, 0, b, 0, 0)
		}
	})
	if !errors.Is(err, ranks.ErrArgument) {
		t.Errorf("got %v", err)
	}
}
