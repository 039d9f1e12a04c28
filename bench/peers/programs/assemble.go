package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/lockstep/lockstep/examples/fem/mesh"
)

// A meshFile is a mesher's output. On disk its fields follow each other, in the machine's byte order.
type meshFile struct {
	xy       []float64 // two for each node
	boundary []bool
	corners  []int32 // three for each triangle, anticlockwise
}

func (j meshJob) path(dir string) string { return filepath.Join(dir, fmt.Sprint("mesh", j.rows)) }

func (j meshJob) writeInput(dir string) error {
	m, err := mesh.New(j.rows, 1)
	if err != nil {
		return err
	}
	var corners []int32
	for _, t := range m.Triangles {
		corners = append(corners, int32(t[0]), int32(t[1]), int32(t[2]))
	}
	var file bytes.Buffer
	order := binary.NativeEndian
	err = errors.Join(binary.Write(&file, order, m.Points), binary.Write(&file, order, m.Boundary), binary.Write(&file, order, corners))
	return errors.Join(err, os.WriteFile(j.path(dir), file.Bytes(), 0o600))
}

// readInput reads the mesh, and then starts the clock.
func (j meshJob) readInput(e *entry) (*meshFile, error) {
	data, err := os.ReadFile(j.path(e.inputs))
	if err != nil {
		return nil, err
	}
	const nodeBytes, cornerBytes = 2*8 + 1, 4
	m := &meshFile{make([]float64, 2*j.rows), make([]bool, j.rows), make([]int32, (len(data)-nodeBytes*j.rows)/cornerBytes)}
	file, order := bytes.NewReader(data), binary.NativeEndian
	err = errors.Join(binary.Read(file, order, m.xy), binary.Read(file, order, m.boundary), binary.Read(file, order, m.corners))
	debug.FreeOSMemory() // or Go would begin with pages that it has touched, and C would not
	e.start = time.Now()
	return m, err
}

// assemble returns rows [lo, hi) of the stiffness matrix, and adds those rows' loads to b.
//
// A node on the boundary has only a zero on the diagonal, and no load. So it stays zero in every
// vector, and its column in other rows does no harm.
func (m *meshFile) assemble(lo, hi int, b []float64) csr {
	inside := func(node int32) bool { return uint(int(node)-lo) < uint(hi-lo) && !m.boundary[node] }
	ptr := make([]int32, hi-lo+1)
	for _, node := range m.corners { // a node inside has as many neighbours as triangles
		if inside(node) {
			ptr[int(node)-lo+1]++
		}
	}
	for row := range hi - lo {
		ptr[row+1] += ptr[row] + 1
	}
	col, val, ends := make([]int32, ptr[hi-lo]), make([]float64, ptr[hi-lo]), make([]int32, hi-lo)
	for row := range ends { // the diagonal comes first
		col[ptr[row]], ends[row] = int32(lo+row), ptr[row]+1
	}
	add := func(row int, node int32, v float64) {
		k := ptr[row] + 1
		for k < ends[row] && col[k] != node {
			k++
		}
		col[k], ends[row] = node, max(ends[row], k+1)
		val[k] += v
		val[ptr[row]] -= v // a row sums to zero
	}
	corner := func(p, q, r int32) {
		row := int(p) - lo
		qx, qy := m.xy[2*q]-m.xy[2*p], m.xy[2*q+1]-m.xy[2*p+1]
		rx, ry := m.xy[2*r]-m.xy[2*p], m.xy[2*r+1]-m.xy[2*p+1]
		twiceArea, dot := qx*ry-qy*rx, qx*rx+qy*ry
		add(row, q, (dot-rx*rx-ry*ry)/(2*twiceArea))
		add(row, r, (dot-qx*qx-qy*qy)/(2*twiceArea))
		b[row] += twiceArea / 6
	}
	for t := m.corners; len(t) >= 3; t = t[3:] {
		if inside(t[0]) {
			corner(t[0], t[1], t[2])
		}
		if inside(t[1]) {
			corner(t[1], t[2], t[0])
		}
		if inside(t[2]) {
			corner(t[2], t[0], t[1])
		}
	}
	return csr{ptr, col, val}
}
