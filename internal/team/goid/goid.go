// Package goid tells goroutines apart. A Request's methods take no Comm, so
// only this can show that the wrong rank has called one.
package goid

// Current returns a number that no other live goroutine has.
func Current() uint64 { return current() }

// IfQuick is Current, or 0 if that is not Quick.
func IfQuick() uint64 {
	if Quick {
		return current()
	}
	return 0
}
