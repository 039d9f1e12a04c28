//go:build !unix && !windows

package shm

import (
	"errors"
	"fmt"
	"os"
)

// heapLimit is WebAssembly's 4 GiB of addresses, less room for the program. To
// ask the heap for more would end the process.
const heapLimit = 4<<30 - 256<<20

func mapAnonymous(size int) (mapping, error) {
	if int64(size) > heapLimit {
		return mapping{}, fmt.Errorf("%w: more than this system can address", ErrSize)
	}
	return onHeap(size), nil
}

// openFile refuses before a file is made or changed, since none can be mapped.
func openFile(path string, _ int, _ os.FileMode) (*os.File, error) {
	return nil, &os.PathError{Op: "mmap", Path: path, Err: errors.ErrUnsupported}
}

func mapFile(*os.File, int, int) (mapping, error) { return mapping{}, errors.ErrUnsupported }
