package ranks

import (
	"cmp"
	"io"
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/internal/arrayfile"
	"github.com/lockstep/lockstep/internal/arrayfile/npy"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/shm"
)

// This file has the checks that rank 0 makes for all the ranks of WriteArray or ReadArray.
// The others wait for it in their next rendezvous, so a refusal comes before any transfer.

// needWritable refuses a file in which old bytes would follow the array.
func needWritable(w io.WriterAt, layout *arrayfile.Layout) { // steps: check
	needFile("w", w)
	if length := arrayfile.WriterLength(w); length > int64(layout.Bytes()) {
		reject("the file has %d bytes, and the array only %d, so the rest would stay; "+
			"truncate the file first, or pass io.NewOffsetWriter(w, 0) to keep the rest", length, layout.Bytes())
	}
}

// needReadable refuses a file that cannot be this array of T.
func needReadable[T any](r io.ReaderAt, layout *arrayfile.Layout) { // steps: check
	needFile("r", r)
	if header := npy.MisreadHeader[T](r); header > 0 {
		reject("%w: the file is NumPy's .npy, whose header of %d bytes would be read as elements; "+
			"pass io.NewSectionReader(r, %[2]d, %d) to skip it", shm.ErrType, header, layout.Bytes())
	}
	if length := arrayfile.ReaderLength(r); length > int64(layout.Bytes()) {
		reject("the file has %d bytes, and the array only %d with this type and shape; "+
			"if those are right, pass io.NewSectionReader(r, 0, %[2]d) to read a part of the file", length, layout.Bytes())
	}
	needIO(layout.Probe(r))
}

// needFile also refuses a nil pointer, which is what a failed os.Open returns.
func needFile[F any](name string, file F) { // steps: check
	if v := reflect.ValueOf(file); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		reject("%s is nil", name)
	}
}

// shareFile returns rank 0's file to each rank of a communicator in one process. Meanwhile rank 0
// checks the blocks that the ranks will fill, which may be nil.
func shareFile[F any](c *Comm, file F, filled []byte) F {
	c.engine.LendBuffers(filled, elem.Bytes([]F{file}))
	file = elem.Typed[F](c.engine.LentSrc(0))[0]
	if c.rank == 0 {
		places := make([]blockPlace, len(c.ranks))
		for rank := range places {
			places[rank] = blockPlace{rank: rank, memory: elem.RefOf(c.engine.LentDst(rank))}
		}
		c.needBlocksApart(places)
	}
	c.engine.ReclaimBuffers()
	return file
}

// A blockPlace says where a rank's block lies. A process is named by its first rank.
type blockPlace struct {
	rank, process int
	memory        elem.Ref
}

// needBlocksApartAcross is needBlocksApart for a communicator that spans processes.
func (c *Comm) needBlocksApartAcross(block []byte) { // steps: check
	process := slices.IndexFunc(c.ranks, func(r *rank) bool { return r != nil })
	var places []blockPlace
	if c.rank == 0 {
		places = make([]blockPlace, len(c.ranks))
	}
	crossOwn(c, schedule.Gather, places, []blockPlace{{c.rank, process, elem.RefOf(block)}}, 1, 0)
	c.needBlocksApart(places)
}

// needBlocksApart refuses blocks of which any two overlap. A rendezvous compares only a few pairs.
func (c *Comm) needBlocksApart(places []blockPlace) { // steps: check
	places = slices.DeleteFunc(places, func(p blockPlace) bool { return p.memory.Len == 0 })
	slices.SortStableFunc(places, func(a, b blockPlace) int {
		return cmp.Or(cmp.Compare(a.process, b.process), cmp.Compare(a.memory.Addr, b.memory.Addr))
	})
	for i := 1; i < len(places); i++ {
		if a, b := places[i-1], places[i]; a.process == b.process && a.memory.Overlaps(b.memory) {
			reject("the blocks of ranks %d and %d overlap", c.ids[a.rank], c.ids[b.rank])
		}
	}
}
