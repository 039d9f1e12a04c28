package wait

import (
	"sync/atomic"
	"time"
	"unsafe" // a futex is named by its address

	"golang.org/x/sys/unix"
)

const canNap = true

// FUTEX_WAIT and FUTEX_WAKE, with FUTEX_PRIVATE_FLAG.
const futexWait, futexWake = 128, 129

// napWhile blocks the thread while word holds value, for at most d. A signal may end it sooner.
func napWhile(word *atomic.Uint32, value uint32, d time.Duration) {
	timeout := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func endNap(word *atomic.Uint32) { // steps: wake-up
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1)
}
