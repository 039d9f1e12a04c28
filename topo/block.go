package topo

// Block cuts n elements into parts consecutive blocks and returns the bounds
// of block i. The first n%parts blocks are one longer than the rest.
//
// Like an index out of range, a negative n or an i outside [0, parts) panics.
// The panic's value wraps [ErrArgument].
func Block(n, parts, i int) (lo, hi int) {
	if n < 0 || i < 0 || i >= parts {
		panic(fail("Block", ErrArgument, "there is no block %d of %d in %d elements", i, parts, n))
	}
	size, longer := n/parts, n%parts
	return i*size + min(i, longer), (i+1)*size + min(i+1, longer)
}

// Owner is the inverse of [Block]. It returns the block that holds an index, when
// n elements are cut into parts blocks. It takes constant time.
//
// An index outside [0, n), or fewer parts than one, panics as in Block.
func Owner(n, parts, index int) int {
	if parts < 1 || index < 0 || index >= n {
		panic(fail("Owner", ErrArgument, "there is no index %d in %d elements cut into %d blocks", index, n, parts))
	}
	size, longer := n/parts, n%parts
	if index < longer*size+longer {
		return index / (size + 1)
	}
	return (index - longer) / size
}
