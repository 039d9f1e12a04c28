package ranks

import (
	"io"
	"math"
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/arrayfile"
	"github.com/lockstep/lockstep/internal/arrayfile/npy"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/shm"
)

// WriteArray writes an array of this global shape to one row-major file of bare elements,
// which is the format of [shm.Create]. block is the caller's [Comm.Tile], with ghosts on both
// sides in each dimension. width counts them as for [ExchangeHalo], and none at all is 0. Only inner cells are
// written, so the file does not depend on the grid or on width. T may hold no pointers.
//
// The call is collective, and all ranks pass the same global and width. Only rank 0's w is
// used, and only in its process. The others' are ignored, and may be nil. It is written in calls
// of 1 MiB however short the tiles' rows are. In one process up to 64 ranks make those calls at
// once, and each needs that much scratch. w may not communicate, nor wait for another rank.
//
// A regular file that is longer than the array is [ErrArgument], since its old end would pass for
// a part of the array. That holds for an [os.File], and for any w with its Stat method. Truncate
// it first, or pass an [io.OffsetWriter] to write a part of it.
//
// No rank returns before all is written. The file is neither truncated nor synced. An
// error from w fails the run, and [errors.Is] finds it. Wrong arguments fail the run
// before anything is written. It is MPI_File_write_all, with a subarray as the view.
func WriteArray[T any](c *Comm, w io.WriterAt, block []T, global []int, width ...int) {
	r := c.enter(kind.WriteArray, elem.TypeOf[T](), widest(width), nil, comm.NoRoot)
	defer r.Leave()
	layout := c.sharedArray(len(block), global, width).Layout()
	if c.rank() == 0 {
		needWritable(w, layout)
	}
	comm.Need(c.core().Backend().WriteArray(layout, w, elem.Bytes(block)))
	r.Finish()
}

// ReadArray is the reverse of [WriteArray]. It fills the inner cells of every rank's
// block from rank 0's r, which any grid may have written. Ghosts are left alone. Blocks
// that overlap are [ErrArgument].
//
// The file does not say which type and shape it was written with, so its length is the only check.
// One that is longer than the array is ErrArgument, if r tells its length by a Stat or a Size method,
// as an [os.File] and a [bytes.Reader] do. To read a part of a file, pass an [io.SectionReader], which
// may be longer. Unless T is a byte, NumPy's .npy is ErrArgument too, and [shm.ErrType].
//
// A file that is too short fails the run before any block is written, and [errors.Is]
// finds both [io.ErrUnexpectedEOF] and [io.EOF]. Any other error from r fails it too, and
// may leave the blocks partly filled. It is MPI_File_read_all, with a subarray as the view.
func ReadArray[T any](c *Comm, block []T, r io.ReaderAt, global []int, width ...int) {
	self := c.enter(kind.ReadArray, elem.TypeOf[T](), widest(width), nil, comm.NoRoot)
	defer self.Leave()
	layout := c.sharedArray(len(block), global, width).Layout()
	if c.rank() == 0 {
		needReadable[T](r, layout)
	}
	c.core().NeedBlocksApart(elem.Bytes(block))
	comm.Need(c.core().Backend().ReadArray(layout, r, elem.Bytes(block)))
	self.Finish()
}

// sharedArray returns the array of the caller's call, once every rank is known to have passed the
// same one and a block that fits it. The caller's block has so many cells.
func (c *Comm) sharedArray(cells int, global, widths []int) arrayfile.Array {
	now, whole := c.call(), halo.NewBlock(global, widths)
	now.Block, now.Cells = whole, cells
	c.needArray(now.Type, whole)
	c.needTile(cells, whole)
	c.needSameArray(whole)
	return arrayfile.Array{Global: whole.Shape, Widths: whole.EachWidth(), Grid: c.core().Grid().Dims(), Size: now.Type.Size}
}

func (c *Comm) needArray(t *elem.Type, whole *halo.Block) { // steps: check
	if t.Pointers {
		comm.Reject("%s holds pointers, which mean nothing in a file", t.Name)
	}
	c.needWidths("global", whole)
	if cells, ok := cellsOf(&halo.Block{Shape: whole.Shape}); !ok || cells > math.MaxInt/max(1, t.Size) {
		comm.Reject("the size of the array overflows an int")
	}
}

func (c *Comm) needTile(cells int, whole *halo.Block) { // steps: check
	_, shape := c.Tile(whole.Shape...)
	want, ok := cellsOf(&halo.Block{Shape: shape, Widths: whole.Widths})
	if !ok {
		comm.Reject("the size of a tile of %v with %v ghosts on each side overflows an int", shape, whole.EachWidth())
	}
	if cells != want {
		comm.Reject("block has %s, and needs %d for a tile of %v, which is this rank's share of global, and its ghosts", words.Plural(cells, "element"), want, shape)
	}
}

// needSameArray compares the ranks' shapes and widths, for which the signature has no room.
func (c *Comm) needSameArray(whole *halo.Block) { // steps: check
	dims := len(whole.Shape)
	if c.firstDifference(dims) >= 0 {
		panic(engine.Disagreement("global shape"))
	}
	switch i := c.firstDifference(slices.Concat(whole.Shape, whole.EachWidth())...); {
	case i >= dims:
		panic(engine.Disagreement("width"))
	case i >= 0:
		panic(engine.Disagreement("global shape"))
	}
}

// firstDifference returns the index of the first number that is not the same on all ranks, or -1. It finds
// the largest and the smallest of each, so every rank learns of any difference.
func (c *Comm) firstDifference(numbers ...int) int {
	extremes := values[int](c.core().Self(), 2*len(numbers))
	for i, n := range numbers {
		extremes[2*i], extremes[2*i+1] = n, -n
	}
	allreduceOwn(c, extremes, combine.Max)
	for i := range numbers {
		if extremes[2*i] != -extremes[2*i+1] {
			return i
		}
	}
	return -1
}

// The rest of this file has the checks that rank 0 makes for all the ranks of WriteArray or ReadArray.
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
