package ranks_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/ranks"
)

// sparse is the NBX exchange, in which no rank knows who will send to it. Its
// loop waits now and then, as a loop that only polled would hide a deadlock.
func (p play[T]) sparse() {
	const tag = 30
	sends := func(from, to int) bool { return p.count(from, to)%3 == 0 }
	message := func(from, to int) []T { return p.input(from, 1000*to, p.count(to, from)) }
	var requests []ranks.Request
	for to := range p.n {
		if sends(p.me, to) {
			requests = append(requests, ranks.Issend(p.c, message(p.me, to), to, tag))
		}
	}
	heard := make([]bool, p.n)
	receive := func(s ranks.Status) {
		dst := p.out(p.blank(s.Count))
		check(ranks.Recv(p.c, dst, s.Source, tag) == s && !heard[s.Source], "the probe saw %v", s)
		p.expect("NBX", dst, message(s.Source, p.me))
		heard[s.Source] = true
	}
	want := tabulate(p.n, func(from int) bool { return sends(from, p.me) })
	var barrier *ranks.Request
	for idle := 0; barrier == nil || !barrier.Done(); idle++ {
		s, found := p.c.Iprobe(ranks.AnySource, tag)
		requests = slices.DeleteFunc(requests, ranks.Request.Done)
		switch {
		case found:
			receive(s)
		case barrier == nil && len(requests) == 0:
			barrier = new(p.c.Ibarrier())
		case idle < 20:
		case !slices.Equal(heard, want):
			p.c.Probe(ranks.AnySource, tag)
		case barrier == nil:
			ranks.WaitAll(requests...)
			requests = nil
		default:
			barrier.Wait()
			barrier = new(ranks.Request)
		}
	}
	same("senders", heard, want)
	p.c.Barrier() // or a later step's message could match a probe
}

// serve has the root answer its clients until all have reached a barrier, and then stop listening.
func (p play[T]) serve() {
	const asking, answering = 31, 32
	if p.me != p.root {
		for i := range p.count(p.me, 1) % 4 {
			dst := p.out(p.blank(p.len))
			asked := ranks.Issend(p.c, p.input(p.me, i, p.len), p.root, asking)
			check(!asked.Cancel(), "a send was cancelled")
			ranks.Recv(p.c, dst, p.root, answering)
			asked.Wait()
			p.expect("the answer", dst, p.input(p.me, i, p.len))
		}
		p.c.Ibarrier().Wait()
		p.c.Barrier()
		return
	}
	for finished := p.c.Ibarrier(); ; {
		question := p.out(p.blank(p.len))
		listening := ranks.Irecv(p.c, question, ranks.AnySource, asking)
		i, s := ranks.WaitAny(listening, finished)
		if i == 1 {
			check(listening.Cancel(), "a question came after the barrier")
			p.expect("a withdrawn receive", question, p.blank(p.len))
			break
		}
		ranks.Send(p.c, question, s.Source, answering)
	}
	p.c.Barrier() // or a later step's question could match the wildcard
}

// An act starts one end of a message, waits for it, or withdraws a receive that has no send.
type act struct {
	verb    string
	message int
}

// A script is a random program of synchronous messages, each with a tag of its own.
type script struct {
	from, to []int // by message
	acts     [][]act
}

func newScript(r *rand.Rand, n int) (s script) {
	s.acts = make([][]act, n)
	insert := func(rank, earliest int, a act) int {
		at := max(earliest, len(s.acts[rank])-r.IntN(4))
		s.acts[rank] = slices.Insert(s.acts[rank], at, a)
		return at + 1
	}
	for m := range 1 + r.IntN(3*n) {
		from, to := r.IntN(n), r.IntN(n)
		s.from, s.to = append(s.from, from), append(s.to, to)
		if r.IntN(6) == 0 {
			insert(to, insert(to, 0, act{"receive", m}), act{"cancel", m})
			continue
		}
		insert(from, insert(from, 0, act{"send", m}), act{"await send", m})
		insert(to, insert(to, 0, act{[]string{"receive", "probe and receive"}[r.IntN(2)], m}), act{"await receive", m})
	}
	return s
}

// stuck plays the script serially, and returns how many ranks never reach their end.
func (s script) stuck() (count int) {
	rest, sent, posted := slices.Clone(s.acts), map[int]bool{}, map[int]bool{}
	for moved := true; moved; {
		moved, count = false, 0
		for rank, acts := range rest {
			if len(acts) == 0 {
				continue
			}
			count++
			a := acts[0]
			if a.verb == "await send" && !posted[a.message] || (a.verb == "await receive" || a.verb == "probe and receive") && !sent[a.message] {
				continue
			}
			sent[a.message] = sent[a.message] || a.verb == "send"
			posted[a.message] = posted[a.message] || a.verb == "receive" || a.verb == "probe and receive"
			rest[rank], moved = acts[1:], true
		}
	}
	return count
}

func (s script) play(c *ranks.Comm) {
	sends, receives := map[int]ranks.Request{}, map[int]ranks.Request{}
	for _, a := range s.acts[c.Rank()] {
		m := a.message
		data := make([]byte, []int{1, 20_000, 70_000}[m%3])
		switch a.verb {
		case "send":
			sends[m] = ranks.Issend(c, data, s.to[m], m)
		case "probe and receive":
			c.Probe(s.from[m], m)
			fallthrough
		case "receive":
			receives[m] = ranks.Irecv(c, data, s.from[m], m)
		case "cancel":
			check(receives[m].Cancel(), "message %d has no send, and was matched", m)
		case "await send":
			sends[m].Wait()
		case "await receive":
			receives[m].Wait()
		}
	}
}

func TestDeadlocksOfMessagesAreReportedExactly(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(150) {
		n := 1 + int(seed%7)
		s := newScript(rand.New(rand.NewPCG(seed, 0)), n)
		want, err := s.stuck(), settled(t, n, s.play)
		outcomes[want > 0]++
		if want == 0 && err != nil || want > 0 && (!errors.Is(err, ranks.ErrDeadlock) || !strings.HasPrefix(err.Error(), fmt.Sprintf("deadlock: %d rank", want))) {
			t.Fatalf("seed %d: %d ranks are stuck, and Run says: %v", seed, want, err)
		}
	}
	if outcomes[true] < 20 || outcomes[false] < 20 {
		t.Errorf("%d scripts deadlock and %d do not, which is too few of one", outcomes[true], outcomes[false])
	}
}
