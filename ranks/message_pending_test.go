package ranks_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// messageLengths are in ints: empty, a word, in a cell, buffered, lent whole, and lent in pieces.
var messageLengths = []int{0, 1, 2, 100, 3000, 4096, 300_000}

func numbers(n int) []int { return tabulate(n, func(i int) int { return i + 1 }) }

var zeroStatus = ranks.Status{Source: topo.NoRank, Tag: ranks.AnyTag}

// The two ends start in either order. Then one sits on a channel until the other has finished.
func TestEitherEndOfAMessageFinishesAlone(t *testing.T) {
	finishes := map[string]func(ranks.Request){
		"Wait":    func(r ranks.Request) { r.Wait() },
		"WaitAll": func(r ranks.Request) { ranks.WaitAll(r) },
		"WaitAny": func(r ranks.Request) { ranks.WaitAny(r) },
		"Done":    func(r ranks.Request) { check(r.Done(), "both ends are posted, and Done is false") },
	}
	for name, finish := range finishes {
		for _, n := range messageLengths {
			for way := range 16 {
				first, alone, from := way&1, way>>1&1, []int{0, ranks.AnySource}[way>>2&1]
				send := []func(*ranks.Comm, []int, int, int) ranks.Request{ranks.Isend[int], ranks.Issend[int]}[way>>3]
				started, finished := [2]chan bool{make(chan bool), make(chan bool)}, make(chan bool)
				dst := make([]int, n)
				err := try(t, 2, func(c *ranks.Comm) {
					if c.Rank() != first {
						await(c, started[first])
					}
					var r ranks.Request
					if c.Rank() == 0 {
						r = send(c, numbers(n), 1, 5)
					} else {
						r = ranks.Irecv(c, dst, from, 5)
					}
					close(started[c.Rank()])
					if c.Rank() != alone {
						await(c, finished)
						check(r.Wait() == ranks.Status{Source: 0, Tag: 5, Count: n}, "the status is wrong")
						return
					}
					await(c, started[1-alone])
					finish(r)
					if alone == 1 || way>>3 == 1 && !race.Enabled { // which would report the sender's look
						same("dst", dst, numbers(n))
					}
					close(finished)
				})
				if err != nil || !slices.Equal(dst, numbers(n)) {
					t.Fatalf("%s, %d ints, way %04b: %v", name, n, way, err)
				}
			}
		}
	}
}

// await receives from a channel, unless the run fails.
func await(c *ranks.Comm, ch chan bool) {
	select {
	case <-ch:
	case <-c.Context().Done():
		panic("the run has failed")
	}
}

func TestASenderAloneGetsPastTheBufferingLimits(t *testing.T) {
	const count = 500
	posted, sent := make(chan bool), make(chan bool)
	run(t, 2, func(c *ranks.Comm) {
		if c.Rank() == 0 {
			await(c, posted)
			for i := range count {
				ranks.Send(c, []string{fmt.Sprint(i)}, 1, 1)
				ranks.Send(c, []int{i, i, i}, 1, 0)
			}
			close(sent)
			return
		}
		ints, texts := make([]int, 3*count), make([]string, count)
		rs := tabulate(count, func(i int) ranks.Request { return ranks.Irecv(c, ints[3*i:][:3], 0, 0) })
		rs = append(rs, tabulate(count, func(i int) ranks.Request { return ranks.Irecv(c, texts[i:][:1], 0, 1) })...)
		close(posted)
		await(c, sent)
		ranks.WaitAll(rs...)
		same("ints", ints, tabulate(3*count, func(i int) int { return i / 3 }))
		same("texts", texts, tabulate(count, func(i int) string { return fmt.Sprint(i) }))
	})
}

func TestAMessageReachesARankThatNeverWaits(t *testing.T) {
	if race.Enabled {
		t.Skip("it looks at the dst of a pending request")
	}
	synctest.Test(t, func(t *testing.T) {
		dst := make([]byte, 32<<10)
		run(t, 2, func(c *ranks.Comm) {
			var r ranks.Request
			if c.Rank() == 0 {
				r = ranks.Isend(c, slices.Repeat([]byte{7}, len(dst)), 1, 0)
			} else {
				r = ranks.Irecv(c, dst, 0, 0)
			}
			for range 3 {
				time.Sleep(time.Duration(c.Rank()) * time.Second) // so rank 1 is always last
				ranks.AllreduceValue(c, 1, combine.Sum)
			}
			check(c.Rank() == 1 || dst[0] == 7 && dst[len(dst)-1] == 7, "the message has not arrived")
			c.Barrier()
			r.Wait()
		})
	})
}

