//go:build !linux

package mpitest

import "os/exec"

// endAsGroup has nothing to do where there is no unshare to start the command.
func endAsGroup(*exec.Cmd) {}
