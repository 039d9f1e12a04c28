package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

var arrayMiB = flag.Int("array", 16, "`MiB` in the array of BenchmarkArrayFiles, whose files are in TMPDIR")

// BenchmarkArrayFiles takes turns between SaveArray and one plain write and sync of the same bytes, and between
// LoadArray and one plain read. It reports the median ratios of our speed to theirs. Every file is new, and is read
// from the page cache. A tile of rows is contiguous in the file, and one of columns is not.
func BenchmarkArrayFiles(b *testing.B) {
	const columns = 8192
	global := []int{*arrayMiB << 20 / 8 / columns, columns}
	whole := make([]float64, global[0]*columns)
	for i := range whole {
		whole[i] = float64(i)
	}
	for i, tiles := range []string{"rows", "columns"} {
		b.Run(fmt.Sprintf("tiles=%s/MiB=%d", tiles, *arrayMiB), func(b *testing.B) {
			team, err := ranks.NewTeam(0)
			if err != nil {
				b.Fatal(err)
			}
			defer team.Close()
			dims := []int{1, 1}
			dims[i] = team.Size()
			grid, _ := topo.NewCart(dims, nil)
			// onBlocks calls f on every rank, with the part of whole that stands for its block.
			onBlocks := func(f func(c *ranks.Comm, block []float64)) error {
				return team.Run(b.Context(), func(world *ranks.Comm) error {
					c := world.Cart(grid)
					lo, hi := topo.Block(global[i], c.Size(), c.Rank())
					f(c, whole[lo*global[1-i]:hi*global[1-i]])
					return nil
				})
			}
			ours, plain := filepath.Join(b.TempDir(), "ours.npy"), filepath.Join(b.TempDir(), "plain")
			save := func() error {
				return onBlocks(func(c *ranks.Comm, block []float64) { ranks.SaveArray(c, ours, block, global) })
			}
			load := func() error {
				return onBlocks(func(c *ranks.Comm, block []float64) { ranks.LoadArray(c, block, ours, global) })
			}
			var saves, loads []float64
			for turn := 0; b.Loop(); turn++ {
				saves = append(saves, speedRatio(b, turn, save, func() error { return writeAndSync(plain, elem.Bytes(whole)) }))
				loads = append(loads, speedRatio(b, turn, load, func() error { return readWhole(plain, elem.Bytes(whole)) }))
				if err := errors.Join(os.Remove(ours), os.Remove(plain), writeAndSync(plain, nil), os.Remove(plain)); err != nil { // the sync ends the freeing of their space
					b.Fatal(err)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Sorted(slices.Values(saves))[len(saves)/2], "save/plain")
			b.ReportMetric(slices.Sorted(slices.Values(loads))[len(loads)/2], "load/plain")
		})
	}
}

// speedRatio returns how many times as fast ours is as plain. Which goes first changes with the turn.
func speedRatio(b *testing.B, turn int, ours, plain func() error) float64 {
	var seconds [2]float64
	for _, i := range []int{turn % 2, 1 - turn%2} {
		start := time.Now()
		if err := []func() error{ours, plain}[i](); err != nil {
			b.Fatal(err)
		}
		seconds[i] = time.Since(start).Seconds()
	}
	return seconds[1] / seconds[0]
}

func writeAndSync(path string, data []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

func readWhole(path string, data []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.ReadFull(file, data)
	return errors.Join(err, file.Close())
}
