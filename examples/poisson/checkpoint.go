package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/lockstep/lockstep/ranks"
)

// A checkpoint is a header and then the six vectors, each as a whole cube with no ghosts.
// Nothing in it depends on the number of ranks. All is in the machine's byte order.
type header struct {
	Magic     uint64
	N         int64
	ExactSums bool
	_         [7]byte
	Scalars   scalars
}

// magic spells "poisson1" on a little-endian machine.
const magic = 0x316e6f7373696f70

// vectorOffset returns where vector i starts, for n points a side.
func vectorOffset(n, i int) int64 {
	side := int64(n)
	return int64(binary.Size(header{})) + int64(i)*side*side*side*8
}

// save replaces the file at path with the solver's state. Rank 0 writes another file, syncs
// it and renames it, so that a crash leaves either the old checkpoint or the new.
func (s *solver) save(path string) (err error) {
	var file *os.File // WriteArray uses only rank 0's
	if s.grid.Rank() == 0 {
		if file, err = draft(path); err != nil {
			return err
		}
		defer discard(file)
	}
	for i, v := range s.vectors() {
		ranks.WriteArray(s.grid, io.NewOffsetWriter(file, vectorOffset(s.global[0], i)), *v, s.global, 1)
	}
	if s.grid.Rank() != 0 {
		return nil
	}
	h := header{Magic: magic, N: int64(s.global[0]), ExactSums: s.exactSums, Scalars: s.scalars}
	if err := binary.Write(io.NewOffsetWriter(file, 0), binary.NativeEndian, h); err != nil {
		return err
	}
	return publish(file, path)
}

// draft opens a new file beside path.
func draft(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %q: it is not a file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return nil, fmt.Errorf("cannot write %q: %w", path, errors.Unwrap(err))
	}
	return file, nil
}

// discard removes a draft, unless it has been published.
func discard(file *os.File) {
	file.Close()
	os.Remove(file.Name())
}

// publish gives a draft its name, once its contents are on the disk.
func publish(file *os.File, path string) error {
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	if runtime.GOOS == "windows" { // it cannot sync a folder
		return nil
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// A checkpoint is an open file whose header has been checked.
type checkpoint struct {
	*os.File
	header
}

// openCheckpoint refuses a file that is not a whole checkpoint of a run with these flags.
func openCheckpoint(path string, n int, exactSums bool) (*checkpoint, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot restart: %w", err)
	}
	c := &checkpoint{File: file}
	if err := c.readHeader(n, exactSums); err != nil {
		file.Close()
		return nil, fmt.Errorf("cannot restart from %q: %w", path, err)
	}
	return c, nil
}

func (c *checkpoint) readHeader(n int, exactSums bool) error {
	info, err := c.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a file")
	}
	if info.Size() < vectorOffset(n, 0) {
		return fmt.Errorf("it is cut short, or no checkpoint: %d bytes do not hold a header", info.Size())
	}
	if err := binary.Read(c.File, binary.NativeEndian, &c.header); err != nil {
		return err
	}
	switch want := vectorOffset(n, len(new(state).vectors())); {
	case c.Magic != magic:
		return errors.New("it is not a checkpoint of this program, in this machine's byte order")
	case c.N != int64(n):
		return fmt.Errorf("it was written with -n %d, and not -n %d", c.N, n)
	case c.ExactSums != exactSums:
		return fmt.Errorf("it was written with -exact=%t, and not -exact=%t", c.ExactSums, exactSums)
	case info.Size() < want:
		return fmt.Errorf("it is cut short, at %d of %d bytes", info.Size(), want)
	case info.Size() > want:
		return fmt.Errorf("it has %d bytes, and should have %d", info.Size(), want)
	case !c.Scalars.possible():
		return fmt.Errorf("its header is damaged: %+v", c.Scalars)
	}
	return nil
}

// possible reports whether some iterations could have left these scalars.
func (s scalars) possible() bool {
	return s.Iterations > 0 && s.FirstGamma > 0 && s.Gamma > 0 && s.Alpha > 0
}

// load returns the tile's share of the checkpoint's state. Only rank 0's c is used.
func (t *tile) load(c *checkpoint) state {
	s, n := t.zeroState(), t.global[0]
	if t.grid.Rank() == 0 {
		s.scalars = c.Scalars
	}
	s.scalars = ranks.BcastValue(t.grid, s.scalars, 0)
	for i, v := range s.vectors() {
		start, end := vectorOffset(n, i), vectorOffset(n, i+1)
		ranks.ReadArray(t.grid, *v, io.NewSectionReader(c, start, end-start), t.global, 1)
	}
	return s
}
