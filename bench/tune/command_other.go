//go:build !unix

package main

import "os/exec"

// cancelWithChildren does nothing where there are no process groups. Only the command itself is killed.
func cancelWithChildren(*exec.Cmd) {}
