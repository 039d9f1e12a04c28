package ranks_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/ranks"
)

// withReadOnlyBlocks returns an array for each rank that has only its block of want, on read-only pages.
func withReadOnlyBlocks(t *testing.T, want []byte, edges []int) [][]byte {
	return tabulate(len(edges)-1, func(rank int) []byte {
		x := must(syscall.Mmap(-1, 0, len(want), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE))
		t.Cleanup(func() { _ = syscall.Munmap(x) })
		own := cut(x, edges)[rank]
		copy(own, cut(want, edges)[rank])
		check(len(own) == 0 || syscall.Mprotect(own, syscall.PROT_READ) == nil, "Mprotect")
		return x
	})
}

func TestABlockInPlaceMayBeReadOnly(t *testing.T) {
	t.Setenv("LOCKSTEP_TUNE", "ownfrom=1,ownupto=1073741824") // taking ownership writes too
	page := os.Getpagesize()
	onEachMachine(t, func(t *testing.T, n int, opts ...ranks.Option) {
		for _, edges := range [][]int{
			cuts(n, func(rank int) int { return (1 + rank%2) * page }),
			cuts(n, func(rank int) int { return (rank + 1) / n * page }), // the last has them all
		} {
			want := tabulate(edges[n], func(i int) byte { return byte(i % 251) })
			arrays := withReadOnlyBlocks(t, want, edges)
			run(t, n, func(c *ranks.Comm) {
				x, root := arrays[c.Rank()], n-1
				own := cut(x, edges)[c.Rank()]
				ranks.Gatherv(c, x[:0], own, nil, root)
				var dst []byte
				if c.Rank() == root {
					dst = own[:0]
				}
				same("Scatterv", ranks.Scatterv(c, dst, cut(x, edges), root), own)
				same("Allgatherv", ranks.Allgatherv(c, x[:0], own, nil), want)
			}, opts...)
		}
	})
}

func TestAnAllgatherInPlaceOnlyReadsItsBlock(t *testing.T) {
	onEachMachine(t, func(t *testing.T, n int, opts ...ranks.Option) {
		edges := cuts(n, func(int) int { return os.Getpagesize() })
		want := tabulate(edges[n], func(i int) byte { return byte(i % 251) })
		blocking, started := withReadOnlyBlocks(t, want, edges), withReadOnlyBlocks(t, want, edges)
		run(t, n, func(c *ranks.Comm) {
			x, y := blocking[c.Rank()], started[c.Rank()]
			ranks.Allgather(c, x, cut(x, edges)[c.Rank()])
			same("Allgather", x, want)
			ranks.Iallgather(c, y, cut(y, edges)[c.Rank()]).Wait()
			same("Iallgather", y, want)
		}, opts...)
	})
}
