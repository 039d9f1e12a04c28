//go:build (amd64 || arm64) && !purego

package wait

// pause tells the core that this is a spin loop. It wraps the assembly because
// a Go prologue is where the spinning goroutine can be preempted.
//
//go:noinline
func pause() { hint() }

func hint()
