//go:build !amd64 || purego

package move

// Nobody has timed these CPUs, so they take the plain path.

// PreferPush says that, where either side could copy, the sender should.
const PreferPush = false

// Beyond reports whether a call that touches so many bytes in all should stream.
func Beyond(int) bool { return false }

func tuned(dst, src []byte, _ Way) { copy(dst, src) }
