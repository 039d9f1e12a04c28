package mesh

import "slices"

type point struct{ x, y int64 }

func (p point) minus(q point) point { return point{p.x - q.x, p.y - q.y} }
func (p point) cross(q point) int64 { return p.x*q.y - p.y*q.x }
func (p point) square() int64       { return p.x*p.x + p.y*p.y }

// A triangulation holds three corners for each triangle, anticlockwise. An edge is an index
// of corners: it leads from that corner to the next of its triangle.
type triangulation struct {
	points  []point
	corners []int32
}

func next(edge int32) int32     { return edge - edge%3 + (edge+1)%3 }
func previous(edge int32) int32 { return next(next(edge)) }

// turn is positive if a, b and c go anticlockwise, and zero if they lie on a line.
func (t *triangulation) turn(a, b, c int32) int64 {
	return t.points[b].minus(t.points[a]).cross(t.points[c].minus(t.points[a]))
}

// inCircle reports whether d lies inside the circle through a, b and c, which go anticlockwise.
func (t *triangulation) inCircle(a, b, c, d int32) bool {
	p, q, r := t.points[a].minus(t.points[d]), t.points[b].minus(t.points[d]), t.points[c].minus(t.points[d])
	return p.square()*q.cross(r)+q.square()*r.cross(p)+r.square()*p.cross(q) > 0
}

// fillStrip triangulates between the rows of nodes [lower, upper) and [upper, end). They bound
// a monotone polygon, so one sweep from left to right does it.
func (t *triangulation) fillStrip(lower, upper, end int32) {
	below, above := lower+1, upper+1
	open := []int32{upper, lower} // the edge of what is filled, from the upper row to the lower
	for below < upper || above < end {
		if below < upper && t.points[below].x <= t.points[above].x { // so the upper row ends last
			for n := len(open); n > 1 && t.turn(open[n-2], open[n-1], below) > 0; n-- {
				t.corners = append(t.corners, open[n-2], open[n-1], below)
				open = open[:n-1]
			}
			open = append(open, below)
			below++
		} else {
			for len(open) > 1 && t.turn(open[0], open[1], above) > 0 {
				t.corners = append(t.corners, open[0], open[1], above)
				open = slices.Delete(open, 0, 1)
			}
			open = slices.Insert(open, 0, above)
			above++
		}
	}
}

// edgesByNode returns a function that lists the edges which leave a node.
func (t *triangulation) edgesByNode() func(node int32) []int32 {
	starts, edges := make([]int32, len(t.points)+1), make([]int32, len(t.corners))
	for _, node := range t.corners {
		starts[node]++
	}
	for node := range t.points {
		starts[node+1] += starts[node]
	}
	for edge, node := range t.corners {
		starts[node]--
		edges[starts[node]] = int32(edge)
	}
	return func(node int32) []int32 { return edges[starts[node]:starts[node+1]] }
}

// noTwin is the twin of an edge on the boundary.
const noTwin = -1

// twins returns, for each edge, the one that joins the same nodes the other way.
func (t *triangulation) twins() []int32 {
	leaving, twins := t.edgesByNode(), slices.Repeat([]int32{noTwin}, len(t.corners))
	for edge, from := range t.corners {
		for _, back := range leaving(t.corners[next(int32(edge))]) {
			if t.corners[next(back)] == from {
				twins[edge] = back
			}
		}
	}
	return twins
}

// makeDelaunay flips edges until no triangle's circle holds a node, as Lawson did.
func (t *triangulation) makeDelaunay() {
	twins := t.twins()
	join := func(edge, twin int32) {
		twins[edge] = twin
		if twin != noTwin {
			twins[twin] = edge
		}
	}
	var suspects []int32
	for first := range int32(len(t.corners)) {
		for suspects = append(suspects, first); len(suspects) > 0; {
			ab := suspects[len(suspects)-1]
			suspects = suspects[:len(suspects)-1]
			ba := twins[ab]
			if ba == noTwin {
				continue
			}
			ca, db := previous(ab), previous(ba)
			a, b, c, d := t.corners[ab], t.corners[ba], t.corners[ca], t.corners[db]
			if !t.inCircle(a, b, c, d) {
				continue
			}
			// The triangles abc and bad become dbc and cad.
			t.corners[ab], t.corners[ba] = d, c
			join(ab, twins[db])
			join(ba, twins[ca])
			join(ca, db)
			suspects = append(suspects, ab, next(ab), ba, next(ba))
		}
	}
}
