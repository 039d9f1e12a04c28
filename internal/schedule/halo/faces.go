package halo

import (
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/topo"
)

// Faces is the layout of one rank's block. It does not change, so neighbours read
// it from their own caches. Its offsets and strides count elements.
type Faces struct {
	*Block
	Size    int // of an element, in bytes
	Len     int // of the block, with its ghosts
	Strides []int
	// There is one box for each neighbour, or none of either if there is nothing to copy.
	Neighbours []Neighbour
	Boxes      []Box
	// Wraps are copies within the block, in order, for the dimensions round which it has no neighbours but itself.
	Wraps []Wrap
	// Cells is the elements in the boxes and the wraps, Sent those in the boxes, and Packed those in the packed boxes.
	Cells, Sent, Packed int
	// Seal is such that the ranks' seals add up to zero if all faces and widths match. If
	// they do not, the chance of that is 2⁻⁶⁴.
	Seal uint64
}

// A Box is one face, edge or corner.
//
// A neighbour reads it straight from the block, unless its rows are shorter than a
// cache line. Those lines also hold the ghosts being written, and would bounce
// between the cores for a few bytes each, so the owner packs such a box: on Skylake a
// column of 1,024 cells then takes 11 µs, and not 134. If all its
// boxes together are short it packs them all, since nobody need then enter its block.
type Box struct {
	Counts        []int
	Inner, Ghosts int // where the cells that the neighbour reads start, and those that it fills

	Packed        bool
	PackedAt      int
	PackedStrides []int
}

// A Wrap fills the ghosts on both sides of one dimension, from the slabs of inner cells on the other sides.
type Wrap struct {
	Counts []int
	// Inner and Ghosts are where those start, for the low side's ghosts and the high side's.
	Inner, Ghosts [2]int
}

// NewFaces lays out the block of a rank that has these sides. It calls
// neighbours only if there is something to copy. short is in bytes.
func NewFaces(block *Block, size, short, rank int, sides []int, neighbours func(rank int) []Neighbour) *Faces {
	f := &Faces{Block: block, Size: size, Len: 1}
	extents := slices.Clone(f.Shape)
	for dim := range extents {
		extents[dim] += 2 * f.Width(dim)
		f.Len *= extents[dim]
	}
	f.Strides = Strides(extents)
	for dim := range len(sides) / 2 {
		if low := sides[2*dim]; low != topo.NoRank {
			f.Seal -= f.sealOf(low, dim)
		}
		if high := sides[2*dim+1]; high != topo.NoRank {
			f.Seal += f.sealOf(rank, dim)
		}
	}
	if Widest(f.Widths) > 0 && size > 0 && !slices.Contains(f.Shape, 0) {
		f.addNeighbours(rank, neighbours)
		for _, n := range f.Neighbours {
			f.addBox(n.Direction)
		}
		f.Sent = f.Cells
		if !slices.ContainsFunc(f.Neighbours, func(n Neighbour) bool { return n.Rank == rank }) {
			f.addWraps(rank, sides)
		}
	}
	for i := range f.Boxes {
		if b := &f.Boxes[i]; f.Sent*size <= short || rowLength(b.Counts, extents)*size < elem.Line {
			b.Packed, b.PackedAt = true, f.Packed
			f.Packed += b.PackedStrides[0] * b.Counts[0]
		}
	}
	return f
}

// addNeighbours adds those that lie behind ghosts. All ranks have the same widths, so they leave out the same directions.
func (f *Faces) addNeighbours(rank int, neighbours func(rank int) []Neighbour) {
	for _, n := range neighbours(rank) {
		if !f.hasGhostsTowards(n.Direction) {
			continue
		}
		for _, earlier := range neighbours(n.Rank)[:n.Opposite] {
			if !f.hasGhostsTowards(earlier.Direction) {
				n.Opposite--
			}
		}
		f.Neighbours = append(f.Neighbours, n)
	}
}

func (f *Faces) hasGhostsTowards(direction []int) bool {
	for dim, way := range direction {
		if way != 0 && f.Width(dim) == 0 {
			return false
		}
	}
	return true
}

// rowLength returns how many cells of a box are contiguous in a block of these extents.
func rowLength(counts, extents []int) int {
	cells := 1
	for dim, count := range slices.Backward(counts) {
		cells *= count
		if count < extents[dim] {
			break
		}
	}
	return cells
}

// sealOf hashes the face on the high side of a rank, as this block has it. Every process gets the same.
func (f *Faces) sealOf(rank, dim int) uint64 {
	face := slices.Concat(f.Shape, f.EachWidth(), []int{rank, dim})
	face[dim] = 0
	var seal uint64
	for _, n := range face {
		seal = rand.NewPCG(seal, uint64(n)).Uint64()
	}
	return seal
}

// Fits reports whether f's face in a dimension is the same as other's.
func (f *Faces) Fits(other *Faces, dim int) bool {
	return slices.Equal(f.Shape[:dim], other.Shape[:dim]) && slices.Equal(f.Shape[dim+1:], other.Shape[dim+1:])
}

func (f *Faces) addBox(direction []int) {
	b, cells := Box{Counts: slices.Clone(f.Shape)}, 1
	for dim := range f.Shape {
		w, way := f.Width(dim), 0
		if dim < len(direction) {
			way = direction[dim]
		}
		if way != 0 {
			b.Counts[dim] = w
		}
		b.Inner += f.Strides[dim] * [...]int{w, w, f.Shape[dim]}[way+1]
		b.Ghosts += f.Strides[dim] * [...]int{0, w, w + f.Shape[dim]}[way+1]
		cells *= b.Counts[dim]
	}
	b.PackedStrides = Strides(b.Counts)
	f.Boxes, f.Cells = append(f.Boxes, b), f.Cells+cells
}

// addWraps adds one for each dimension in which the rank is on both its own sides. A slab takes in all the
// ghosts that have been filled, so it fills edges and corners too. The last dimension's go first, since their rows are short.
func (f *Faces) addWraps(rank int, sides []int) {
	filled, start, cut := slices.Clone(f.Shape), 0, len(sides)/2
	for dim := range f.Shape {
		start += f.Width(dim) * f.Strides[dim]
	}
	for dim := range cut {
		w := f.Width(dim)
		if low := sides[2*dim]; low != topo.NoRank && low != rank {
			filled[dim], start = filled[dim]+w, start-w*f.Strides[dim]
		}
		if high := sides[2*dim+1]; high != topo.NoRank && high != rank {
			filled[dim] += w
		}
	}
	for dim, inner := range slices.Backward(f.Shape[:cut]) {
		w := f.Width(dim)
		if sides[2*dim] != rank || w == 0 {
			continue
		}
		counts, stride := slices.Clone(filled), f.Strides[dim]
		counts[dim] = w
		f.Wraps = append(f.Wraps, Wrap{counts, [2]int{start + (inner-w)*stride, start}, [2]int{start - w*stride, start + inner*stride}})
		f.Cells += 2 * counts[0] * Strides(counts)[0]
		filled[dim], start = inner+2*w, start-w*stride
	}
}

// Strides returns the strides of a row-major array.
func Strides(extents []int) []int {
	all, stride := make([]int, len(extents)), 1
	for dim, extent := range slices.Backward(extents) {
		all[dim] = stride
		stride *= extent
	}
	return all
}
