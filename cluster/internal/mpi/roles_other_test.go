//go:build !linux

package mpi

// These roles need Linux, as launching does.

func mappedMemoryCrosses(*World) {}
func checkSignals(*World)        {}
