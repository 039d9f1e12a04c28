// Command heat lets heat spread over a square plate, by a five-point stencil on a
// 2-D grid of ranks, and draws the result. The stencil is in heat.go.
package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/internal/cli"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

const largest = 1 << 14 // 6 GiB of cells

func main() { cli.Main("heat", run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("heat", flag.ContinueOnError)
	size := flags.Int("n", 1024, "cells along a side")
	steps := flags.Int("steps", 1000, "time steps")
	n := flags.Int("ranks", 0, "number of ranks, or 0 for one on each core")
	path := flags.String("o", "heat.png", "the picture's `file`")
	if err := cli.Parse(flags, args, out); err != nil {
		return err
	}
	if err := cmp.Or(cli.Within("n", *size, 1, largest), cli.Within("steps", *steps, 0, math.MaxInt32)); err != nil {
		return err
	}
	team, err := cluster.NewTeam(*n)
	if err != nil {
		return err
	}
	defer team.Close()
	dims, _ := topo.Dims(team.Size(), 0, 0)
	grid, _ := topo.NewCart(dims, nil)
	if dims[0] > *size {
		return fmt.Errorf("a %v grid of ranks does not fit %d cells a side", grid, *size)
	}
	leads, err := cli.Leads(ctx, team)
	if err != nil {
		return err
	}
	var picture *os.File
	var whole []float64
	if leads {
		if picture, err = draft(*path); err != nil {
			return fmt.Errorf("cannot write %q: %w", *path, err)
		}
		defer os.Remove(picture.Name())
		defer picture.Close()
		whole = make([]float64, *size**size)
	}

	p := plate{*size}
	var worst float64
	var took time.Duration
	if err := team.Run(ctx, func(c *ranks.Comm) error {
		a, show := p.part(c, grid), progress(c.Rank() == 0, *steps)
		defer show(-1)
		c.Barrier()
		start := time.Now()
		for step := range *steps {
			show(step)
			a.step()
		}
		c.Barrier()
		elapsed := time.Since(start)
		p.collect(a, whole)
		if e := p.largestError(a, *steps); c.Rank() == 0 {
			worst, took = e, elapsed
		}
		return nil
	}); err != nil || !leads {
		return err
	}
	if err := errors.Join(png.Encode(picture, draw(whole, *size)), picture.Close()); err != nil {
		return err
	}
	if err := os.Rename(picture.Name(), *path); err != nil {
		return err
	}
	bits, _ := binary.Append(nil, binary.LittleEndian, whole)
	fmt.Fprintf(out, "grid       %v\nbits       %.8x (a hash of every cell)\nerror      %.1e (against the exact solution)\ntime       %.3f s\npicture    %s\n",
		grid, sha256.Sum256(bits), worst, took.Seconds(), *path)
	return cli.Verdict(out, worst < 1e-14*float64(*steps+1))
}

// draft opens a file beside path, so that an interrupted run leaves an older picture alone.
func draft(path string) (*os.File, error) {
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}
	name := filepath.Join(filepath.Dir(path), fmt.Sprintf(".%s.%d", filepath.Base(path), os.Getpid()))
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return f, errors.Unwrap(err)
}

// progress returns a function that shows the step on a terminal, or erases it for -1.
func progress(wanted bool, steps int) func(step int) {
	if info, err := os.Stderr.Stat(); !wanted || err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return func(int) {}
	}
	var shown time.Time
	return func(step int) {
		if step < 0 {
			fmt.Fprint(os.Stderr, "\r\x1b[K")
		} else if time.Since(shown) > 100*time.Millisecond {
			shown = time.Now()
			fmt.Fprintf(os.Stderr, "\rstep %d of %d", step, steps)
		}
	}
}

// draw shows the hottest cells red and the coldest blue.
func draw(cells []float64, n int) image.Image {
	img := image.NewRGBA(image.Rect(0, 0, n, n))
	scale := max(slices.Max(cells), -slices.Min(cells), math.SmallestNonzeroFloat64)
	for i, v := range cells {
		shade := func(loss float64) uint8 { return uint8(255 * (1 - max(0, loss/scale))) }
		img.SetRGBA(i%n, i/n, color.RGBA{shade(-v), shade(math.Abs(v)), shade(v), 255})
	}
	return img
}
