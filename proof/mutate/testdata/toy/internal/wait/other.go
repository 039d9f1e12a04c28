//go:build purego

package wait

func notCompiled() { Fence() }
