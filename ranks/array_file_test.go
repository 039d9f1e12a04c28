package ranks_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
)

// The tests of this file are methods of process, so that they run in one process, in several
// that are made up, and under real MPIs. Every process has a folder of its own.

func (p process) testArrayFiles() {
	p.useOnlyRankZerosFile()
	p.refuseToReadALongerFile()
	p.refuseToWriteALongerFile()
	p.moveAPartOfAFile()
	p.refuseANumPyFile()
	p.refuseOverlappingBlocks()
	p.useAWidthForEachDimension()
	p.saveAndLoadOnAnyGrid()
	p.convertRecords()
	p.refuseBadNumPyFiles()
}

// inAnyProcesses calls f on teams in one process and in several.
func inAnyProcesses(t *testing.T, f func(process)) {
	for _, n := range []int{1, 2, 5, 12, 13} {
		team := must(ranks.NewTeam(n))
		f(process{team, t, 0, 1})
		check(team.Close() == nil, "Close")
	}
	inProcesses(t, 2, 2, f)
	inProcesses(t, 3, 11, f)
}

func TestOnlyRankZerosFileIsUsed(t *testing.T)  { inAnyProcesses(t, process.useOnlyRankZerosFile) }
func TestALongerFileIsNotRead(t *testing.T)     { inAnyProcesses(t, process.refuseToReadALongerFile) }
func TestALongerFileIsNotWritten(t *testing.T)  { inAnyProcesses(t, process.refuseToWriteALongerFile) }
func TestAnArrayMayBeAPartOfAFile(t *testing.T) { inAnyProcesses(t, process.moveAPartOfAFile) }
func TestANumPyFileIsNoBareArray(t *testing.T)  { inAnyProcesses(t, process.refuseANumPyFile) }

func TestReadArrayRefusesAnyTwoBlocksThatOverlap(t *testing.T) {
	inAnyProcesses(t, process.refuseOverlappingBlocks)
}

func bytesOf[T any](elements []T) []byte {
	return must(binary.Append(nil, binary.NativeEndian, elements))
}

// fileWith returns a new open file.
func fileWith(t *testing.T, content []byte) *os.File {
	file := must(os.Create(filepath.Join(t.TempDir(), "array")))
	t.Cleanup(func() { file.Close() })
	must(file.Write(content))
	return file
}

func contentOf(file *os.File) []byte { return must(os.ReadFile(file.Name())) }

// writeLine writes the ranks' shares of a one-dimensional array.
func writeLine[T any](c *ranks.Comm, w io.WriterAt, whole []T) {
	lo, hi := c.Block(len(whole))
	ranks.WriteArray(c, w, whole[lo:hi], []int{len(whole)}, 0)
}

// readLine fills them.
func readLine[T any](c *ranks.Comm, whole []T, r io.ReaderAt) {
	lo, hi := c.Block(len(whole))
	ranks.ReadArray(c, whole[lo:hi], r, []int{len(whole)}, 0)
}

// needLine checks that r gives the rank its share of an array.
func needLine[T comparable](c *ranks.Comm, r io.ReaderAt, want []T) {
	lo, hi := c.Block(len(want))
	got := make([]T, hi-lo)
	ranks.ReadArray(c, got, r, []int{len(want)}, 0)
	same("the block", got, want[lo:hi])
}

func (p process) useOnlyRankZerosFile() {
	const header = "a header that ends inside a page"
	whole := tabulate(mebibyte+3, countingCell) // five chunks
	want := append([]byte(header), bytesOf(whole)...)
	for _, others := range []struct {
		w io.WriterAt
		r io.ReaderAt
	}{{writerFunc(untouchable(p.t)), readerFunc(untouchable(p.t))}, {nil, nil}, {(*os.File)(nil), (*os.File)(nil)}} {
		file := fileWith(p.t, []byte(header))
		p.run(func(world *ranks.Comm) {
			c := world.Split(0, -world.Rank()) // its rank 0 is the team's last
			w, r := others.w, others.r
			if c.Rank() == 0 {
				w, r = io.NewOffsetWriter(file, int64(len(header))), io.NewSectionReader(file, int64(len(header)), math.MaxInt32)
			}
			writeLine(c, w, whole)
			check(c.Rank() != 0 || bytes.Equal(contentOf(file), want), "rank 0's file is wrong")
			needLine(c, r, whole)
		})
	}
}

// A namedFile has all the methods of its file.
type namedFile struct{ *os.File }

// A shiftedFile has them too, but reads behind a header of 8 bytes.
type shiftedFile struct{ *os.File }

func (f shiftedFile) ReadAt(p []byte, offset int64) (int, error) { return f.File.ReadAt(p, offset+8) }

func (p process) refuseToReadALongerFile() {
	content := bytesOf([]float64{1, 2, 3, 4})
	file := fileWith(p.t, content)
	for _, r := range []io.ReaderAt{file, namedFile{file}, bytes.NewReader(content), strings.NewReader(string(content))} {
		for _, n := range []int{0, 4, 7} {
			got := slices.Repeat([]float32{-1}, n)
			err := p.try(func(c *ranks.Comm) { readLine(c, got, r) })
			failsWith(p.t, err, ranks.ErrArgument, fmt.Sprintf("rank 0: |ReadArray(float32|has 32 bytes, and the array only %d|io.NewSectionReader(r, 0, %[1]d)", 4*n))
			if !slices.Equal(got, slices.Repeat([]float32{-1}, n)) {
				p.t.Errorf("a %T left %v", r, got)
			}
		}
		p.run(func(c *ranks.Comm) { needLine(c, r, []float64{1, 2, 3, 4}) })
	}
}

