package main

import (
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/ranks"
)

// A matching case is a list of sends, each as sender, receiver, tag and length, and
// one of receives, each as receiver, sender and a tag that is -1 for any. Every
// receive names its source, so the standard leaves an MPI no choice.

// Which are started first.
const (
	sendsFirst = iota
	receivesFirst
	together
	orders
)

const longest = 20_000 // int32s, which every library sends by rendezvous

func askMatching(r *rand.Rand, n int) (lists [3][]int) {
	// A few ranks have most of the messages, so that their queues are long.
	rank := func() int { return r.IntN(1 + r.IntN(1+r.IntN(n))) }
	var unmatched [][]int
	for range 1 + r.IntN(60) {
		m := []int{rank(), rank(), r.IntN(5), []int{1, 2, 5, 1000, 5000, longest}[r.IntN(6)]}
		lists[0], unmatched = append(lists[0], m...), append(unmatched, m)
	}
	for len(unmatched) > 0 { // each receive has a message that no earlier one can take
		m := unmatched[r.IntN(len(unmatched))]
		tag := []int{m[2], m[2], -1}[r.IntN(3)]
		i := slices.IndexFunc(unmatched, func(o []int) bool { return o[0] == m[0] && o[1] == m[1] && (tag < 0 || o[2] == tag) })
		lists[1], unmatched = append(lists[1], m[1], m[0], tag), slices.Delete(unmatched, i, i+1)
	}
	lists[2] = []int{r.IntN(orders)}
	return lists
}

func (a *answer) status(s ranks.Status) { a.put(s.Source, s.Tag, s.Count) }

// matching puts what some probes saw, and then which message each receive took.
func (a *answer) matching(c *ranks.Comm, sends, receives []int, order int) {
	if ranks.Irecv(c, make([]int32, longest), ranks.AnySource, ranks.AnyTag).Cancel() {
		a.put(1)
	}
	c.Barrier()
	var sent, got []ranks.Request
	var buffers [][]int32
	steps := []func(){
		func() { sent = startSends(c, sends) },
		func() { got, buffers = a.startReceives(c, receives, order != receivesFirst) },
	}
	if order == receivesFirst {
		slices.Reverse(steps)
	}
	steps[0]()
	if order != together {
		c.Barrier()
	}
	steps[1]()
	for i, request := range got {
		a.status(request.Wait())
		a.put(int(buffers[i][0]))
	}
	ranks.WaitAll(sent...)
	c.Barrier()
}

func startSends(c *ranks.Comm, sends []int) (requests []ranks.Request) {
	for i, m := range slices.Collect(slices.Chunk(sends, 4)) {
		if m[0] != c.Rank() {
			continue
		}
		data, send := make([]int32, m[3]), ranks.Isend[int32]
		data[0] = int32(i)
		if i%3 == 0 {
			send = ranks.Issend[int32]
		}
		requests = append(requests, send(c, data, m[1], m[2]))
	}
	return requests
}

func (a *answer) startReceives(c *ranks.Comm, receives []int, probes bool) (requests []ranks.Request, buffers [][]int32) {
	for i, m := range slices.Collect(slices.Chunk(receives, 3)) {
		if m[0] != c.Rank() {
			continue
		}
		tag := m[2]
		if tag < 0 {
			tag = ranks.AnyTag
		}
		for probing := probes && i%2 == 0; probing; {
			if status, found := c.Iprobe(m[1], tag); found {
				a.status(status)
				probing = false
			}
		}
		buffer := make([]int32, longest)
		requests, buffers = append(requests, ranks.Irecv(c, buffer, m[1], tag)), append(buffers, buffer)
	}
	return requests, buffers
}
