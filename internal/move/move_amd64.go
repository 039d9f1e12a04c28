//go:build !purego

package move

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

func copyByAssembly(dst, src []byte, way tuning.Way) {
	if way == tuning.Movsb {
		// It goes a byte at a time if dst lies just after src within a page, which takes 25 times as long on Zen 3.
		if after := (elem.RefOf(dst).Addr - elem.RefOf(src).Addr) % 4096; 0 < after && after < elem.Line {
			copy(dst, src)
		} else {
			repMovsb(&dst[0], &src[0], len(src))
		}
		return
	}
	head := int(-elem.RefOf(dst).Addr & (elem.Line - 1))
	tail := head + (len(src)-head)&^(elem.Line-1)
	copy(dst, src[:head])
	stream(&dst[head], &src[head], tail-head)
	copy(dst[tail:], src[tail:])
}

// repMovsb writes whole lines without fetching them first.
func repMovsb(dst, src *byte, n int)

// stream copies whole, aligned lines with non-temporal stores, and fences them
// so that a later flag publishes them.
func stream(dst, src *byte, n int)

// PrefetchForWrite starts to fetch b's lines for writing. b must not be empty.
func PrefetchForWrite(b []byte) { prefetch(&b[0], len(b)) }

//go:noescape
func prefetch(p *byte, n int)

// PrefetchLineForWrite is PrefetchForWrite of a flag's line.
//
//go:noescape
func PrefetchLineForWrite(flag *wait.Flag)

// PrefetchForRead starts to fetch the n bytes at an address, which need not be valid.
func PrefetchForRead(addr uintptr, n int)

// rewriteLines stores each 64th of the n bytes at p in its own place.
//
//go:noescape
func rewriteLines(p *byte, n int)

// storeNothing stores to each line of the n bytes at p, under an empty mask. It needs AVX-512.
//
//go:noescape
func storeNothing(p *byte, n int)
