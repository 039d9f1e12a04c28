package shm

import "os"

// writeZeros reserves a file's space where the file system has no quicker way.
func writeZeros(f *os.File, size int) error {
	zeros := make([]byte, min(size, 1<<20))
	for ; size > 0; size -= len(zeros) {
		if _, err := f.Write(zeros[:min(size, len(zeros))]); err != nil {
			return err
		}
	}
	return nil
}
