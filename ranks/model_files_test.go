package ranks_test

import (
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/ranks"
)

// files saves an array and loads it with other widths. It often does nothing, since syncing a disk is slow.
func (p play[T]) files() {
	if elem.TypeOf[T]().Pointers || p.IntN(3) > 0 {
		return
	}
	global := tabulate(len(p.dims)+p.IntN(2), func(int) int { return p.IntN(8) })
	widths := func() []int { return tabulate(len(global), func(int) int { return p.IntN(min(2, len(p.dims)+1)) }) }
	saved, loaded := widths(), widths()
	whole, ghost, path := p.input(0, 0, cellsIn(global)), p.blank(1)[0], ""
	if p.me == 0 {
		folder := must(os.MkdirTemp("", "model"))
		path = filepath.Join(folder, "array.npy")
		defer func() {
			_ = os.Remove(path) // a fault may have come first
			check(os.Remove(folder) == nil, "SaveArray has left a temporary file")
		}()
	}
	ranks.SaveArray(p.c, path, blockOf(p.c, whole, global, ghost, saved...), global, saved...)
	block := p.out(blockOf(p.c, tabulate(len(whole), func(int) T { return ghost }), global, ghost, loaded...))
	ranks.LoadArray(p.c, block, path, global, loaded...)
	p.expect("LoadArray", block, blockOf(p.c, whole, global, ghost, loaded...))
}