func (p process) refuseToWriteALongerFile() {
	old := bytes.Repeat([]byte{0xee}, 4*64*64)
	file := fileWith(p.t, old)
	for _, w := range []io.WriterAt{file, namedFile{file}} {
		for _, n := range []int{0, 32 * 32, 64*64 - 1} {
			err := p.try(func(c *ranks.Comm) { writeLine(c, w, tabulate(n, countingCell)) })
			failsWith(p.t, err, ranks.ErrArgument, fmt.Sprintf("rank 0: |WriteArray(int32|has 16384 bytes, and the array only %d|truncate|io.NewOffsetWriter", 4*n))
			if !bytes.Equal(contentOf(file), old) {
				p.t.Errorf("a %T was written with %d elements", w, n)
			}
		}
	}
	for _, n := range []int{64 * 64, 64*64 + 1} {
		p.run(func(c *ranks.Comm) {
			writeLine(c, file, tabulate(n, countingCell))
			check(c.Rank() != 0 || bytes.Equal(contentOf(file), bytesOf(tabulate(n, countingCell))), "the file of %d elements is wrong", n)
		})
	}
}

func (p process) moveAPartOfAFile() {
	type namedSection struct{ *io.SectionReader }
	file := fileWith(p.t, bytesOf([]int64{1, 2, 3, 4, 5}))
	p.run(func(c *ranks.Comm) {
		writeLine(c, io.NewOffsetWriter(file, 0), []int64{6, 7})
		needLine(c, file, []int64{6, 7, 3, 4, 5})
		needLine(c, io.NewSectionReader(file, 0, 16), []int64{6, 7})
		needLine(c, io.NewSectionReader(file, 8, 32), []int64{7, 3})
		needLine(c, namedSection{io.NewSectionReader(file, 0, 40)}, []int64{6})
		needLine(c, shiftedFile{file}, []int64{7, 3, 4, 5})
	})
}

func (p process) refuseANumPyFile() {
	content := must(os.ReadFile("../internal/arrayfile/npy/testdata/version1.npy")) // 0 to 5, behind 128 bytes
	file := fileWith(p.t, content)
	for _, r := range []io.ReaderAt{file, io.NewSectionReader(file, 0, 176), readerFunc(file.ReadAt)} {
		for _, n := range []int{6, 22} {
			got := make([]float64, n)
			err := p.try(func(c *ranks.Comm) { readLine(c, got, r) })
			failsWith(p.t, err, ranks.ErrArgument, fmt.Sprintf("rank 0: |ReadArray(float64|.npy|io.NewSectionReader(r, 128, %d)", 8*n))
			failsWith(p.t, err, shm.ErrType, ".npy")
			if !slices.Equal(got, make([]float64, n)) {
				p.t.Errorf("a %T left %v", r, got)
			}
		}
	}
	p.run(func(c *ranks.Comm) {
		needLine(c, file, content)
		got := make([]byte, 48)
		readLine(c, got, io.NewSectionReader(file, 128, 48))
		lo, hi := c.Block(48)
		same("the elements", got[lo:hi], content[128:][lo:hi])
	})
}

func (p process) refuseOverlappingBlocks() {
	n := p.Size()
	file := bytes.NewReader(bytes.Repeat([]byte{1}, 2*n))
	for b := range n {
		for a := range b {
			if p.of(a) != p.of(b) {
				continue
			}
			memory := make([]byte, 4*n)
			err := p.try(func(c *ranks.Comm) {
				start := 4 * c.Rank()
				if c.Rank() == b {
					start = 4*a + 1
				}
				ranks.ReadArray(c, memory[start:][:2], file, []int{2 * n}, 0)
			})
			failsWith(p.t, err, ranks.ErrArgument, "ReadArray(|overlap")
			if slices.Contains(memory, 1) {
				p.t.Errorf("with ranks %d and %d of %d overlapping, a block was written", a, b, n)
			}
		}
	}
}

// Real processes may well have their blocks at one address. Nothing is read here, so they can share.
func TestBlocksOfDifferentProcessesNeverOverlap(t *testing.T) {
	ghosts := make([]byte, 2)
	inProcesses(t, 3, 3, func(p process) {
		p.run(func(c *ranks.Comm) { ranks.ReadArray(c, ghosts, strings.NewReader(""), []int{0}, 1) })
	})
}

func TestAFileThatCannotBeWrittenAtAnOffsetIsAnError(t *testing.T) {
	closed := fileWith(t, nil)
	appending := namedFile{must(os.OpenFile(closed.Name(), os.O_WRONLY|os.O_APPEND, 0))}
	defer appending.Close()
	closed.Close()
	for want, w := range map[string]io.WriterAt{"O_APPEND": appending, "closed": closed} {
		err := try(t, 3, func(c *ranks.Comm) { writeLine(c, w, []int32{1, 2, 3}) })
		if err == nil || !strings.Contains(err.Error(), want) || len(contentOf(closed)) > 0 {
			t.Errorf("got %v and a file of %v, want an error with %q", err, contentOf(closed), want)
		}
	}
}

func TestADeviceHasNoLength(t *testing.T) {
	device, err := os.OpenFile("/dev/zero", os.O_RDWR, 0)
	if err != nil {
		t.Skip(err)
	}
	defer device.Close()
	run(t, 3, func(c *ranks.Comm) {
		writeLine(c, device, []int32{1, 2, 3})
		got := []int32{1, 2, 3}
		readLine(c, got, device)
		check(got[c.Rank()] == 0, "read %v", got)
	})
}
