//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren gives the command a process group, so that a script's children end with it.
// Ctrl-C then reaches only the tuner, which cannot mistake it for the command's failure.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
