package arrayfile

import (
	"io"
	"io/fs"
)

// This file asks a reader or a writer how long its file is. Either may be unable to say.

// WriterLength returns the length of w's regular file, or 0 if that is not known. A writer's
// Size is not asked, since it may be the room that there is and not what has been written.
func WriterLength(w io.WriterAt) int64 { return statLength(w) }

// ReaderLength returns the length of r's regular file or of its bytes in memory, or 0 if that
// is not known.
func ReaderLength(r io.ReaderAt) int64 {
	length := statLength(r)
	switch r := r.(type) {
	case section:
		return 0 // it is often left open at its far end, which says nothing of the array
	case interface{ Size() int64 }:
		length = r.Size()
	}
	if length <= 0 {
		return 0
	}
	// A type that embeds a file and reads at an offset of its own has the whole file's Stat.
	if n, _ := r.ReadAt(make([]byte, 1), length-1); n != 1 {
		return 0
	}
	return length
}

// A section is an [io.SectionReader], or a type that embeds one.
type section interface {
	Outer() (r io.ReaderAt, offset, length int64)
}

// statLength leaves a closed or broken file to the transfer, which reports it.
func statLength[F any](file F) int64 {
	if file, ok := any(file).(interface{ Stat() (fs.FileInfo, error) }); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}
