package mail

import (
	"testing"

	"github.com/lockstep/lockstep/internal/kernel"
)

// One pair of requests serves every case, so each finds what the last has left.
func TestEitherEndFinishesAlone(t *testing.T) {
	p := newTeam(2)
	for id, n := range []int{long, 0, short, long, sharedFrom - 1, sharedFrom, 0, 5*kernel.Chunk + 1} {
		for first := range 2 {
			for alone := range 2 {
				var ends [2]*Request
				for _, rank := range []int{first, 1 - first} {
					if rank == 0 {
						ends[0] = p.lend(0, 1, 5, payload(id, n))
					} else {
						ends[1] = p.receive(1, 0, 5, n+1)
					}
					if rank == first && (p.Boxes[rank].finish(ends[rank]) || ends[rank].Matched()) {
						t.Fatalf("%d bytes: rank %d has no need of the other end", n, rank)
					}
				}
				if !p.Boxes[alone].finish(ends[alone]) || !ends[1-alone].Finished() {
					t.Fatalf("%d bytes, rank %d first: rank %d cannot finish alone", n, first, alone)
				}
				wantPayload(t, ends[1].Data[:n], id)
				if ends[1].Status != (Status{0, 5, n}) || ends[1].Data[n] != 0 {
					t.Fatalf("%d bytes: the status is %v, or too much was written", n, ends[1].Status)
				}
				for rank, b := range p.Boxes {
					b.finish(ends[rank])
					b.Free(ends[rank])
					if b.Guard.Drop() || b.Pending() != nil || b.lent.len+b.long.len != 0 {
						t.Fatalf("%d bytes: rank %d is still busy, or has a request", n, rank)
					}
				}
			}
		}
	}
}

func TestASenderThatWaitsForSomethingElseStillDelivers(t *testing.T) {
	p, sender, _ := newPair()
	r := p.receive(1, 0, 0, long)
	p.lend(0, 1, 0, payload(1, long))
	for range patience - 1 {
		sender.Progress()
	}
	if r.Matched() {
		t.Fatal("the sender left the receiver no time to match")
	}
	sender.Progress()
	wantPayload(t, r.Data, 1)
}

func TestTheEndsShareThePieces(t *testing.T) {
	p := newTeam(2)
	ends := []*Request{p.lend(0, 1, 0, payload(1, long)), p.receive(1, 0, 0, long)}
	pieces := 0
	for ; !ends[0].Finished(); pieces++ {
		if !ends[0].Matched() || !ends[1].Matched() || ends[1].Finished() || !p.Boxes[pieces%2].copyPiece(ends[pieces%2]) {
			t.Fatalf("after %d pieces an end is unmatched, or finds no more to do", pieces)
		}
	}
	wantPayload(t, ends[1].Data, 1)
	if pieces < 2 {
		t.Error("the message was copied whole")
	}
}

func TestAPieceThatIsClaimedHoldsBackBothEnds(t *testing.T) {
	p := newTeam(2)
	ends := []*Request{p.lend(0, 1, 0, payload(1, long)), p.receive(1, 0, 0, long)}
	ends[0].loan.claimed.Add(uint64(short))
	for rank, b := range p.Boxes {
		if b.finish(ends[rank]) || !untouched(ends[1].Data[:short]) {
			t.Fatalf("rank %d has finished, or copied a piece that was not its own", rank)
		}
	}
	ends[0].loan.copied.Add(uint64(short))
	if !ends[0].Finished() || !ends[1].Finished() {
		t.Error("the last piece did not finish the message")
	}
}

// The sender finishes alone, and its loan goes on to a message for another rank.
func TestAReceiverThatLooksLateLeavesTheNextMessageAlone(t *testing.T) {
	for steps := range 4 {
		p := newTeam(3)
		sender := p.Boxes[0]
		late := p.receive(1, 0, 0, long)
		first := p.lend(0, 1, 0, payload(1, long))
		sender.finish(first)
		sender.Free(first)

		second := p.lend(0, 2, 0, payload(2, long))
		if second.loan != late.loan || second.Matched() || sender.copyPiece(second) {
			t.Fatal("the loan is not used again, or the new message passes for the old")
		}
		for _, step := range []func(){
			func() { p.receive(2, 0, 0, long) },
			func() { sender.copyPiece(second) },
			func() { sender.finish(second) },
		}[:steps] {
			step()
		}
		claimed := late.loan.claimed.Load()
		if !p.Boxes[1].finish(late) || late.loan.claimed.Load() != claimed {
			t.Errorf("%d steps into the next message, the receiver is unfinished, or claims a piece", steps)
		}
		wantPayload(t, late.Data, 1)
	}
}
