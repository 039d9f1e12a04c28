package shm

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"

	"github.com/lockstep/lockstep/internal/elem"
)

var openFile = os.OpenFile

func mapAnonymous(size int) (mapping, error) {
	return mapView(windows.InvalidHandle, size, os.O_RDWR) // backed by the paging file
}

func mapFile(f *os.File, size, flag int) (mapping, error) {
	view, err := mapView(windows.Handle(f.Fd()), size, flag)
	if err != nil || flag == os.O_RDONLY {
		return view, err
	}
	kept, err := reopen(f)
	if err != nil {
		return mapping{}, errors.Join(err, view.close())
	}
	flush := func() error {
		// Flushing a view only starts the writes. Syncing the file waits for them,
		// and also writes its length and its name.
		if size > 0 {
			if err := windows.FlushViewOfFile(elem.RefOf(view.pages).Addr, uintptr(size)); err != nil {
				return os.NewSyscallError("FlushViewOfFile", err)
			}
		}
		return kept.Sync()
	}
	release := func() error { return errors.Join(view.close(), kept.Close()) }
	return mapping{pages: view.pages, flush: flush, release: release}, nil
}

// reopen returns a handle to f's file that, unlike f, lets others rename it.
func reopen(f *os.File) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(f.Name())
	if err != nil {
		return nil, err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, os.NewSyscallError("CreateFile", err)
	}
	return os.NewFile(uintptr(handle), f.Name()), nil
}

func mapView(file windows.Handle, size, flag int) (mapping, error) {
	if size == 0 { // no system maps zero bytes
		return mapping{}, nil
	}
	var protection, rights uint32 = windows.PAGE_READWRITE, windows.FILE_MAP_WRITE
	if flag == os.O_RDONLY {
		protection, rights = windows.PAGE_READONLY, windows.FILE_MAP_READ
	}
	section, err := windows.CreateFileMapping(file, nil, protection, uint32(uint64(size)>>32), uint32(size), nil)
	if err != nil {
		return mapping{}, os.NewSyscallError("CreateFileMapping", err)
	}
	defer windows.CloseHandle(section) // the view keeps its own reference
	addr, err := windows.MapViewOfFile(section, rights, 0, 0, uintptr(size))
	if err != nil {
		return mapping{}, os.NewSyscallError("MapViewOfFile", err)
	}
	pages := elem.Ref{Addr: addr, Len: uintptr(size)}.Bytes()
	return mapping{pages: pages, release: func() error { return windows.UnmapViewOfFile(addr) }}, nil
}
