package ranks_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
)

// saveLine saves the ranks' shares of a one-dimensional array.
func saveLine[T any](c *ranks.Comm, path string, whole []T) {
	lo, hi := c.Block(len(whole))
	ranks.SaveArray(c, path, whole[lo:hi], []int{len(whole)})
}

func (p process) refuseBadNumPyFiles() {
	values := tabulate(26, countingCell)
	of := func(descr string, shape ...int) []byte {
		return npyOf(descr, false, shape, binary.LittleEndian, values)
	}
	good := of("'<i4'", 26)
	for _, test := range []struct {
		file []byte
		kind error
		want string
	}{
		{good[:len(good)-1], shm.ErrFormat, "cut short|103 bytes after its header|needs 104"},
		{good[:40], shm.ErrFormat, "cut short"},
		{bytesOf(values), shm.ErrFormat, `does not start with "\x93NUMPY"`},
		{of("'|O'", 26), shm.ErrFormat, "Python objects"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), shm.ErrFormat, "claims a header of 4294967295 bytes"},
		{of("'<i4'", 1<<30, 1<<30, 1<<30), shm.ErrFormat, "overflows"},
		{of("'<f4'", 26), ranks.ErrMismatch, "holds float32 ('<f4') in the shape [26], and the call asks for int32 ('<i4') in the shape [26]"},
		{of("'<u4'", 26), ranks.ErrMismatch, "holds uint32"},
		{of("'<i2'", 26, 2), ranks.ErrMismatch, "holds int16"},
		{of("'<U1'", 26), ranks.ErrMismatch, "holds '<U1'"},
		{of(`[('a\x1b\n', '<i4')]`, 26), ranks.ErrMismatch, `holds [('a\x1b\n', '<i4')]`},
		{of("'<i4'", 25), ranks.ErrMismatch, "shape [25], and|shape [26]"},
		{of("'<i4'", 26, 1), ranks.ErrMismatch, "shape [26 1], and"},
	} {
		path, whole := pathWith(p.t, test.file), slices.Repeat([]int32{-1}, 26)
		err := p.try(func(c *ranks.Comm) {
			lo, hi := c.Block(26)
			ranks.LoadArray(c, whole[lo:hi], pathOn(c, path), []int{26})
		})
		failsWith(p.t, err, test.kind, `rank 0|LoadArray(int32, global [26])|array.npy"|`+test.want)
		if slices.Max(whole) != -1 {
			p.t.Errorf("a block was written before: %v", err)
		}
	}
}

func TestEveryProcessKnowsAMissingFile(t *testing.T) {
	inProcesses(t, 2, 2, func(p process) {
		err := p.try(func(c *ranks.Comm) { ranks.LoadArray(c, []int{0}, filepath.Join(t.TempDir(), "missing"), []int{2}) })
		failsWith(t, err, fs.ErrNotExist, "missing")
	})
}

func TestABadFileIsRefusedBeforeAnyBlockIsWritten(t *testing.T) {
	inAnyProcesses(t, process.refuseBadNumPyFiles)
}

func TestFieldsMatchByNameOrderAndType(t *testing.T) {
	for _, descr := range []string{
		"[('Size', '<i2'), ('Tag', '|u1')]", "[('tag', '|u1'), ('Size', '<i2')]", "[('Tag', '|i1'), ('Size', '<i2')]", "[('Tag', '|u1')]",
		"[('Tag', '|u1'), ('Size', '<i2'), ('More', '|u1')]", "[('Tag', '|u1'), ('Size', '<i2', (1,))]", "'|V4'",
	} {
		path := pathWith(t, npyOf(descr, false, []int{1}, binary.LittleEndian, int32(0)))
		err := try(t, 1, func(c *ranks.Comm) { ranks.LoadArray(c, make([]end, 1), path, []int{1}) })
		failsWith(t, err, ranks.ErrMismatch, "asks for [('Tag', '|u1'), ('', '|V1'), ('Size', '<i2')]")
	}
}

