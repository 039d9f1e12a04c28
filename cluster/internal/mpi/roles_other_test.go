//go:build !linux

package mpi

// This role needs Linux, as launching does.
func checkSignals(*World) {}
