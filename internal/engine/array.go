package engine

import (
	"io"

	"github.com/lockstep/lockstep/internal/arrayfile"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
)

// This file moves an array between rank 0's file and the ranks' blocks. Some of the ranks each
// take a run of the file's chunks, and reach into their peers' blocks, which are lent meanwhile.

// WriteArray writes every rank's block to rank 0's w. After an error the caller must fail the run.
func (m *Member) WriteArray(layout *arrayfile.Layout, w io.WriterAt, block []byte) error {
	w = shareFile(m, w)
	memory := m.lendBlock(nil, block, (*meet.Slot).Src)
	return m.eachChunk(layout, func(c arrayfile.Chunk) error { return layout.Write(w, c, memory) })
}

// ReadArray fills every rank's block from rank 0's r. After an error the caller must fail the run.
func (m *Member) ReadArray(layout *arrayfile.Layout, r io.ReaderAt, block []byte) error {
	r = shareFile(m, r)
	memory := m.lendBlock(block, nil, (*meet.Slot).Dst)
	return m.eachChunk(layout, func(c arrayfile.Chunk) error { return layout.Read(r, c, memory) })
}

// shareFile returns rank 0's file to every rank.
func shareFile[F any](m *Member, file F) F {
	m.runner.Src = elem.Bytes([]F{file})
	m.lend(nil)
	file = elem.Typed[F](m.First(0).Src())[0]
	m.reclaim()
	return file
}

func (m *Member) lendBlock(dst, src []byte, blockIn func(*meet.Slot) []byte) arrayfile.Memory {
	m.runner.Dst, m.runner.Src = dst, src
	m.lend(nil)
	return arrayfile.Memory{Block: func(rank int) []byte { return blockIn(m.First(rank)) }, Scratch: m.Scratch}
}

// Scratch returns n bytes that hold no pointers, until it is called again or the call ends.
func (m *Member) Scratch(n int) []byte { return m.self.tiles.Get(plainBytes, n) }

// eachChunk transfers the rank's chunks, and then takes its block back.
func (m *Member) eachChunk(layout *arrayfile.Layout, transfer func(arrayfile.Chunk) error) error {
	for chunk := range layout.Chunks(m.rank) {
		m.Guard.Check() // a peer that has failed is waiting for this rank
		if err := transfer(chunk); err != nil {
			return err
		}
	}
	m.reclaim()
	m.Release()
	return nil
}
