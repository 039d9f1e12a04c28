package engine

import (
	"sync"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// This file has the race detector report a rank that touches the buffers of a started call.
// It would not by itself, whenever the rank's own goroutine goes on to do the work.

// watches are indexed by a call's number. Calls that share one only hide some reports of each other.
var watches [64]struct {
	key race.Key
	// mu orders the ranks' touches. Ranks that pass one dst get an error, which says more than a report.
	mu sync.Mutex
}

// claimBuffers comes before a rank works on a call.
func claimBuffers(number uint64) { watches[number%uint64(len(watches))].key.Acquire() }

// watch has the detector see touch as running beside the rank, until the call that it is about to publish is worked on.
func (m *Member) watch(touch func()) {
	w := &watches[m.Started%uint64(len(watches))]
	race.Elsewhere(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.key.Acquire()
		touch()
	}, &w.key, &m.self.Pending)
}

func (m *Member) watchCall(c *startedCall) {
	dst, src := c.declared.Dst.Bytes(), c.runner.Src
	if c.form == programmed {
		src = elem.BytesAt(c.src, c.program.srcBytes)
	}
	if c.isHalo() {
		faces := c.halo.Faces
		m.watch(func() { writeGhosts(faces, dst) })
		return
	}
	if elem.Same(dst, src) && len(dst) == len(src) && m.job.Size > 1 { // a reduction in place
		src = nil
	}
	m.watch(func() {
		block := placeOf(src, dst)
		race.Read(src)
		race.Write(dst[:block.Lo])
		race.Write(dst[block.Hi:])
	})
}

func writeGhosts(f *halo.Faces, block []byte) {
	write := func(start int, counts []int) {
		move.SplitBox(f.Size, counts, f.Strides, f.Strides, func(at, _ int, rows elem.Rows) {
			for row := range rows.Count {
				race.Write(block[start*f.Size+at+row*rows.DstStride:][:rows.Len])
			}
		})
	}
	for _, box := range f.Boxes {
		write(box.Ghosts, box.Counts)
	}
	for _, wrap := range f.Wraps {
		write(wrap.Ghosts[0], wrap.Counts)
		write(wrap.Ghosts[1], wrap.Counts)
	}
}
