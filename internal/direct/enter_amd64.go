//go:build !purego

package direct

// Into is asm.Loops' Into.
//
//go:noescape
func Into(dst, a, b *byte, n int, loop Loop)

// Float64 folds init and the n bytes at x, a positive multiple of asm.FoldBlock, by a Whole loop for that type.
//
//go:noescape
func Float64(x *byte, n int, loop Loop, init float64) float64

// Float32 is the same for its type.
//
//go:noescape
func Float32(x *byte, n int, loop Loop, init float32) float32
