package mpitest

import (
	"os/exec"
	"syscall"
)

// endAsGroup gives a command its own process group, and makes cancelling end that.
// The signal is one that a launcher can catch, since its processes have groups of
// their own, and it alone knows them.
func endAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
