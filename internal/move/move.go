// Package move has the instructions by which bytes cross between cores. The algorithms say what
// goes where, and package tuning says by which of these.
package move

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/tuning"
)

// NewStaging returns n bytes that one core will write and another read, again and again.
//
// A CPU fetches up to 20 lines beyond those that it reads in order. If those were the writer's next
// buffer, the writer would have to take them back, which costs a call of 1 KiB a sixth of its time
// on Ice Lake. So unused memory follows.
func NewStaging(n int) []byte { return elem.Aligned(StagingBytes(n), elem.Line)[:n:n] }

// StagingSize rounds n up to a power of two that fills its lines, so that one buffer serves many lengths.
func StagingSize(n int) int { return max(len(elem.Pad{}), 1<<bits.Len(uint(n-1))) }

// StagingBytes returns the memory that NewStaging takes for n bytes.
func StagingBytes(n int) int { return n + min(2*n, 32*elem.Line) }

// Short is the length below which any way is Go's copy. The others take dozens of cycles to start.
const Short = 1024

// IsPlain reports whether Copy of n bytes that hold no pointers is one call of Go's copy.
func IsPlain(n int, way tuning.Way) bool {
	return n < Short || way == tuning.Plain && n <= kernel.Chunk
}

// Copy copies src to dst, which are equally long views of type t, and either
// the same or apart.
func Copy(t *elem.Type, dst, src []byte, way tuning.Way) {
	if elem.Same(dst, src) { // even rewriting it would race with a peer that reads it
		return
	}
	if IsPlain(len(src), way) && !t.Pointers {
		copy(dst, src)
		return
	}
	// Neither assembly nor copy can be preempted. Chunks also keep copy from
	// turning to streaming stores by a threshold of its own.
	step := kernel.Chunk
	if t.Pointers {
		step = max(1, step/t.Size) * t.Size
	}
	for len(src) > 0 {
		n := min(len(src), step)
		chunk(t, dst[:n], src[:n], way)
		dst, src = dst[n:], src[n:]
	}
}

// chunk is not inlined because its prologue is where preemption happens.
//
//go:noinline
func chunk(t *elem.Type, dst, src []byte, way tuning.Way) {
	switch {
	case t.Pointers:
		t.Copy(dst, src)
	case IsPlain(len(src), way) || race.Enabled: // the detector sees copy, and not assembly
		copy(dst, src)
	default:
		copyByAssembly(dst, src, way)
	}
}
