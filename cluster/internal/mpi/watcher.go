//go:build (linux || darwin) && (amd64 || arm64) && !android && !ios

package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"golang.org/x/sys/unix"
)

// When a process exits before it has ended the MPI, MPICH's launcher kills the others, and gives
// the job that process's status. So if main just returns, work is lost and the status is 0.
// Go runs no code at exit, so the launcher must be told by another process: the watcher.

// watcher is the watcher's shell script. File 3 is the launcher's socket. File 4 is a pipe from this
// process, on which a line tells it to exit. If the pipe closes first, it waits for the end of process
// $1, which the launcher started, and aborts the job with that process's status. It aborts with 1 if
// the status is 0, or if the launcher has already collected it.
// It is in the background, so that it is not our child, and no wait of the program's finds it.
const watcher = `{
	read -r line <&4 && exit
	trap '' PIPE
	started=$1 process=$2 status=0
	while read -r stat <"/proc/$started/stat"; do
		set -- ${stat##*) }
		[ "$1" = Z ] && status=${50:-0} && break
		sleep 0.1
	done 2>/dev/null
	code=$((status >> 8)) signal=$((status & 127))
	if [ $signal != 0 ]; then
		code=$signal
		echo "lockstep: process $process was killed by signal $signal" >&2
	elif [ $code = 0 ]; then
		code=1
		echo "lockstep: process $process has ended while it was joined, so the others are killed; to end normally, every process must Close its team, and its Job if it has one" >&2
	fi
	sleep 0.1 # The launcher drops the output that it has not yet passed on.
	echo "cmd=abort exitcode=$code" >&3
} &`

// startWatcher makes the job fail if this process exits before [stopWatcher]. Where no shell can
// be started, the job goes on without a watcher.
func startWatcher(l launch) {
	fd, found := launcherSocket(l.by)
	if !found {
		return
	}
	unix.CloseOnExec(fd) // A child that held it open would hide our exit.
	if l.by.name != hydra {
		return
	}
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return
	}
	socket := os.NewFile(uintptr(duplicate), "PMI_FD")
	defer socket.Close()
	theirs, ours, err := os.Pipe()
	if err != nil {
		return
	}
	defer theirs.Close()

	_, started := findLauncher()
	cmd := exec.Command("/bin/sh", "-c", watcher, "lockstep-watcher", strconv.Itoa(started), strconv.Itoa(l.rank))
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	// If our output closed as we exit, that would wake the launcher to collect the status first.
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.ExtraFiles = []*os.File{socket, theirs}
	_ = cmd.Run()
	watcherPipe = ours
}

// stopWatcher has the watcher exit, if there is one.
func stopWatcher() {
	fmt.Fprintln(watcherPipe) // a nil file only returns an error
	watcherPipe.Close()
}

// watcherPipe is a global so that the garbage collector does not close it if the World is dropped.
var watcherPipe *os.File
