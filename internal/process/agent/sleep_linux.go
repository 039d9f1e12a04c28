package agent

import (
	"time"

	"golang.org/x/sys/unix"
)

// sleep is for less than a millisecond, which Go's own would round up to one.
func sleep(d time.Duration) {
	_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) // a signal only makes it shorter
}
