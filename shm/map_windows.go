package shm

import (
	"os"

	"golang.org/x/sys/windows"

	"github.com/lockstep/lockstep/internal/elem"
)

func mapAnonymous(size int) ([]byte, func() error, error) {
	return mapView(windows.InvalidHandle, size) // backed by the paging file
}

func mapFile(f *os.File, size int) ([]byte, func() error, error) {
	return mapView(windows.Handle(f.Fd()), size)
}

func mapView(file windows.Handle, size int) ([]byte, func() error, error) {
	mapping, err := windows.CreateFileMapping(file, nil, windows.PAGE_READWRITE, uint32(uint64(size)>>32), uint32(size), nil)
	if err != nil {
		return nil, nil, os.NewSyscallError("CreateFileMapping", err)
	}
	defer windows.CloseHandle(mapping) // the view has its own hold
	addr, err := windows.MapViewOfFile(mapping, windows.FILE_MAP_WRITE, 0, 0, uintptr(size))
	if err != nil {
		return nil, nil, os.NewSyscallError("MapViewOfFile", err)
	}
	return elem.Ref{Addr: addr, Len: uintptr(size)}.Bytes(), func() error { return windows.UnmapViewOfFile(addr) }, nil
}
