package arrayfile

import (
	"io"
	"maps"
)

// This file moves the chunks when ranks cannot reach each other's blocks. Only rank 0 then
// touches the file, since other machines may not see it, and on NFS two that write one page
// undo each other's work. There is a round for each chunk, in which rank 0 exchanges a parcel
// with each rank that has a part of it. A parcel is that rank's rows of the chunk, in the
// file's order. So rank 0 needs room for three chunks, and any other rank for one.

// An Exchange carries one round's parcels. It sends and fills them, each by its peer, and is collective.
type Exchange func(receives, sends map[int][]byte)

// A round is one rank's room for moving one chunk.
type round struct {
	own    map[int][]byte // the rank's parcel, if it has one, under its peer: rank 0
	byRank map[int][]byte // on rank 0, every parcel
	data   []byte         // on rank 0, the chunk
}

func (l *Layout) newRound(c Chunk, rank int, scratch func(n int) []byte) round {
	lengths := map[int]int{}
	for p := range l.pieces(c) {
		if rank == 0 || p.rank == rank {
			lengths[p.rank] += p.rows * p.length
		}
	}
	total := lengths[rank]
	if rank == 0 {
		total += 2 * (c.hi - c.lo)
	}
	room := scratch(total)
	var r round
	if n := lengths[rank]; n > 0 {
		r.own, room = map[int][]byte{0: room[:n]}, room[n:]
	}
	if rank == 0 {
		r.byRank = map[int][]byte{}
		for owner, n := range lengths {
			r.byRank[owner], room = room[:n], room[n:]
		}
		r.data = room
	}
	return r
}

// packedPieces calls f on each piece of a chunk whose owner has one of these parcels, with its place in that parcel.
func (l *Layout) packedPieces(c Chunk, parcels map[int][]byte, f func(p piece, packed []byte)) {
	rest := maps.Clone(parcels)
	for p := range l.pieces(c) {
		if packed := rest[p.rank]; packed != nil {
			f(p, packed)
			rest[p.rank] = packed[p.rows*p.length:]
		}
	}
}

// WriteInRounds is one rank's part in writing the whole file. Only rank 0 uses w.
func (l *Layout) WriteInRounds(w io.WriterAt, rank int, block []byte, scratch func(n int) []byte, exchange Exchange) error {
	for i := range l.chunkCount() {
		c := l.chunk(i)
		r := l.newRound(c, rank, scratch)
		l.packedPieces(c, map[int][]byte{rank: r.own[0]}, func(p piece, packed []byte) { p.copyRows(packed, block[p.inBlock:], p.length, p.stride) })
		exchange(r.byRank, r.own)
		if rank == 0 {
			l.packedPieces(c, r.byRank, func(p piece, packed []byte) { p.copyRows(r.data[p.inFile-c.lo:], packed, l.row, p.length) })
			if err := l.writeAt(w, r.data, c.lo); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadInRounds is one rank's part in reading the whole file. Only rank 0 uses from.
func (l *Layout) ReadInRounds(from io.ReaderAt, rank int, block []byte, scratch func(n int) []byte, exchange Exchange) error {
	for i := range l.chunkCount() {
		c := l.chunk(i)
		r := l.newRound(c, rank, scratch)
		if rank == 0 {
			if err := l.readAt(from, r.data, c.lo); err != nil {
				return err
			}
			l.packedPieces(c, r.byRank, func(p piece, packed []byte) { p.copyRows(packed, r.data[p.inFile-c.lo:], p.length, l.row) })
		}
		exchange(r.own, r.byRank)
		l.packedPieces(c, map[int][]byte{rank: r.own[0]}, func(p piece, packed []byte) { p.copyRows(block[p.inBlock:], packed, p.stride, p.length) })
	}
	return nil
}