func TestIssendIsCompleteOnlyOnceMatched(t *testing.T) {
	run(t, 2, func(c *ranks.Comm) {
		check(ranks.Issend(c, []int{1, 2}, topo.NoRank, 3).Wait().Count == 2, "the status of a send to nobody")
		for _, n := range messageLengths {
			var r ranks.Request
			if c.Rank() == 0 {
				r = ranks.Issend(c, numbers(n), 1, 0)
			} else {
				check(c.Probe(0, 0).Count == n, "the probe's count")
			}
			c.Barrier()
			check(c.Rank() == 1 || !r.Done(), "a send of %d is complete, though it has only been probed", n)
			c.Barrier()
			if dst := make([]int, n); c.Rank() == 1 {
				ranks.Recv(c, dst, 0, 0)
				same("dst", dst, numbers(n))
			}
			r.Wait()
		}
	})
	err := try(t, 2, func(c *ranks.Comm) { ranks.Issend(c, []int{1}, 1-c.Rank(), 4).Wait() })
	wantError(t, err, ranks.ErrDeadlock, "2 ranks|Wait(send(int × 1, to")
}

func TestIprobeSeesWhatRecvWouldTake(t *testing.T) {
	run(t, 3, func(c *ranks.Comm) {
		probed := func(from, tag int, want ranks.Status, wantFound bool) {
			status, found := c.Iprobe(from, tag)
			check(status == want && found == wantFound, "Iprobe(%d, %d) = %v, %v", from, tag, status, found)
		}
		other := c.Dup()
		probed(ranks.AnySource, ranks.AnyTag, zeroStatus, false)
		probed(topo.NoRank, 0, zeroStatus, true)
		x := make([]int, 9)
		var earlier ranks.Request
		if c.Rank() == 0 {
			earlier = ranks.Irecv(c, x, 1, 7)
		}
		c.Barrier()
		if c.Rank() == 1 {
			ranks.Send(other, x[:4], 0, 8)
			ranks.Send(c, x[:1], 0, 7)
			ranks.Send(c, x[:2], 0, 8)
			ranks.Send(c, x[:3], 0, 7)
		}
		c.Barrier()
		if c.Rank() != 0 {
			return
		}
		probed(2, ranks.AnyTag, zeroStatus, false)
		probed(1, 7, ranks.Status{Source: 1, Tag: 7, Count: 3}, true) // the first has gone to the earlier receive
		probed(ranks.AnySource, ranks.AnyTag, ranks.Status{Source: 1, Tag: 8, Count: 2}, true)
		counts := []int{earlier.Wait().Count, ranks.Recv(c, x, 1, ranks.AnyTag).Count, ranks.Recv(c, x, 1, 7).Count}
		probed(1, ranks.AnyTag, zeroStatus, false)
		same("counts", append(counts, ranks.Recv(other, x, 1, 8).Count), []int{1, 2, 3, 4})
	})
	wantError(t, try(t, 1, func(c *ranks.Comm) { c.Iprobe(1, 0) }), ranks.ErrArgument, "rank 0|Iprobe(from 1, tag 0)|source 1")
	wantError(t, try(t, 1, func(c *ranks.Comm) { c.Iprobe(0, -2) }), ranks.ErrArgument, "tag -2")
}

func TestCancelWithdrawsOnlyAnUnmatchedReceive(t *testing.T) {
	for _, n := range messageLengths {
		run(t, 2, func(c *ranks.Comm) {
			peer, untouched, dst := 1-c.Rank(), make([]int, 2*n), make([]int, n)
			withdrawn, forgotten := ranks.Irecv(c, untouched[:n], peer, 0), ranks.Irecv(c, untouched[n:], ranks.AnySource, ranks.AnyTag)
			kept := ranks.Irecv(c, dst, peer, 0)
			check(withdrawn.Cancel() && forgotten.Cancel(), "an unmatched receive was not withdrawn")
			check(!withdrawn.Cancel() && withdrawn.Done() && withdrawn.Wait() == zeroStatus, "a withdrawn receive is not as if Done")
			barrier := c.Ibarrier()
			check(!barrier.Cancel() && !ranks.Request{}.Cancel(), "something that is no receive was cancelled")
			barrier.Wait()
			send := ranks.Issend(c, numbers(n), peer, 0)
			check(!send.Cancel(), "a send was cancelled")
			c.Barrier()
			check(!kept.Cancel() && kept.Wait().Count == n && !kept.Cancel(), "a matched receive was cancelled")
			send.Wait()
			same("dst", dst, numbers(n))
			same("the withdrawn dst", untouched, make([]int, 2*n))
		})
	}
	err := try(t, 2, func(c *ranks.Comm) {
		requests := ranks.AllgatherValue(c, ranks.Irecv(c, []int{0}, 0, 0))
		requests[0].Cancel()
		c.Barrier()
	})
	wantError(t, err, ranks.ErrArgument, "rank 1: Cancel|belongs to rank 0")
}

