//go:build !purego

package move

import (
	"os"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/elem"
)

var PreferPush = os.Getenv("PUSH") != ""
var mode = os.Getenv("MODE")
var streamAt = map[bool]int{true: 16 << 20, false: 1 << 62}[os.Getenv("STREAM") != ""]
var _ = cpuid.CPU

// Beyond reports whether a call that touches so many bytes in all should stream.
func Beyond(bytes int) bool { return bytes > streamAt }

func tuned(dst, src []byte, way Way) {
	switch {
	case way == Stream:
		head := int(-elem.RefOf(dst).Addr & (elem.Line - 1))
		tail := head + (len(src)-head)&^(elem.Line-1)
		copy(dst, src[:head])
		stream(&dst[head], &src[head], tail-head)
		copy(dst[tail:], src[tail:])
	case way == Push && mode != "copy" || mode == "movsb":
		repMovsb(&dst[0], &src[0], len(src))
	default:
		copy(dst, src)
	}
}

// repMovsb writes whole lines without fetching them first.
func repMovsb(dst, src *byte, n int)

// stream copies whole, aligned lines with non-temporal stores, and fences them
// so that a later flag publishes them.
func stream(dst, src *byte, n int)
