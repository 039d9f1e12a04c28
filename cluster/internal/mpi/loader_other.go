//go:build !((linux || darwin) && (amd64 || arm64) && !android && !ios)

package mpi

import "errors"

// On these systems Join fails before it reaches any of the functions below.
const canLoad = false

func dlopen(string, bool) (uintptr, error) { return 0, errors.ErrUnsupported }
func symbol(uintptr, string) uintptr       { return 0 }
func processSymbol(string) uintptr         { return 0 }
func invoke(uintptr, []uintptr) int32      { return -1 }

func inheritedSocket() string { return "" }
func startWatcher(launch)     {}
func stopWatcher()            {}
