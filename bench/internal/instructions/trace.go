//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A path is the addresses of the instructions between two marks.
type path []uintptr

// withoutPreemptions cuts out what the scheduler does because stepping is so slow.
// It takes over in a function's prologue, and later runs that function from its start.
func (p path) withoutPreemptions() (kept path) {
	for i := 0; i < len(p); i++ {
		if !strings.HasPrefix(runtime.FuncForPC(p[i]).Name(), "runtime.morestack") {
			kept = append(kept, p[i])
			continue
		}
		entry := runtime.FuncForPC(p[i-1]).Entry()
		for kept[len(kept)-1] != entry {
			kept = kept[:len(kept)-1]
		}
		i += slices.Index(p[i:], entry)
	}
	return kept
}

// withoutWakeUps cuts out the scheduler's part in waking the peer. A peer spins for a
// second at most before it sleeps, and to step through a long call can take longer.
func (p path) withoutWakeUps() (kept path) {
	waking := false
	for _, pc := range p {
		name := runtime.FuncForPC(pc).Name()
		waking = name == "sync.runtime_notifyListNotifyAll" || waking && !strings.Contains(name, "/lockstep/")
		if !waking {
			kept = append(kept, pc)
		}
	}
	return kept
}

// mark stops the traced thread, and tells the tracer to start or to stop stepping.
//
//go:noinline
func mark(pid int) { _ = unix.Tgkill(pid, pid, unix.SIGUSR1) }

// trace runs this program with these arguments, and returns the paths of its main thread.
func trace(args ...string) (paths []path, err error) {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Ptrace: true, Pdeathsig: unix.SIGKILL}
	cmd.Env = append(os.Environ(), samePaths...)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	pid, stepping := cmd.Process.Pid, false
	for err == nil {
		var status unix.WaitStatus
		if _, err := unix.Wait4(pid, &status, 0, nil); err != nil {
			return nil, err
		}
		switch {
		case status.Exited() && status.ExitStatus() == 0:
			for i := range paths {
				// A REP MOVSB stops at one address many times, and how many depends on the CPU.
				paths[i] = slices.Compact(paths[i]).withoutPreemptions().withoutWakeUps()
			}
			return paths, nil
		case !status.Stopped():
			return nil, fmt.Errorf("the traced copy ended with status %#x", status)
		case status.StopSignal() == unix.SIGUSR1:
			stepping = !stepping
			if stepping {
				paths = append(paths, nil)
			}
		case stepping && status.StopSignal() == unix.SIGTRAP:
			var regs unix.PtraceRegs
			if err := unix.PtraceGetRegs(pid, &regs); err != nil {
				return nil, err
			}
			paths[len(paths)-1] = append(paths[len(paths)-1], uintptr(regs.PC()))
		}
		switch signal := status.StopSignal(); {
		case stepping: // the only other signal is for preemption, which can wait
			err = unix.PtraceSingleStep(pid)
		case signal == unix.SIGUSR1 || signal == unix.SIGTRAP:
			err = unix.PtraceCont(pid, 0)
		default:
			err = unix.PtraceCont(pid, int(signal))
		}
	}
	return nil, err
}
