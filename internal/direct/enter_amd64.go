//go:build !purego

package direct

// Into is asm.Loops' Into.
//
//go:noescape
func Into(dst, a, b *byte, n int, loop Loop)

// Fold combines the bytes of a [Run] into its Value, by a Whole loop for that type.
//
//go:noescape
func Fold(run *byte, loop Loop)
