package ranks

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file hands the collectives of a communicator that spans processes over to package
// remote. Such a communicator takes none of the short paths.

// spans reports whether c has ranks in other processes.
func (c *Comm) spans() bool { return c.remote != nil }

// needPlain checks that elements can be used on c.
func (c *Comm) needPlain(t *elem.Type) { // steps: check
	if t.Pointers && c.spans() {
		reject("%s holds pointers, and the communicator spans processes; use the Comm that Local returns", t.Name)
	}
}

// needOneProcess refuses a call that shares memory, unless all c's ranks can.
func (c *Comm) needOneProcess() { // steps: check
	if c.spans() {
		reject("the communicator spans processes, which share no memory; use the Comm that Local returns")
	}
}

// entryOf returns the rank's entry for its call, with the algorithm of its kind.
func (c *Comm) entryOf(a schedule.Crossing, k *kernel.Kernel, dst, src []byte) remote.Entry {
	now := &c.self.call
	return remote.Entry{Algorithm: a, Type: now.typ, Kernel: k, Dst: dst, Src: src, Bytes: now.bytes(), Root: now.jobRoot()}
}

// post starts one step of the rank's call, and returns its number.
func (c *Comm) post(e remote.Entry) uint64 {
	// A type's number is the process's own, so the record's width takes its place.
	now := &c.self.call
	e.Signature = c.engine.Signature
	e.Signature.Code &= 1<<meet.RecordShift - 1
	if now.op != nil {
		e.Signature.Code |= uint64(uint32(now.op.Width)) << meet.RecordShift
	}
	if now.typ != nil {
		c.needPlain(now.typ)
		e.Fingerprint = now.typ.Fingerprint
	}
	return c.remote.Start(&e)
}

// cross does one step of a blocking call.
func (c *Comm) cross(e remote.Entry) {
	c.engine.CountRendezvous()
	number := c.post(e)
	if !c.self.Waiter.Timed { // the answer has often come while the rank was sending
		c.self.worker.Progress()
	}
	if !c.remote.Finished(number) {
		c.self.Waiter.Until(func() bool { return c.remote.Finished(number) })
	}
}

// startCrossing starts the call that s records.
func (c *Comm) startCrossing(s *startedCall, e remote.Entry) {
	c.engine.CountStart()
	s.crossing = noCrossing // until it has begun
	s.crossing = c.post(e)
}

// noCrossing is the number of a call that never finishes.
const noCrossing = 1<<64 - 1

func barrierEntry() remote.Entry {
	return remote.Entry{Algorithm: schedule.Barrier, Type: elem.TypeOf[byte]()}
}

// sync meets all c's ranks, as part of a call.
func (c *Comm) sync() {
	if c.spans() {
		c.cross(barrierEntry())
	} else {
		c.engine.Sync()
	}
}

// crossOwn does a step on data that the call has made for itself, with n elements in a block.
func crossOwn[T any](c *Comm, a schedule.Crossing, dst, src []T, n, root int) {
	c.cross(remote.Entry{Algorithm: a, Type: elem.TypeOf[T](), Dst: elem.Bytes(dst), Src: elem.Bytes(src), Bytes: n * elem.Size[T](), Root: root})
}

// allCounts returns every rank's number.
func (c *Comm) allCounts(own int) []int {
	all := make([]int, len(c.ranks))
	crossOwn(c, schedule.Allgather, all, []int{own}, 1, schedule.Everyone)
	return all
}

// transfer sends and receives blocks whose lengths both ends know. room, unless it
// is nil, holds all the receives, and is checked against the neighbours'.
func (c *Comm) transfer(room []byte, receives, sends []remote.Parcel) {
	c.cross(remote.Entry{Algorithm: schedule.Transfers, Type: elem.TypeOf[byte](), Dst: room, Receives: receives, Sends: sends})
}

// looksAbroad reports whether the rank's call may be waiting for another process.
func (r *rank) looksAbroad() bool {
	return r.worker.Node != nil && (r.call.comm.spans() || r.worker.Busy())
}

// progress does what a rank can for its pending requests, whenever it waits or polls.
func (r *rank) progress() {
	if r.looksAbroad() {
		r.worker.Progress()
	}
	r.box.Progress()
}
