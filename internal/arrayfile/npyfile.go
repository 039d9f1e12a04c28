package arrayfile

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/arrayfile/disk"
	"github.com/lockstep/lockstep/internal/arrayfile/npy"
)

// This file has what is particular to .npy files. Such a file knows nothing of Go's arrays: it
// holds items, and an element's dimensions follow the global ones.

// ItemsOf returns the array as one of items, given the type of its elements.
func (a Array) ItemsOf(t npy.Type) Array {
	return Array{slices.Concat(a.Global, t.Dims), slices.Concat(a.Widths, make([]int, len(t.Dims))), a.Grid, t.Size}
}

// ItemLayout returns the layout of the items of a .npy file, in Fortran's order or in rows. Its
// chunks hold whole items, so that each can be converted by itself.
func (a Array) ItemLayout(fortran bool) *Layout {
	l := a.layout(fortran)
	if a.Size > 0 {
		l.chunkBytes = max(1, chunkBytes/a.Size) * a.Size
	}
	return l
}

// An Output is a .npy file that is being saved. Its errors name its path. One goroutine calls Create,
// any call WriteAt, and the first then calls Commit. It calls Discard in any case.
type Output struct {
	path  string
	draft disk.Draft
	items io.WriterAt
}

// Create starts a file with this header, for items of this type.
func (o *Output) Create(path string, header []byte, item npy.Type) error {
	o.path = path
	err := o.draft.Create(path)
	if err == nil {
		o.items = npy.Writer(item, o.draft.File, len(header))
		_, err = o.draft.File.Write(header)
	}
	return atPath(path, err)
}

// WriteAt writes whole items, at an offset from the first.
func (o *Output) WriteAt(items []byte, offset int64) (int, error) {
	n, err := o.items.WriteAt(items, offset)
	return n, atPath(o.path, err)
}

// Commit syncs the file, which may take long. It then puts it in the path's place, unless ctx has ended.
func (o *Output) Commit(ctx context.Context) error {
	if err := o.draft.Sync(); err != nil {
		return atPath(o.path, err)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return atPath(o.path, o.draft.Commit())
}

// Discard is [disk.Draft.Discard].
func (o *Output) Discard() { o.draft.Discard() }

// An Input is a .npy file that is being loaded. Its errors name its path. One goroutine calls Open
// and then Match, and any call ReadAt. The first calls Close in any case.
type Input struct {
	path  string
	file  npy.File
	items io.ReaderAt
}

// Open reads the file's header.
func (in *Input) Open(path string) (err error) {
	in.path = path
	in.file, err = npy.Open(path)
	return atPath(path, err)
}

// Match prepares to read an array of this type and global shape, or says how the file differs from one.
func (in *Input) Match(t npy.Type, global []int) error {
	f := in.file
	if shape, ok := f.ShapeIn(t); !ok || !slices.Equal(shape, global) {
		return fmt.Errorf("%q holds %v in the shape %v, and the call asks for %v in the shape %v",
			in.path, f.Type, f.Shape, t.Item(), slices.Concat(global, t.Dims))
	}
	in.items = npy.NewConversion(t.Item(), f.Type).Reader(f, f.Start)
	return nil
}

// Fortran reports whether a file is open, and is in Fortran's order.
func (in *Input) Fortran() bool { return in.file.Fortran }

// ReadAt reads whole items as Go lays them out, at an offset from the first.
func (in *Input) ReadAt(items []byte, offset int64) (int, error) {
	n, err := in.items.ReadAt(items, offset)
	return n, atPath(in.path, err)
}

// Close closes the file, if one is open. Nothing was written, so nothing can be lost.
func (in *Input) Close() { _ = in.file.Close() }

func atPath(path string, err error) error {
	if err != nil {
		return fmt.Errorf("%q: %w", path, err)
	}
	return nil
}
