//go:build unix && !openbsd

package shm

import "golang.org/x/sys/unix"

const addressLimit = unix.RLIMIT_AS
