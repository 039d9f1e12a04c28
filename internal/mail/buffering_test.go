package mail

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

// Messages are received in any order, so slots, cells and buffers come free in any order.
func TestAMessageIsBufferedJustIfTheLimitsAllow(t *testing.T) {
	type flight struct{ to, id, length int }
	for seed, c := range []struct{ receivers, longest int }{{1, 3 * eager / 4}, {2, eager + 100}, {40, eager}} {
		p, random := newTeam(1+c.receivers), rand.New(rand.NewPCG(2, uint64(seed)))
		var flying []flight
		counts, spent, refused := make([]int, 1+c.receivers), 0, 0
		cost := func(f flight) int {
			if f.length <= inlineBytes {
				return 0
			}
			return f.length
		}
		for id := range 3000 {
			if sends := []int{8, 3}[id/500%2]; random.IntN(10) >= sends && len(flying) > 0 {
				i := random.IntN(len(flying))
				f := flying[i]
				wantPayload(t, p.receive(f.to, 0, f.id, f.length).Data, f.id)
				flying, spent = slices.Delete(flying, i, i+1), spent-cost(f)
				counts[f.to]--
				continue
			}
			f := flight{1 + random.IntN(c.receivers), id, random.IntN(c.longest + 1)}
			want := f.length <= eager && counts[f.to] < MostBuffered && spent+cost(f) <= Budget
			if p.buffer(0, f.to, id, payload(id, f.length)) != want {
				t.Fatalf("%+v: %d bytes behind %d messages, with %d spent: want buffered: %v", c, f.length, counts[f.to], spent, want)
			}
			if !want {
				refused++
				continue
			}
			flying, spent = append(flying, f), spent+cost(f)
			counts[f.to]++
		}
		if refused == 0 {
			t.Errorf("%+v: no limit was reached", c)
		}
	}
}

func TestASenderMakesRoomByFillingPostedReceives(t *testing.T) {
	p := newTeam(2)
	var receives []*Request
	for range 2 * slots {
		receives = append(receives, p.receive(1, 0, 0, short))
	}
	for id := range 2*slots + Budget/short + 1 {
		if buffered := p.buffer(0, 1, 0, payload(id, short)); buffered != (id < 2*slots+Budget/short) {
			t.Fatalf("message %d was buffered: %v", id, buffered)
		}
	}
	for id, r := range receives {
		wantPayload(t, r.Data, id)
	}
}

// Rank 1's messages stay in flight, while each other rank in turn is sent a burst.
func TestTheArenaMovesOnlyIdleBuffers(t *testing.T) {
	const ranks, held, burst = 20, 8, 48
	p := newTeam(ranks)
	send := func(to, count int) {
		for id := range count {
			if !p.buffer(0, to, 0, payload(to*slots+id, eager)) {
				t.Fatalf("message %d to rank %d was not buffered", id, to)
			}
		}
	}
	receive := func(to, count int) {
		for id := range count {
			wantPayload(t, p.receive(to, 0, 0, eager).Data, to*slots+id)
		}
	}
	send(1, held)
	for to := 2; to < ranks; to++ {
		send(to, burst)
		receive(to, burst)
	}
	receive(1, held)
	if sender := p.Boxes[0]; sender.allocated > 3*Budget || !sender.Swollen() {
		t.Errorf("the sender has allocated %d bytes, and is swollen: %v", sender.allocated, sender.Swollen())
	}
}

func TestSpilledMessagesKeepTheirOrderAndGiveTheirRoomBack(t *testing.T) {
	for _, n := range []int{0, tiny, inlineBytes, 40} {
		p, sender, receiver := newPair()
		l := p.connect(0, 1)
		for round := range 3 {
			for id := range MostBuffered + 1 {
				if buffered := p.buffer(0, 1, 0, payload(id, n)); buffered != (id < MostBuffered) {
					t.Fatalf("%d bytes: message %d was buffered: %v", n, id, buffered)
				}
			}
			if round == 1 {
				p.look(1)
			}
			runtime.GC()
			for id := range MostBuffered {
				got := make([]byte, n)
				if round == 2 && n == tiny {
					p.swap(1, (*Word)(got), nil, 0, 0)
				} else if !p.take(1, 0, 0, got) {
					r := p.receive(1, 0, 0, n)
					got = r.Data
					receiver.Free(r)
				}
				wantPayload(t, got, id)
			}
			sender.Trim()
			if l.cells > mostFreeCells || l.spillsInFlight() != 0 || len(sender.routes.overgrown) != 0 {
				t.Errorf("%d bytes: the link keeps %d cells, and %d spills", n, l.cells, l.spillsInFlight())
			}
		}
	}
}

func TestAStagedSendCompletesWhenItIsMatched(t *testing.T) {
	const n = 2 * eager
	for way, match := range map[string]func(p *team, send *Request) []byte{
		"Take": func(p *team, _ *Request) []byte {
			got := make([]byte, n)
			p.take(1, 0, 0, got)
			return got
		},
		"Receive": func(p *team, _ *Request) []byte { return p.receive(1, 0, 0, n).Data },
	} {
		inBubble(t, way, func(t *testing.T) {
			p, sender, _ := newPair()
			p.connect(0, 1)
			sender.BeginSwap(new(byte))
			send := p.request(0, Sending, 1, 0, payload(7, n))
			if !sender.Stage(send, 0) {
				t.Fatal("it was not staged")
			}
			sender.Flush()
			clear(send.Data)
			ended := sleep(t, sender, func() bool { return sender.finish(send) })
			wantPayload(t, match(p, send), 7)
			if !ended() {
				t.Error("the sender sleeps on")
			}
		})
	}
}
