package shm

import "golang.org/x/sys/unix"

// OpenBSD has no RLIMIT_AS, and bounds anonymous mappings by RLIMIT_DATA.
const addressLimit = unix.RLIMIT_DATA
