package arrayfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sort"
)

// Memory is what a rank moves its chunks from or to.
type Memory struct {
	// Block returns any rank's block.
	Block func(rank int) []byte
	// Scratch returns n bytes, which last until it is called again.
	Scratch func(n int) []byte
}

// Write gathers a chunk from the blocks, and writes it.
func (l *Layout) Write(w io.WriterAt, c Chunk, m Memory) error {
	data := l.inOneBlock(c, m)
	if data == nil {
		data = m.Scratch(c.hi - c.lo)
		for p := range l.pieces(c) {
			p.copyRows(data[p.inFile-c.lo:], m.Block(p.rank)[p.inBlock:], l.row, p.stride)
		}
	}
	return l.writeAt(w, data, c.lo)
}

func (l *Layout) writeAt(w io.WriterAt, data []byte, offset int) error {
	n, err := w.WriteAt(data, int64(offset))
	if err != nil || n < len(data) {
		return fmt.Errorf("cannot write at offset %d of %d bytes: %w", offset+n, l.bytes, cmp.Or(err, io.ErrShortWrite))
	}
	return nil
}

// Read reads a chunk, and scatters it to the blocks.
func (l *Layout) Read(r io.ReaderAt, c Chunk, m Memory) error {
	if data := l.inOneBlock(c, m); data != nil {
		return l.readAt(r, data, c.lo)
	}
	data := m.Scratch(c.hi - c.lo)
	if err := l.readAt(r, data, c.lo); err != nil {
		return err
	}
	for p := range l.pieces(c) {
		p.copyRows(m.Block(p.rank)[p.inBlock:], data[p.inFile-c.lo:], p.stride, l.row)
	}
	return nil
}

// Probe returns an error unless the file has the array's last byte.
func (l *Layout) Probe(r io.ReaderAt) error {
	if l.bytes == 0 {
		return nil
	}
	return l.readAt(r, make([]byte, 1), l.bytes-1)
}

// inOneBlock returns the chunk's bytes if they are contiguous in a block, or else nil.
func (l *Layout) inOneBlock(c Chunk, m Memory) []byte {
	var first piece
	for first = range l.pieces(c) {
		break
	}
	if first.length < c.hi-c.lo {
		return nil
	}
	return m.Block(first.rank)[first.inBlock:][:first.length:first.length]
}

func (p piece) copyRows(dst, src []byte, dstStride, srcStride int) {
	for i := range p.rows {
		copy(dst[i*dstStride:][:p.length], src[i*srcStride:])
	}
}

// readAt fills data. A reader may return io.EOF with the last of its bytes.
func (l *Layout) readAt(r io.ReaderAt, data []byte, offset int) error {
	n, err := r.ReadAt(data, int64(offset))
	ended := errors.Is(err, io.EOF)
	switch {
	case n == len(data) && (err == nil || ended):
		return nil
	case ended:
		return shortFile{has: fileLength(r, offset+n), needs: l.bytes, cause: err}
	}
	return fmt.Errorf("cannot read at offset %d of %d bytes: %w", offset+n, l.bytes, cmp.Or(err, io.ErrUnexpectedEOF))
}

// fileLength finds by bisection the length of a file that has at most so many bytes.
func fileLength(r io.ReaderAt, most int) int {
	one := make([]byte, 1)
	return sort.Search(most, func(offset int) bool {
		n, _ := r.ReadAt(one, int64(offset))
		return n != 1
	})
}

// A shortFile is both the reader's io.EOF and io.ErrUnexpectedEOF.
type shortFile struct {
	has, needs int
	cause      error
}

func (s shortFile) Error() string {
	return fmt.Sprintf("the file ends at offset %d, and the array needs %d bytes with this type and shape: %v", s.has, s.needs, io.ErrUnexpectedEOF)
}

func (s shortFile) Unwrap() []error { return []error{io.ErrUnexpectedEOF, s.cause} }
