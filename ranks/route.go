package ranks

import (
	"math/bits"
	"runtime"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/move/bucket"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

// Route sends src[i] to rank to(i), or nowhere if that is [topo.NoRank]. It returns what was sent to the
// caller, by sender and then by i. It calls to once for each i, in order, before it reads src or waits for any rank.
//
// dst must be empty, and only lends its capacity: a result that does not fit is a new slice. It may be
// src[:0], as in p = Route(c, p[:0], p, to), and its capacity must otherwise lie apart from src. As with append, a result
// may fill all that capacity, so limit that of a block of a shared array, as in all[lo:hi:hi].
//
// In one process an item is copied twice: to the rank's scratch, and from there to the result. Route is quickest if
// to is a function literal, which Go can then inline. In MPI it is a counting sort, MPI_Alltoall and MPI_Alltoallv.
func Route[T any](c *Comm, dst, src []T, to func(i int) int) []T {
	// Go inlines a literal that is called once, however long it is, and then to in it. That saves a call
	// for each item, which takes as long as all the rest. A defer would prevent it, so the call is entered later.
	return func() []T {
		size := c.valid("Route").Size()
		if to == nil {
			c.refuseRoute(elem.TypeOf[T](), len(src), "to is nil")
		}
		sort := bucket.New(len(src), size)
		keys := sort.Keys
		for i := range keys {
			rank := to(i)
			if uint(rank) >= uint(size) {
				if rank != topo.NoRank {
					c.refuseRoute(elem.TypeOf[T](), len(src), "to(%d) is %d, which is outside [0, %d) and is not topo.NoRank", i, rank, size)
				}
				rank = int(bucket.Nowhere - bucket.First)
			}
			keys[i] = bucket.First + bucket.Key(rank)
		}
		return route(c, dst, src, sort)
	}()
}

// refuseRoute fails a Route of n elements that has not been entered.
func (c *Comm) refuseRoute(t *elem.Type, n int, format string, args ...any) { // steps: check
	defer c.enter(kind.Route, t, n, nil, comm.NoRoot).Leave()
	comm.Reject(format, args...)
}

// route is an Alltoallv of the buckets of src.
func route[T any](c *Comm, dst, src []T, sort *bucket.Sort) []T {
	t := elem.TypeOf[T]()
	r := c.enter(kind.Route, t, len(src), nil, comm.NoRoot)
	defer r.Leave()
	c.needEmpty(len(dst))
	needApart(elem.Bytes(dst[:cap(dst)]), elem.Bytes(src), 0)

	scratch := r.Scratch(t, roundUp(len(src))*t.Size)
	e, at := c.core().Engine().NewExchange(c.size()), 0
	for rank, count := range sort.Count() {
		e.Parcels[rank] = engine.Parcel{Data: elem.RefOf(scratch[at:][:count*t.Size]), Count: count}
		at += count * t.Size
	}
	e.Items = engine.Items{Sort: sort, Data: elem.RefOf(elem.Bytes(src)), Sorter: sorter[T]{}}
	dst = deliver(c, e, tuning.Alltoall, dst, nil, nil, noPart)
	runtime.KeepAlive(src)
	sort.Free()
	return comm.Finished(r, dst)
}

// roundUp adds at most an eighth to n, so that lengths that creep up seldom need new scratch.
func roundUp(n int) int { return n | (1<<bits.Len(uint(n))-1)>>4 }

// A sorter is the [engine.Sorter] of elements of type T. Unlike a closure, it needs no allocation.
type sorter[T any] struct{}

func (sorter[T]) Scatter(s *bucket.Sort, items []byte) {
	bucket.Scatter(s, elem.TypedN[T](items, len(s.Keys)))
}