// The message lies on its link, where no call has yet looked.
func TestCancelSeesAMessageThatHasBeenSent(t *testing.T) {
	posted, sent := make(chan bool), make(chan bool)
	run(t, 2, func(c *ranks.Comm) {
		x := []int{c.Rank()}
		if c.Rank() == 1 {
			await(c, posted)
			ranks.Send(c, x, 0, 0)
			close(sent)
			return
		}
		r := ranks.Irecv(c, x, 1, 0)
		close(posted)
		await(c, sent)
		check(!r.Cancel() && r.Wait().Source == 1 && x[0] == 1, "the receive was withdrawn")
	})
}

func TestAMisfitIsTheSameErrorWhoeverFindsIt(t *testing.T) {
	for _, n := range messageLengths[1:] {
		for want, send := range map[error]func(*ranks.Comm) ranks.Request{
			ranks.ErrTruncated: func(c *ranks.Comm) ranks.Request { return ranks.Issend(c, numbers(n+1), 1, 0) },
			ranks.ErrMismatch:  func(c *ranks.Comm) ranks.Request { return ranks.Issend(c, make([]uint, n), 1, 0) },
		} {
			var texts []string
			for finder := range 2 {
				posted, sent, dst := make(chan bool), make(chan bool), slices.Repeat([]int{-1}, n)
				err := try(t, 2, func(c *ranks.Comm) {
					var r ranks.Request
					if c.Rank() == 0 {
						<-posted
						r = send(c)
						close(sent)
					} else {
						r = ranks.Irecv(c, dst, 0, 0)
						close(posted)
						<-sent
					}
					if c.Rank() != finder {
						<-c.Context().Done()
					}
					r.Wait()
				})
				failure, ok := errors.AsType[*ranks.RankError](err)
				if !errors.Is(err, want) || !ok || failure.Rank != 1 || slices.Max(dst) != -1 {
					t.Fatalf("%d ints, found by rank %d: got %v, or dst was written", n, finder, err)
				}
				texts = append(texts, err.Error())
			}
			if texts[0] != texts[1] {
				t.Errorf("the errors differ: %q", texts)
			}
		}
	}
}

func TestASendThatFindsAMisfitReturnsAsABufferedOneWould(t *testing.T) {
	posted, returned := make(chan bool), false
	err := try(t, 2, func(c *ranks.Comm) {
		if c.Rank() == 0 {
			<-posted
			ranks.Send(c, numbers(50_000), 1, 0)
			returned = true
			return
		}
		ranks.Irecv(c, []int{0}, 0, 0)
		close(posted)
		<-c.Context().Done()
	})
	wantError(t, err, ranks.ErrTruncated, "rank 1: |receive(int × 1, from 0, tag 0)|int × 50000")
	if !returned {
		t.Error("the sender unwound")
	}
}

func TestWaitAnyServesRenewedRequestsInTurn(t *testing.T) {
	const clients, each = 3, 30
	run(t, 1+clients, func(c *ranks.Comm) {
		for i := 0; c.Rank() > 0 && i < each; i++ {
			ranks.Send(c, []int{i}, 0, 0)
		}
		c.Barrier()
		if c.Rank() > 0 {
			return
		}
		got := make([]int, clients)
		listen := func(i int) ranks.Request { return ranks.Irecv(c, got[i:i+1], 1+i, 0) }
		rs := tabulate(clients, listen)
		for answer := range clients * each {
			i, _ := ranks.WaitAny(rs...)
			check(i == answer%clients && got[i] == answer/clients, "answer %d went to request %d of client %d", answer, got[i], i)
			if got[i] < each-1 {
				rs[i] = listen(i)
			}
		}
	})
	run(t, 1, func(c *ranks.Comm) {
		starts := []func() ranks.Request{
			c.Ibarrier,
			func() ranks.Request { return ranks.Isend(c, []int{1}, topo.NoRank, 0) },
			func() ranks.Request { return ranks.Ibcast(c, make([]int, 9), 0) },
		}
		rs := tabulate(len(starts), func(i int) ranks.Request { return starts[i]() })
		for answer := range 30 {
			i, _ := ranks.WaitAny(rs...)
			check(i == answer%len(rs), "answer %d went to request %d", answer, i)
			rs[i] = starts[i]()
		}
		ranks.WaitAll(rs...)
	})
}

