// Package ranks is a toy library, with a step of each form and each fate.
package ranks

import (
	"runtime"

	"toy/internal/wait"
)

func sign(n int) int {
	if n >= 0 {
		return 1
	} else {
		panic("negative")
	}
}

func visit(w *wait.Waiter) {
	if w.Enter(); w.Drop() {
		defer w.Exit()
	}
}

func publish(w *wait.Waiter) {
	wait.Fence() // step: toy.fence
	w.Check()    // step: toy.check
	w.Flush()    // step: toy.flush
}

func unreached(w *wait.Waiter) { w.Wake() }

func line() int {
	_, _, line, _ := runtime.Caller(0)
	return line
}
