package mail

import (
	"bytes"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

var byteType = elem.TypeOf[byte]()

const (
	eager = 16 << 10
	// These are lengths in bytes: in a cell, in a slot's buffer, and copied in pieces.
	tiny, short, long = len(Word{}), 100, 2 * sharedFrom
)

// A team is ranks that never spin. Most tests play them all on one goroutine, and
// so choose the order of their steps.
type team struct {
	Group
	signal   abort.Signal
	onMisfit func(Misfit) // or nil
}

func newTeam(n int) *team {
	t := new(team)
	scope := t.signal.NewScope()
	for rank := range n {
		b := new(Box)
		b.Reset(Config{Rank: rank, Waiter: new(wait.Waiter), Guard: new(abort.Guard), Row: row, Eager: eager, Fail: t.fail})
		b.Waiter.Init()
		scope.Attach(b.Guard)
		t.Boxes = append(t.Boxes, b)
	}
	return t
}

// newPair returns a team of two, with rank 0, which usually sends, and rank 1.
func newPair() (t *team, sender, receiver *Box) {
	t = newTeam(2)
	return t, t.Boxes[0], t.Boxes[1]
}

func (t *team) fail(m Misfit) {
	if t.onMisfit != nil {
		t.onMisfit(m)
	}
	t.signal.Raise()
}

func (g *Group) request(rank int, kind Kind, peer, tag int, data []byte) *Request {
	r := g.Boxes[rank].New()
	r.Kind, r.Group, r.Peer, r.Tag, r.Type, r.Data, r.Count = kind, g, peer, tag, byteType, data, len(data)
	return r
}

// publish buffers a message, and does not yet tell its receiver.
func (g *Group) publish(from, to, tag int, data []byte) bool {
	return g.Boxes[from].Buffer(g, from, to, tag, byteType, data, len(data))
}

func (g *Group) buffer(from, to, tag int, data []byte) bool {
	defer g.Boxes[from].Flush()
	return g.publish(from, to, tag, data)
}

func (g *Group) lend(from, to, tag int, data []byte) *Request {
	r := g.request(from, Sending, to, tag, data)
	g.Boxes[from].Lend(r, from)
	return r
}

// post starts a receive of n bytes.
func (g *Group) post(rank, from, tag, n int) *Request {
	r := g.request(rank, Receiving, from, tag, make([]byte, n))
	g.Boxes[rank].Receive(r)
	return r
}

// receive is post, and then the look at the links with which a wait begins.
func (g *Group) receive(rank, from, tag, n int) *Request {
	r := g.post(rank, from, tag, n)
	g.Boxes[rank].collectUnderLock()
	return r
}

func (g *Group) take(rank, from, tag int, data []byte) bool {
	_, ok := g.Boxes[rank].Take(g, from, tag, byteType, data, len(data))
	return ok
}

func (g *Group) swap(rank int, dst, src *Word, peer, tag int) Swap {
	port := Port{g.Boxes[rank], g, rank}
	return port.SwapWord(byteType, dst, src, len(Word{}), peer, peer, tag)
}

// unusedTag is on no message.
const unusedTag = 1 << 30

// look has a rank take every message off its links.
func (g *Group) look(rank int) { g.Boxes[rank].Probe(g, AnySource, unusedTag) }

// connect passes one message, after which the receiver watches the link that it returns.
func (g *Group) connect(from, to int) *link {
	g.buffer(from, to, 0, nil)
	g.Boxes[to].finish(g.receive(to, from, 0, 0))
	return g.Boxes[from].linkTo(g.Boxes[to])
}

// forget has a receiver leave each link that it can, as it does when it has too many.
func (b *Box) forget() {
	var kept []watch
	for _, w := range b.watched {
		if !w.link.leave() {
			kept = append(kept, w)
		}
	}
	b.watched, b.turn = kept, 0
}

// finish is one poll of a rank that will not come back. It reports whether r is complete.
func (b *Box) finish(r *Request) bool {
	b.Progress()
	return b.Advance(r, false)
}

// payload returns n bytes that depend on id and on their places. None is zero.
func payload(id, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(1 + (id>>(i%4*7)+i)%251)
	}
	return data
}

func wantPayload(t *testing.T, got []byte, id int) {
	t.Helper()
	if !bytes.Equal(got, payload(id, len(got))) {
		t.Fatalf("the %d bytes received are not those of message %d", len(got), id)
	}
}

func untouched(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }

// sleep has b's rank wait for ready, and returns once it is asleep. The result
// reports whether the wait has ended, once nothing more can happen. It needs a bubble.
func sleep(t *testing.T, b *Box, ready func() bool) (ended func() bool) {
	var done, over atomic.Bool
	go func() {
		b.Waiter.Until(func() bool { return over.Load() || ready() })
		done.Store(true)
	}()
	t.Cleanup(func() {
		over.Store(true)
		b.Waiter.Wake()
	})
	synctest.Wait()
	if done.Load() {
		t.Fatal("the rank had nothing to wait for")
	}
	return func() bool {
		synctest.Wait()
		return done.Load()
	}
}

// inBubble runs f as a subtest in a bubble of its own.
func inBubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func unwinds(f func()) (did bool) {
	defer func() {
		p := recover()
		did = p == abort.Unwinding{}
		if p != nil && !did {
			panic(p)
		}
	}()
	f()
	return false
}

// row is this CPU's, but stages long swaps and passes buffers on.
var row, _ = tuning.Parse("pass=true,messagestage=65536", tuning.Host)
