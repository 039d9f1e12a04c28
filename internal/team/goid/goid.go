// Package goid tells goroutines apart. A Request's methods take no Comm, so
// only this can show that the wrong rank has called one.
package goid

// Current returns a number that no other live goroutine has.
func Current() uint64 { return current() }