func TestWrongCallsLeaveTheOldFileAndNoOther(t *testing.T) {
	path := pathWith(t, []byte("old"))
	folder := filepath.Dir(path)
	type wide = [1][1][1][1][1][1][1][1]int
	for _, test := range []struct {
		kind error
		want string
		f    func(c *ranks.Comm)
	}{
		{ranks.ErrArgument, "string holds pointers", func(c *ranks.Comm) { saveLine(c, path, make([]string, 2)) }},
		{ranks.ErrArgument, "*int is no number", func(c *ranks.Comm) { saveLine(c, path, make([][0]*int, 2)) }},
		{ranks.ErrArgument, "rank 1|block has 2 elements", func(c *ranks.Comm) { ranks.SaveArray(c, path, make([]int, 1+c.Rank()), []int{2}) }},
		{ranks.ErrArgument, "65 dimensions", func(c *ranks.Comm) {
			ranks.SaveArray(c, path, make([]wide, 1-c.Rank()), slices.Repeat([]int{1}, 57))
		}},
		{ranks.ErrMismatch, "global shape", func(c *ranks.Comm) { saveLine(c, path, make([]int, 2+c.Rank())) }},
		{ranks.ErrMismatch, "SaveArray(|LoadArray(", func(c *ranks.Comm) {
			if c.Rank() == 1 {
				ranks.LoadArray(c, []int{0}, path, []int{2})
			}
			saveLine(c, path, make([]int, 2))
		}},
		{ranks.ErrDeadlock, "SaveArray(int, global [2]) on", func(c *ranks.Comm) {
			if c.Rank() == 0 {
				saveLine(c, path, make([]int, 2))
			}
		}},
		{ranks.ErrArgument, folder + "|no regular file", func(c *ranks.Comm) { saveLine(c, folder, make([]int, 2)) }},
		{fs.ErrNotExist, "missing", func(c *ranks.Comm) { saveLine(c, filepath.Join(folder, "missing", "a"), make([]int, 2)) }},
		{fs.ErrNotExist, `""`, func(c *ranks.Comm) { saveLine(c, "", make([]int, 2)) }},
		{fs.ErrNotExist, "missing", func(c *ranks.Comm) { ranks.LoadArray(c, []int{0}, filepath.Join(folder, "missing"), []int{2}) }},
		{shm.ErrFormat, "no regular file", func(c *ranks.Comm) { ranks.LoadArray(c, []int{0}, folder, []int{2}) }},
	} {
		failsWith(t, try(t, 2, test.f), test.kind, test.want)
		same("the old file", must(os.ReadFile(path)), []byte("old"))
		needOnly(t, path)
	}
}

func TestLoadArrayRefusesBlocksThatOverlap(t *testing.T) {
	const n = 23 // so that some pairs of ranks never meet
	path := pathWith(t, npyOf("'|u1'", false, []int{n}, binary.LittleEndian, slices.Repeat([]byte{1}, n)))
	for twin := 1; twin < n; twin++ {
		memory := make([]byte, n)
		err := try(t, n, func(c *ranks.Comm) { ranks.LoadArray(c, memory[ifRank(c, twin, 0, c.Rank()):][:1], path, []int{n}) })
		failsWith(t, err, ranks.ErrArgument, "overlap")
		same("the blocks", memory, make([]byte, n))
	}
}

func TestACancelledSaveLeavesAWholeFileAndNoOther(t *testing.T) {
	inAnyProcesses(t, func(p process) {
		whole := tabulate(mebibyte, countingCell)
		path, saved := pathWith(p.t, []byte("old")), npyOf("'<i4'", false, []int{len(whole)}, binary.LittleEndian, whole)
		for delay := 100 * time.Microsecond; delay < 20*time.Millisecond; delay *= 3 {
			ctx, cancel := context.WithCancel(p.t.Context())
			err := p.Run(ctx, func(c *ranks.Comm) error {
				if c.Barrier(); c.Rank() == 0 {
					time.AfterFunc(delay, cancel)
				}
				for {
					saveLine(c, path, whole)
				}
			})
			cancel()
			got := must(os.ReadFile(path))
			if !errors.Is(err, context.Canceled) || string(got) != "old" && !bytes.Equal(got, saved) {
				p.t.Errorf("after %v: got %v, and a file of %d bytes", delay, err, len(got))
			}
			needOnly(p.t, path)
		}
	})
}

func TestABareReaderIsPointedToLoadArray(t *testing.T) {
	r := bytes.NewReader(npyOf("'<i4'", false, []int{1}, binary.LittleEndian, int32(7)))
	failsWith(t, try(t, 1, func(c *ranks.Comm) { readLine(c, make([]int32, 1), r) }), shm.ErrType, "LoadArray")
}

func TestAProfileCountsTheBlocksOfSavedAndLoadedArrays(t *testing.T) {
	var p ranks.Profile
	path := pathWith(t, nil)
	run(t, 2, func(c *ranks.Comm) {
		block := make([][2]float32, 5)
		ranks.SaveArray(c, path, block, []int{10})
		ranks.LoadArray(c, block, path, []int{10})
	}, ranks.WithProfile(&p))
	for _, r := range p.Ranks {
		if save, load := r.Calls["SaveArray"], r.Calls["LoadArray"]; len(r.Calls) != 2 || save.Count != 1 || save.Bytes != 40 || load.Count != 1 || load.Bytes != 40 {
			t.Errorf("got %+v", r.Calls)
		}
	}
}
