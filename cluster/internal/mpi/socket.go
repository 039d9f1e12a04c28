//go:build (linux || darwin) && (amd64 || arm64) && !android && !ios

package mpi

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The MPICH family talks to its launcher through a socket. The launcher opens it, and gives its
// number as PMI_FD. Or else it gives an address as PMI_PORT, to which the library connects.

// givenSocket returns PMI_FD and its inode, if that is a socket.
func givenSocket() (fd int, inode uint64, found bool) {
	fd, err := strconv.Atoi(os.Getenv("PMI_FD"))
	var stat unix.Stat_t
	found = err == nil && unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFSOCK
	return fd, stat.Ino, found
}

// inheritedSocket returns a name for PMI_FD that no other socket has, or "" if this process was
// not started with that socket open.
func inheritedSocket() string {
	fd, inode, found := givenSocket()
	if !found {
		return ""
	}
	// One that closes on exec has not come through an exec, and merely has the same number.
	if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); flags&unix.FD_CLOEXEC != 0 {
		return ""
	}
	return fmt.Sprint("socket", inode)
}

// launcherSocket returns the socket by which a started library talks to its launcher.
func launcherSocket(by launcher) (fd int, found bool) {
	if by.socket {
		fd, _, found = givenSocket()
		return fd, found
	}
	if by.name != hydra {
		return 0, false
	}
	_, port, _ := strings.Cut(os.Getenv("PMI_PORT"), ":")
	const mostFiles = 1024 // The library connects before it opens its other sockets.
	for fd := range mostFiles {
		peer, _ := unix.Getpeername(fd)
		if peer, is := peer.(*unix.SockaddrInet4); is && strconv.Itoa(peer.Port) == port {
			return fd, true
		}
	}
	return 0, false
}