func TestAnIdleTeamHoldsNoMessagesBuffer(t *testing.T) {
	var held atomic.Pointer[ranks.Request] // as a user's own struct might
	for name, f := range map[string]func(c *ranks.Comm, buffer []byte){
		"a failed Recv": func(c *ranks.Comm, buffer []byte) { ranks.Recv(c, buffer, 0, 0) },
		"a failed Wait": func(c *ranks.Comm, buffer []byte) {
			held.Store(new(ranks.Irecv(c, buffer, 0, 0)))
			held.Load().Wait()
		},
		"a failed Send": func(c *ranks.Comm, buffer []byte) { ranks.Send(c, buffer, 0, 0) },
		"a cancelled Irecv": func(c *ranks.Comm, buffer []byte) {
			held.Store(new(ranks.Irecv(c, buffer, 0, 0)))
			held.Load().Cancel()
		},
		"requests only seen Done": func(c *ranks.Comm, buffer []byte) {
			half := len(buffer) / 2
			held.Store(new(ranks.Irecv(c, buffer[:half], 0, 0)))
			check(ranks.Isend(c, buffer[half:], 0, 0).Done() && held.Load().Done(), "they are not done")
		},
	} {
		team := must(ranks.NewTeam(1, ranks.Impatient))
		var buffer weak.Pointer[byte]
		_ = team.Run(t.Context(), func(c *ranks.Comm) error {
			made := make([]byte, 1<<20)
			buffer = weak.Make(&made[0])
			f(c, made)
			return nil
		})
		runtime.GC()
		if buffer.Value() != nil {
			t.Errorf("after %s, the buffer is kept alive", name)
		}
		team.Close()
	}
}

// Rank 0 waits first for rank 2, which is slow, and rank 1 waits for rank 0. A waiting
// rank looks at only a few of its other messages, so the one between them may have
// matched and not been copied. Rank 0 then needs nothing of rank 1.
func TestAMatchedMessageIsNoPartOfADeadlock(t *testing.T) {
	const idle, length = 200, 32 << 10
	starts := [2]func(*ranks.Comm, []byte, int, int) ranks.Request{ranks.Isend[byte], ranks.Irecv[byte]}
	for sender := range 2 {
		synctest.Test(t, func(t *testing.T) {
			run(t, 3, func(c *ranks.Comm) {
				me, data := c.Rank(), make([]byte, length)
				if me == 2 {
					time.Sleep(time.Minute)
					ranks.Send(c, data[:1], 0, 0)
					for range idle {
						ranks.Recv(c, data, sender, 1)
						ranks.Send(c, data[:1], 1-sender, 1)
					}
					return
				}
				var others []ranks.Request
				for range idle {
					others = append(others, starts[me^sender](c, make([]byte, length), 2, 1))
				}
				between := starts[me^sender](c, make([]byte, length), 1-me, 2)
				if me == 0 {
					ranks.WaitAll(ranks.Irecv(c, []byte{0}, 2, 0), between)
					ranks.Send(c, data[:1], 1, 3)
				} else {
					ranks.Recv(c, []byte{0}, 0, 3)
					between.Wait()
				}
				ranks.WaitAll(others...)
			}, ranks.WithSpin(0))
		})
	}
}

func TestWaitAnyWorksOnFewOfThousandsOfRequests(t *testing.T) {
	const n = 3000
	for name, arrange := range map[string]func([]ranks.Request){"in order": func([]ranks.Request) {}, "reversed": slices.Reverse[[]ranks.Request]} {
		run(t, 1, func(c *ranks.Comm) {
			got := make([]int, n+1)
			rs := tabulate(n+1, func(tag int) ranks.Request { return ranks.Irecv(c, got[tag:][:1], 0, tag) })
			for tag := range n { // the oldest request stays incomplete
				ranks.Send(c, []int{tag}, 0, tag+1)
			}
			standing := rs[0]
			arrange(rs)
			for tag := range n {
				_, status := ranks.WaitAny(rs...)
				check(status.Tag == tag+1, "%s: got tag %d, want %d", name, status.Tag, tag+1)
			}
			check(c.MostAwaited() <= 4, "%s: one call worked on up to %d requests", name, c.MostAwaited())
			standing.Cancel()
		})
	}
}

func TestWaitAnyDoesNoWorkOnOlderReceivesThatNothingHasMatched(t *testing.T) {
	run(t, 1, func(c *ranks.Comm) {
		rs := tabulate(1000, func(int) ranks.Request { return ranks.Irecv(c, make([]int, 1), 0, 0) })
		i, _ := ranks.WaitAny(append(rs, ranks.Isend(c, []int{1}, topo.NoRank, 0))...)
		check(i == len(rs) && c.MostAwaited() <= 4, "it returned %d, and worked on up to %d requests", i, c.MostAwaited())
		for _, r := range rs {
			r.Cancel()
		}
	})
}
