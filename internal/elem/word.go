package elem

import "unsafe" // a value travels as its bytes

// FitsWord reports whether a T is no longer than a word. A word holds no pointers,
// so the caller must also know that T has none.
func FitsWord[T any]() bool { return Size[T]() <= 8 }

// ToWord returns a word whose first bytes in memory are v's, and the rest zero.
func ToWord[T any](v T) (word uint64) {
	*(*T)(unsafe.Pointer(&word)) = v
	return word
}

// FromWord undoes ToWord.
func FromWord[T any](word uint64) T { return *(*T)(unsafe.Pointer(&word)) }

// GetWord is ToWord of the value in src, which is no longer than a word.
func GetWord(src []byte) uint64 {
	if len(src) == 8 {
		var word uint64
		*(*[8]byte)(unsafe.Pointer(&word)) = [8]byte(src)
		return word
	}
	if len(src) == 0 {
		return 0
	}
	var word uint64 // a separate variable, so that the 8-byte case keeps its own in a register
	copy((*[8]byte)(unsafe.Pointer(&word))[:], src)
	return word
}

// PutWord fills dst, which is no longer than a word, with the word's first bytes.
func PutWord(dst []byte, word uint64) {
	bytes := (*[8]byte)(unsafe.Pointer(&word))
	if len(dst) == len(bytes) {
		*(*[8]byte)(dst) = *bytes
	} else if len(dst) > 0 {
		copy(dst, bytes[:])
	}
}

// AddrOf returns where *p is, which must not be on a stack.
func AddrOf[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// WordAt reads the word at an address from AddrOf. Its owner must keep it alive.
func WordAt(addr uintptr) uint64 { return **(**uint64)(unsafe.Pointer(&addr)) }

// WordFrom views the eight bytes from first on as an array, and nil as nil.
func WordFrom(first *byte) *[8]byte { return (*[8]byte)(unsafe.Pointer(first)) }
