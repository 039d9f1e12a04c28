package engine

import (
	"sync"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// This file has the race detector report a rank that touches the buffers of a started call.
// It would not by itself, whenever the rank's own goroutine goes on to do the work.

// keys are indexed by a call's number. Calls that share a key only hide some reports of each other.
var keys [64]race.Key

// watching orders the ranks' touches for one call. Ranks that pass one dst get an error, which says more than a report.
var watching [len(keys)]sync.Mutex

// keyOf returns what a rank acquires before it works on a call.
func keyOf(number uint64) *race.Key { return &keys[number%uint64(len(keys))] }

// watch has the detector see touch as running beside the rank, until the call that it is about to publish is worked on.
func (m *Member) watch(touch func()) {
	key, mu := keyOf(m.Started), &watching[m.Started%uint64(len(keys))]
	race.Elsewhere(func() {
		mu.Lock()
		defer mu.Unlock()
		key.Acquire()
		touch()
	}, key, &m.self.Pending)
}

func (m *Member) watchCall(c *startedCall) {
	dst, src := c.declared.Dst.Bytes(), c.runner.Src
	if c.form == programmed {
		src = elem.BytesAt(c.src, c.program.srcBytes)
	}
	if faces := m.ring.at(m.Started).faces; c.form == lent && faces != nil {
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
