package ranks

import (
	"io"
	"reflect"

	"github.com/lockstep/lockstep/internal/arrayfile"
	"github.com/lockstep/lockstep/internal/arrayfile/npy"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/shm"
)

// This file has the checks that rank 0 makes for all the ranks of WriteArray or ReadArray.
// The others wait for it in their next rendezvous, so a refusal comes before any transfer.

// needWritable refuses a file in which old bytes would follow the array.
func needWritable(w io.WriterAt, layout *arrayfile.Layout) { // steps: check
	needFile("w", w)
	if length := arrayfile.WriterLength(w); length > int64(layout.Bytes()) {
		comm.Reject("the file has %d bytes, and the array only %d, so the rest would stay; "+
			"truncate the file first, or pass io.NewOffsetWriter(w, 0) to keep the rest", length, layout.Bytes())
	}
}

// needReadable refuses a file that cannot be this array of T.
func needReadable[T any](r io.ReaderAt, layout *arrayfile.Layout) { // steps: check
	needFile("r", r)
	if header := npy.MisreadHeader[T](r); header > 0 {
		comm.Reject("%w: the file is NumPy's .npy, whose header of %d bytes would be read as elements; "+
			"pass io.NewSectionReader(r, %[2]d, %d) to skip it", shm.ErrType, header, layout.Bytes())
	}
	if length := arrayfile.ReaderLength(r); length > int64(layout.Bytes()) {
		comm.Reject("the file has %d bytes, and the array only %d with this type and shape; "+
			"if those are right, pass io.NewSectionReader(r, 0, %[2]d) to read a part of the file", length, layout.Bytes())
	}
	comm.Need(layout.Probe(r))
}

// needFile also refuses a nil pointer, which is what a failed os.Open returns.
func needFile[F any](name string, file F) { // steps: check
	if v := reflect.ValueOf(file); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		comm.Reject("%s is nil", name)
	}
}
