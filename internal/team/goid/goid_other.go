//go:build !(amd64 || arm64) || purego

package goid

import (
	"runtime"

	"github.com/lockstep/lockstep/internal/elem"
)

// current reads the number from the "goroutine 18 [running]" that starts a
// stack trace, which takes microseconds.
func current() (id uint64) {
	var text [32]byte
	runtime.Stack(elem.Hidden(text[:]), false)
	for _, digit := range text[len("goroutine "):] {
		if digit == ' ' {
			break
		}
		id = 10*id + uint64(digit-'0')
	}
	return id
}

// Quick says that Current takes a nanosecond, so that every call can afford it.
const Quick = false
