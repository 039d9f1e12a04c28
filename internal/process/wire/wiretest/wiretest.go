// Package wiretest joins teams inside one process, so that tests of several need no MPI.
package wiretest // steps: none

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/process/wire"
)

// A Net carries frames between some made-up processes. Like a real one it keeps only the
// order between each two, and is done with a long body only once its receiver has polled.
type Net struct {
	// Linger is how many polls a sender takes to learn that a send is done. It is set before any use.
	Linger int

	mu     sync.Mutex
	random *rand.Rand
	links  [][][]*flight // by receiver and sender
	sent   map[wire.Kind]int
	closed int
	errs   []error         // by process
	cut    map[[2]int]bool // by receiver and sender
}

// A flight is a frame under way.
type flight struct {
	wire.Frame
	done    func()
	arrived bool
	polls   int // by its sender, since it could have been done
}

// NewNet returns a net of so many processes.
func NewNet(processes int) *Net {
	n := &Net{random: rand.New(rand.NewPCG(1, 2)), sent: map[wire.Kind]int{}, errs: make([]error, processes), cut: map[[2]int]bool{}}
	for range processes {
		n.links = append(n.links, make([][]*flight, processes))
	}
	return n
}

// Sent returns how many frames of a kind have been sent.
func (n *Net) Sent(kind wire.Kind) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.sent[kind]
}

// Closed returns how many carriers have been closed.
func (n *Net) Closed() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.closed
}

// Break makes a process's carrier fail from now on.
func (n *Net) Break(process int, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.errs[process] = err
}

// Cut holds up every frame between a process and some others, until Mend.
func (n *Net) Cut(process int, others ...int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, other := range others {
		n.cut[[2]int{process, other}], n.cut[[2]int{other, process}] = true, true
	}
}

// Mend undoes every Cut.
func (n *Net) Mend() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.cut)
}

// Carrier returns a process's carrier.
func (n *Net) Carrier(process int) wire.Carrier { return &carrier{Net: n, process: process} }

type carrier struct {
	*Net
	process int
	pool    *wire.Pool
	held    []*flight
	buffers int // that have not been released
	asked   int // how often one has been wanted
}

func (c *carrier) Open(pool *wire.Pool) (process, processes int, err error) {
	c.pool = pool
	return c.process, len(c.links), nil
}

func (c *carrier) Send(to int, head *wire.Head, body []byte, done func()) error {
	body = slices.Clone(body)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(body) > wire.Longest {
		panic(fmt.Sprintf("a frame has %d bytes", len(body)))
	}
	f := &flight{Frame: wire.Frame{From: c.process, Head: *head, Body: body}, done: done}
	if head.Kind == wire.Step { // which has only these
		f.Head = wire.Head{Version: head.Version, Kind: head.Kind, Run: head.Run, Context: head.Context, Type: head.Type, Signature: head.Signature, Tally: head.Tally}
	}
	c.links[to][c.process], c.held = append(c.links[to][c.process], f), append(c.held, f)
	c.sent[head.Kind]++
	return c.errs[c.process]
}

func (c *carrier) Poll(f *wire.Frame) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = slices.DeleteFunc(c.held, func(sent *flight) bool {
		if sent.arrived || len(sent.Body) <= wire.Short {
			sent.polls++
		}
		free := sent.polls > c.Linger
		if free && sent.done != nil {
			sent.done()
		}
		return free
	})
	links := c.links[c.process]
	for _, from := range c.random.Perm(len(links)) {
		if len(links[from]) > 0 && c.errs[c.process] == nil && !c.cut[[2]int{c.process, from}] {
			next := links[from][0]
			links[from], next.arrived = links[from][1:], true
			*f = wire.Frame{From: from, Head: next.Head}
			if len(next.Body) > wire.Brief {
				f.Buffer = c.newBuffer(len(next.Body))
			}
			if f.Buffer != nil {
				f.Body = f.Buffer.Bytes()
			} else {
				f.Body = c.pool.Get(len(next.Body))
			}
			copy(f.Body, next.Body)
			return true, nil
		}
	}
	return false, c.errs[c.process]
}

func (c *carrier) Flushed() bool { return len(c.held) == 0 }
func (c *carrier) Moving() bool  { return false }

func (c *carrier) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed++
	if c.buffers > 0 {
		return fmt.Errorf("%d buffers were never released", c.buffers)
	}
	return nil
}

func (c *carrier) NewBuffer(n int) (wire.Buffer, error) { return c.newBuffer(n), nil }

// newBuffer sometimes has none, as when a real carrier's memory is short.
func (c *carrier) newBuffer(n int) wire.Buffer {
	if c.asked++; c.asked%7 == 0 {
		return nil
	}
	c.buffers++
	return &buffer{c, make([]byte, n)}
}

type buffer struct {
	owner *carrier
	bytes []byte
}

func (b *buffer) Bytes() []byte { return b.bytes }

func (b *buffer) Send(to int, head *wire.Head, done func()) error {
	return b.owner.Send(to, head, b.bytes, done)
}

// Release spoils the bytes, so that a later use of them shows.
func (b *buffer) Release() {
	clear(b.bytes)
	b.owner.buffers--
	b.owner = nil
}
