//go:build purego || !(amd64 || arm64)

package asm

// For returns the loops of the named instruction set. This build has none.
func For(string) Level { return Level{} }
