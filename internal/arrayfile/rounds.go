package arrayfile

import (
	"io"
	"slices"
)

// This file moves the chunks when ranks cannot reach each other's blocks. It goes in rounds.
// In each, every worker takes one of its chunks, and exchanges a parcel with each rank that
// has a part of it. A parcel is that rank's rows of the chunk, in the file's order.

// A Post carries one round's parcels. It sends and fills them, each by its peer, and is collective.
type Post func(receives, sends map[int][]byte)

// A round has a chunk for each of some workers.
type round map[int]Chunk

func (l *Layout) rounds() (rounds []round) {
	for _, worker := range l.workers() {
		for i, chunk := range slices.Collect(l.Chunks(worker)) {
			if i == len(rounds) {
				rounds = append(rounds, round{})
			}
			rounds[i][worker] = chunk
		}
	}
	return rounds
}

// parcels returns room for those of a round: the rank's as an owner of cells, and as a worker.
func (l *Layout) parcels(r round, rank int, m Memory) (owned, worked map[int][]byte, chunk []byte) {
	lengths, total := [2]map[int]int{{}, {}}, r[rank].hi-r[rank].lo
	for worker, c := range r {
		for p := range l.pieces(c) {
			if p.rank == rank {
				lengths[0][worker] += p.rows * p.length
				total += p.rows * p.length
			}
			if worker == rank {
				lengths[1][p.rank] += p.rows * p.length
				total += p.rows * p.length
			}
		}
	}
	room := m.Scratch(total)
	cut := func(lengths map[int]int) map[int][]byte {
		parcels := map[int][]byte{}
		for peer, n := range lengths {
			parcels[peer], room = room[:n], room[n:]
		}
		return parcels
	}
	owned = cut(lengths[0])
	worked = cut(lengths[1])
	return owned, worked, room
}

// ownRows calls f on each of the rank's pieces in a round, with its place in a parcel.
func (l *Layout) ownRows(r round, rank int, parcels map[int][]byte, f func(p piece, packed []byte)) {
	for worker, c := range r {
		rest := parcels[worker]
		for p := range l.pieces(c) {
			if p.rank == rank {
				f(p, rest)
				rest = rest[p.rows*p.length:]
			}
		}
	}
}

// chunkRows calls f on each piece of a chunk, with its place in its owner's parcel.
func (l *Layout) chunkRows(c Chunk, parcels map[int][]byte, f func(p piece, packed []byte)) {
	used := map[int]int{}
	for p := range l.pieces(c) {
		f(p, parcels[p.rank][used[p.rank]:])
		used[p.rank] += p.rows * p.length
	}
}

// WriteByPost is one rank's part in writing the whole file. It asks only for that rank's block.
func (l *Layout) WriteByPost(w io.WriterAt, rank int, m Memory, post Post) error {
	for _, r := range l.rounds() {
		owned, worked, data := l.parcels(r, rank, m)
		l.ownRows(r, rank, owned, func(p piece, packed []byte) { p.copyRows(packed, m.Block(rank)[p.inBlock:], p.length, p.stride) })
		post(worked, owned)
		if c, works := r[rank]; works {
			l.chunkRows(c, worked, func(p piece, packed []byte) { p.copyRows(data[p.inFile-c.lo:], packed, l.row, p.length) })
			if err := l.writeAt(w, data, c.lo); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadByPost is the reverse.
func (l *Layout) ReadByPost(from io.ReaderAt, rank int, m Memory, post Post) error {
	for _, r := range l.rounds() {
		owned, worked, data := l.parcels(r, rank, m)
		if c, works := r[rank]; works {
			if err := l.readAt(from, data, c.lo); err != nil {
				return err
			}
			l.chunkRows(c, worked, func(p piece, packed []byte) { p.copyRows(packed, data[p.inFile-c.lo:], p.length, l.row) })
		}
		post(owned, worked)
		l.ownRows(r, rank, owned, func(p piece, packed []byte) { p.copyRows(m.Block(rank)[p.inBlock:], packed, p.stride, p.length) })
	}
	return nil
}
