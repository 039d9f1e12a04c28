package npy

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// This file moves items between a file's layout and Go's. Where the two are the same, it copies nothing.

// A run is some adjacent scalars of an item, which are all treated alike. Its offsets and lengths are in bytes.
type run struct {
	inMemory, inFile, length int
	swap                     int // the bytes to reverse at a time, or 0
	bools                    bool
}

// A Conversion takes items between two types that match.
type Conversion struct {
	memorySize, fileSize int
	runs                 []run // they leave out the padding
}

// NewConversion returns the conversion between an item in memory and one in a file.
func NewConversion(memory, file Type) *Conversion {
	c := &Conversion{memorySize: memory.Size, fileSize: file.Size}
	c.add(memory, file, 0, 0)
	return c
}

func (c *Conversion) add(memory, file Type, inMemory, inFile int) {
	if memory.Code == "" {
		for at := 0; at < memory.bytes(); at += memory.Size {
			for i, f := range memory.Fields {
				c.add(f.Type, file.Fields[i].Type, inMemory+at+f.Offset, inFile+file.Fields[i].Offset)
			}
			inFile += file.Size
		}
		return
	}
	next := run{inMemory: inMemory, inFile: inFile, length: memory.bytes(), bools: file.Code == "b1"}
	if file.Swapped && file.Size > 1 {
		if next.swap = file.Size; strings.HasPrefix(file.Code, "c") {
			next.swap /= 2 // the real part still comes first
		}
	}
	if n := len(c.runs); n > 0 && c.runs[n-1].leadsInto(next) {
		c.runs[n-1].length += next.length
	} else if next.length > 0 {
		c.runs = append(c.runs, next)
	}
}

func (r run) leadsInto(next run) bool {
	return r.inMemory+r.length == next.inMemory && r.inFile+r.length == next.inFile && r.swap == next.swap && r.bools == next.bools
}

// SameOffsets reports whether every scalar lies in the file where it does in memory.
func (c *Conversion) SameOffsets() bool {
	return c.memorySize == c.fileSize && !slices.ContainsFunc(c.runs, func(r run) bool { return r.inMemory != r.inFile })
}

// Swaps reports whether some scalar is in the other byte order.
func (c *Conversion) Swaps() bool {
	return slices.ContainsFunc(c.runs, func(r run) bool { return r.swap > 0 })
}

// eachStretch calls f on the run's bytes in each of some items in memory, or on all of them at once if they adjoin.
func (c *Conversion) eachStretch(r run, items []byte, f func([]byte)) {
	if r.length == c.memorySize {
		f(items)
		return
	}
	for at := r.inMemory; at < len(items); at += c.memorySize {
		f(items[at:][:r.length])
	}
}

// BoolsAreValid reports whether all the bools in some items are 0 or 1, as Go needs them to be.
func (c *Conversion) BoolsAreValid(items []byte) bool {
	var bits byte
	for _, r := range c.runs {
		if r.bools {
			c.eachStretch(r, items, func(bools []byte) {
				for _, b := range bools {
					bits |= b
				}
			})
		}
	}
	return bits <= 1
}

// normalize puts the scalars of some items in the machine's byte order. It makes 1 of any bool that NumPy takes as true.
func (c *Conversion) normalize(items []byte) {
	for _, r := range c.runs {
		switch {
		case r.bools:
			c.eachStretch(r, items, func(bools []byte) {
				for i, b := range bools {
					bools[i] = min(b, 1)
				}
			})
		case r.swap > 0:
			c.eachStretch(r, items, func(scalars []byte) {
				for at := 0; at < len(scalars); at += r.swap {
					slices.Reverse(scalars[at:][:r.swap])
				}
			})
		}
	}
}

// batchBytes is how much of a file is rearranged at a time. It fits an L2.
const batchBytes = 256 << 10

var batches = sync.Pool{New: func() any { return new([batchBytes]byte) }}

// eachBatch cuts the items in memory that start at an offset of their array. It calls f on each
// part, with scratch for that part's bytes in the file, and their offset among the file's elements.
func (c *Conversion) eachBatch(items []byte, offset int, f func(items, batch []byte, offset int) error) error {
	pooled := batches.Get().(*[batchBytes]byte)
	defer batches.Put(pooled)
	scratch := pooled[:]
	if c.fileSize > len(scratch) {
		scratch = make([]byte, c.fileSize)
	}
	offset = offset / c.memorySize * c.fileSize
	for part := range slices.Chunk(items, max(1, len(scratch)/max(c.memorySize, c.fileSize))*c.memorySize) {
		batch := scratch[:len(part)/c.memorySize*c.fileSize]
		if err := f(part, batch, offset); err != nil {
			return err
		}
		offset += len(batch)
	}
	return nil
}

// Reader returns the elements of a file as an array in memory has them. They start at an offset of r.
// Each read must be of whole items. Goroutines may read at once.
func (c *Conversion) Reader(r io.ReaderAt, start int) io.ReaderAt { return reader{c, r, start} }

type reader struct {
	*Conversion
	file  io.ReaderAt
	start int
}

func (r reader) ReadAt(items []byte, offset int64) (n int, err error) {
	switch {
	case r.SameOffsets():
		err = readFull(r.file, items, r.start+int(offset))
	case r.fileSize > batchBytes && r.fileSize/2 > r.memorySize:
		err = r.readRuns(items, int(offset))
	default:
		err = r.eachBatch(items, int(offset), r.readBatch)
	}
	r.normalize(items) // after an error too, so that no bool is left invalid
	if err != nil {
		return 0, err
	}
	return len(items), nil
}

func (r reader) readBatch(items, batch []byte, offset int) error {
	if err := readFull(r.file, batch, r.start+offset); err != nil {
		return err
	}
	for ; len(items) > 0; items, batch = items[r.memorySize:], batch[r.fileSize:] {
		for _, run := range r.runs {
			copy(items[run.inMemory:][:run.length], batch[run.inFile:])
		}
	}
	return nil
}

// readRuns reads items that are mostly padding, of which a file may claim any amount. It needs no scratch.
func (r reader) readRuns(items []byte, offset int) error {
	for at := r.start + offset/r.memorySize*r.fileSize; len(items) > 0; items, at = items[r.memorySize:], at+r.fileSize {
		for _, run := range r.runs {
			if err := readFull(r.file, items[run.inMemory:][:run.length], at+run.inFile); err != nil {
				return err
			}
		}
	}
	return nil
}

// Writer returns a writer of items to w, where they start at an offset. It writes zeros for their padding,
// which in memory may hold anything. Each write must be of whole items. Goroutines may write at once.
func Writer(item Type, w io.WriterAt, start int) io.WriterAt {
	c, elements := NewConversion(item, item), io.NewOffsetWriter(w, int64(start))
	padding := item.Size
	for _, r := range c.runs {
		padding -= r.length
	}
	if padding == 0 {
		return elements
	}
	return paddedWriter{c, elements}
}

type paddedWriter struct {
	*Conversion
	elements io.WriterAt
}

func (w paddedWriter) WriteAt(items []byte, offset int64) (n int, err error) {
	err = w.eachBatch(items, int(offset), func(items, batch []byte, offset int) error {
		clear(batch)
		for at := 0; at < len(items); at += w.memorySize {
			for _, r := range w.runs {
				copy(batch[at+r.inFile:][:r.length], items[at+r.inMemory:])
			}
		}
		written, err := w.elements.WriteAt(batch, int64(offset))
		n += written
		return err
	})
	return n, err
}
