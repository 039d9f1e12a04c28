package main

import (
	"image/png"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/fem/mesh"
	"github.com/lockstep/lockstep/examples/internal/clitest"
	"github.com/lockstep/lockstep/shm"
)

// solved runs the program, and returns its mesh and the solution that it has saved.
func solved(t *testing.T, nodes int) (*mesh.Mesh, []float64) {
	t.Helper()
	t.Chdir(t.TempDir())
	clitest.Verifies(t, run, "-nodes", strconv.Itoa(nodes), "-ranks", "3")
	file, shape, err := shm.OpenArray[float64]("fem.npy")
	if err != nil || len(shape) != 1 || shape[0] != nodes {
		t.Fatalf("the saved shape is %v: %v", shape, err)
	}
	defer file.Close()
	m, _ := mesh.New(nodes, 1)
	return m, append([]float64{}, file.Slice()...)
}

func TestTheBitsAreTheSameOnAnyNumberOfRanks(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, nodes := range []string{"4", "10", "701"} {
		alone := clitest.Verifies(t, run, "-nodes", nodes, "-ranks", "1")
		for _, n := range []string{"2", "3", "7", "16"} {
			clitest.SameLine(t, "bits", clitest.Verifies(t, run, "-nodes", nodes, "-ranks", n), alone)
		}
	}
}

func TestTheBitsAreTheSameInSeveralProcesses(t *testing.T) {
	clitest.UnderMPIs(t, func(t *testing.T, launch clitest.Launcher) {
		clitest.SameLine(t, "bits", launch("-nodes", "701", "-ranks", "7"), clitest.Verifies(t, run, "-nodes", "701", "-ranks", "1"))
	})
}

// The matrix is dense here, its entries are the cotangents of the triangles' angles, and it is solved by elimination.
func TestTheSavedSolutionEqualsADirectOne(t *testing.T) {
	const n = 150
	m, got := solved(t, n)
	var a [n][n + 1]float64 // and the load, last
	for _, triangle := range m.Triangles {
		for corner, node := range triangle {
			i, j := triangle[(corner+1)%3], triangle[(corner+2)%3]
			point := func(node int) complex128 { return complex(m.Points[node][0], m.Points[node][1]) }
			first, second := point(i)-point(node), point(j)-point(node)
			turn, middle := second*complex(real(first), -imag(first)), (point(i)+point(j))/2
			weight, share := real(turn)/imag(turn)/2, imag(turn)/12*source([2]float64{real(middle), imag(middle)})
			a[i][i], a[j][j], a[i][j], a[j][i] = a[i][i]+weight, a[j][j]+weight, a[i][j]-weight, a[j][i]-weight
			a[i][n], a[j][n] = a[i][n]+share, a[j][n]+share
		}
	}
	for node := range a {
		if m.Boundary[node] {
			a[node] = [n + 1]float64{}
			a[node][node] = 1
		}
	}
	for pivot := range a {
		for row := range a {
			for column, factor := 0, a[row][pivot]/a[pivot][pivot]; row != pivot && column <= n; column++ {
				a[row][column] -= factor * a[pivot][column]
			}
		}
	}
	for node := range a {
		if want := a[node][n] / a[node][node]; !(math.Abs(got[node]-want) < 1e-9) {
			t.Errorf("node %d has %v, want %v", node, got[node], want)
		}
	}
}

func TestTheErrorFallsAsTheSquareOfTheSpacing(t *testing.T) {
	coarse, fine := largestError(solved(t, 400)), largestError(solved(t, 6400))
	if ratio := coarse / fine; !(8 < ratio && ratio < 32) {
		t.Errorf("a quarter of the spacing takes the error from %.1e to %.1e", coarse, fine)
	}
}

func TestThePictureIsRedWhereTheSolutionIsHighAndBlueWhereItIsLow(t *testing.T) {
	solved(t, 300)
	file, err := os.Open("fem.png")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	img, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	for pixel := range side * side {
		column, row := pixel%side, pixel/side
		want := exact([2]float64{float64(column) / side, 1 - float64(row)/side})
		if red, _, blue, alpha := img.At(column, row).RGBA(); alpha == 0 || want > 0.1 && red <= blue || want < -0.1 && blue <= red {
			t.Fatalf("pixel (%d, %d) is %v, where the solution is %.2f", column, row, img.At(column, row), want)
		}
	}
}

func TestBadFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	clitest.Refuses(t, run, map[string]string{"-nodes 3": "-nodes 3", "-ranks -2": "-2", "-fast": "-fast", "-nodes 9 -o no/such.png": "no/such.png"})
	if err := run(t.Context(), strings.Fields("-nodes 9 -save no/such.npy"), t.Output()); err == nil || !strings.Contains(err.Error(), "no/such.npy") {
		t.Errorf("a path that cannot be saved to: %v", err)
	}
}
