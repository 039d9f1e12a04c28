package ranks

import (
	"errors"
	"io"
	"math"
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/arrayfile"
	"github.com/lockstep/lockstep/internal/arrayfile/disk"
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
// may be longer. Unless T is a byte, NumPy's .npy is ErrArgument too, and [shm.ErrType]: see [LoadArray].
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

// SaveArray is [WriteArray] to a file in NumPy's .npy format, which records the type and the shape. Only
// rank 0's path counts, and only its process opens the file.
//
// T is a number, a bool, or an array or struct of those. An array adds its dimensions after global's. A struct is
// one of NumPy's structured types, with Go's names and offsets. Its padding, and any field named _, is written
// as zeros. A 16-bit type whose Float32 method shows it to be IEEE's half precision is NumPy's float16.
//
// The array goes to a temporary file in the same directory, which is synced and then renamed. So a crash or a
// failure leaves the old file or the new one, and no rank returns before the new one is on the disk. A new
// file has mode 0666 less the umask, and one that is replaced keeps its permissions. A symbolic link is
// followed. A path to anything but a regular file is [ErrArgument]. An error from the
// system fails the run, and [errors.Is] finds it.
func SaveArray[T any](c *Comm, path string, block []T, global []int, width ...int) {
	var file arrayfile.Output
	defer file.Discard() // after Leave, which waits for the peers that are writing to it
	r := c.enter(kind.SaveArray, elem.TypeOf[T](), widest(width), nil, comm.NoRoot)
	defer r.Leave()
	array, t := c.sharedArray(len(block), global, width), dtypeOf[T]()
	items := array.ItemsOf(t)
	if c.rank() == 0 {
		needCreated(&file, path, t.Item(), items.Global)
	}
	comm.Need(c.core().Backend().WriteArray(items.ItemLayout(false), &file, elem.Bytes(block)))
	if c.rank() == 0 {
		comm.Need(file.Commit(c.Context())) // a run that fails during the sync keeps the old file
	}
	c.core().Backend().Sync()
	r.Finish()
}

// LoadArray fills the inner cells of every rank's block from the .npy file at rank 0's path, which
// [SaveArray] on any grid or NumPy may have written. Ghosts are left alone. Blocks that overlap are [ErrArgument].
// [shm.ArrayShape] tells a file's shape beforehand.
//
// The file may be in either order and either byte order, and its fields may lie at any offsets. They
// must have the names, the order and the types of T's. A bool that is not 0 is true. Another type or shape
// is [ErrMismatch], which names both. A file that is cut short or is no .npy is [shm.ErrFormat]. All that is found
// before any block is written. An error in reading fails the run too, and may leave the blocks partly filled.
func LoadArray[T any](c *Comm, block []T, path string, global []int, width ...int) {
	var file arrayfile.Input
	defer file.Close() // after Leave, which waits for the peers that are reading it
	r := c.enter(kind.LoadArray, elem.TypeOf[T](), widest(width), nil, comm.NoRoot)
	defer r.Leave()
	array, t := c.sharedArray(len(block), global, width), dtypeOf[T]()
	if c.rank() == 0 {
		needLoadable(&file, path, t, array.Global)
	}
	layout := array.ItemsOf(t).ItemLayout(c.onAnyRank(file.Fortran()))
	c.core().NeedBlocksApart(elem.Bytes(block))
	comm.Need(c.core().Backend().ReadArray(layout, &file, elem.Bytes(block)))
	r.Finish()
}

func dtypeOf[T any]() npy.Type {
	t, err := npy.TypeOf(reflect.TypeFor[T]())
	if err != nil {
		comm.Reject("%w", err)
	}
	return t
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

// onAnyRank reports whether any rank has passed true.
func (c *Comm) onAnyRank(is bool) bool {
	most := values[int](c.core().Self(), 1)
	if most[0] = 0; is {
		most[0] = 1
	}
	allreduceOwn(c, most, combine.Max)
	return most[0] == 1
}

// The rest of this file has the checks that rank 0 makes for all the ranks.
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
			"use LoadArray, or pass io.NewSectionReader(r, %[2]d, %d) to skip it", shm.ErrType, header, layout.Bytes())
	}
	if length := arrayfile.ReaderLength(r); length > int64(layout.Bytes()) {
		comm.Reject("the file has %d bytes, and the array only %d with this type and shape; "+
			"if those are right, pass io.NewSectionReader(r, 0, %[2]d) to read a part of the file", length, layout.Bytes())
	}
	comm.Need(layout.Probe(r))
}

func needCreated(file *arrayfile.Output, path string, item npy.Type, shape []int) {
	header, err := npy.Encode(item, shape)
	if err != nil {
		comm.Reject("%w", err)
	}
	if err = file.Create(path, header, item); errors.Is(err, disk.ErrNotRegular) {
		comm.Reject("%w", err)
	}
	comm.Need(err)
}

func needLoadable(file *arrayfile.Input, path string, t npy.Type, global []int) {
	comm.Need(file.Open(path))
	if err := file.Match(t, global); err != nil {
		comm.Need(words.Errorf(ErrMismatch, "%w", err))
	}
}

// needFile also refuses a nil pointer, which is what a failed os.Open returns.
func needFile[F any](name string, file F) { // steps: check
	if v := reflect.ValueOf(file); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		comm.Reject("%s is nil", name)
	}
}
