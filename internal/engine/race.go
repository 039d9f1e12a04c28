package engine

import (
	"sync"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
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
	if faces := c.faces; c.isHalo() {
		m.watch(func() {
			for _, box := range faces.Boxes {
				writeBox(faces, dst[box.Ghosts*faces.Size:], box.Counts, faces.Strides)
			}
		})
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

func writeBox(f *halo.Faces, cells []byte, counts, strides []int) {
	if len(counts) == 1 {
		race.Write(cells[:counts[0]*f.Size])
		return
	}
	for i := range counts[0] {
		writeBox(f, cells[i*strides[0]*f.Size:], counts[1:], strides[1:])
	}
}
