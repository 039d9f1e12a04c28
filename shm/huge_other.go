//go:build unix && !linux

package shm

// Huge pages are requested only on Linux.

func hugePageWithin(int) int { return 0 }

func adviseHuge([]byte) {}
