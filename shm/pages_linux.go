package shm

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

func adviseHuge(pages []byte) {
	if len(pages) >= hugePage {
		_ = unix.Madvise(pages, unix.MADV_HUGEPAGE) // only advice: small pages work too
	}
}

func reserve(f *os.File, size int) error {
	for {
		switch err := unix.Fallocate(int(f.Fd()), 0, 0, int64(size)); {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, errors.ErrUnsupported):
			return writeZeros(f, size)
		default:
			return os.NewSyscallError("fallocate", err)
		}
	}
}
