package remote

import (
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/process/wire"
)

// A countedBuffer subtracts itself from those that are held.
type countedBuffer struct {
	wire.Buffer
	held *int
}

func (b countedBuffer) Release() { *b.held-- }

// Groups wait for frames that come at random, in runs that end at any moment, as failed ones do.
func TestStepsAreTakenInOrderAndNoneOutlastsItsRun(t *testing.T) {
	const processes = 3
	random, n, held := rand.New(rand.NewPCG(1, 2)), new(Node), 0
	groups := []*Group{{context: 0}, {context: 1}, {context: 2}}
	for range 500 {
		n.Begin(true)
		sent, taken := map[queueKey]uint64{}, map[queueKey]uint64{}
		awaited := map[*Group]int{} // the process that a group must ask for again
		for range random.IntN(60) {
			g, from := groups[random.IntN(len(groups))], random.IntN(processes)
			peer, waits := awaited[g]
			if random.IntN(2) == 0 {
				key := queueKey{g.context, from}
				n.queueStep(&wire.Frame{From: from, Head: wire.Head{Context: g.context, Tally: sent[key]}, Buffer: countedBuffer{held: &held}})
				sent[key]++
				held++
				if waits && peer == from && !g.runnable.Load() {
					t.Fatal("a frame has not made its group runnable")
				}
				continue
			}
			if waits {
				from = peer
			}
			g.runnable.Store(false)
			var f wire.Frame
			switch key, found := (queueKey{g.context, from}), n.takeStep(g, from, &f); {
			case found != (taken[key] < sent[key]), found && (queueKey{f.Context, f.From} != key || f.Tally != taken[key]):
				t.Fatalf("%+v has had %d frames of %d, and then found is %v, with %+v", key, taken[key], sent[key], found, f)
			case found:
				f.Buffer.Release()
				taken[key]++
				delete(awaited, g)
			default:
				awaited[g] = from
			}
		}
		if n.End(); held != 0 {
			t.Fatalf("%d buffers have outlasted their run", held)
		}
	}
}
