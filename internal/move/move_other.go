//go:build !amd64 || purego

package move

func tuned(dst, src []byte, _ Way) { copy(dst, src) }

// PrefetchForWrite is a hint that b will soon be written.
func PrefetchForWrite([]byte) {}

func prefetchLine(*byte) {}
