//go:build unix && !linux

package shm

// Only Linux is asked for huge pages.

func hugePageWithin(int) int { return 0 }

func adviseHuge([]byte) {}
