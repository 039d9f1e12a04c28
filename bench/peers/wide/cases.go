package main

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/topo"
)

// A job is one case. Its name says all about it, as in call=Gatherv/bytes=20480/type=float64/use=rewritten/….
type job string

func (j job) String() string { return string(j) }

// text returns the value of one of j's traits, or "" if it has none.
func (j job) text(trait string) string {
	_, rest, _ := strings.Cut("/"+string(j), "/"+trait+"=")
	value, _, _ := strings.Cut(rest, "/")
	return value
}

func (j job) number(trait string) int {
	n, _ := strconv.Atoi(j.text(trait))
	return n
}

// sized returns j with another size.
func (j job) sized(bytes int) job {
	return job(strings.Replace(string(j), "/bytes="+j.text("bytes"), fmt.Sprint("/bytes=", bytes), 1))
}

// A trait is one way in which the cases of a call differ, besides their size. Each is also a flag.
type trait struct {
	name, usage string
	// choices returns the values that are drawn from, some of them several times, given the traits before. It
	// returns none if the call lacks the trait. The first is the plain one, and "" is left out of the name.
	choices func(r *row, j job, ranks int) []string
}

var traits = []trait{
	{"type", "element types, such as float64,uint8", func(r *row, _ job, _ int) (names []string) {
		for _, e := range elements {
			if (e.name != "loc" || r.has(reduces) && r.group != ghosts) && (e.size >= 8 || !r.has(single)) {
				names = append(names, e.name)
			}
		}
		return onlyIf(!r.has(empty), names...)
	}},
	{"use", "uses of the buffers: rewritten, still, cold", func(r *row, _ job, _ int) []string {
		return onlyIf(!r.has(empty), "rewritten", "rewritten", "still", "cold")
	}},
	{"op", "operators, such as Sum,Func", func(r *row, j job, _ int) []string {
		if !r.has(reduces) {
			return nil
		}
		ops := elementOf(j).ops
		if r.group == ghosts { // C has a loop of its own for each
			ops = append(onlyIf(slices.Contains(ops, "Max"), "Max"), "Sum")
		}
		return append(onlyIf(slices.Contains(ops, "Sum"), "Sum", "Sum"), ops...)
	}},
	{"root", "rotating or fixed", func(r *row, _ job, _ int) []string { return onlyIf(r.has(rooted), "rotating", "fixed") }},
	{"counts", "uneven or even, in the v forms, or home, where most of a Route's elements stay", func(r *row, _ job, _ int) []string {
		return append(onlyIf(r.group == vForms, "uneven"), onlyIf(r.has(routed), "home")...)
	}},
	{"grid", "grids of ranks, with p after a periodic dimension, such as 1x2p", func(r *row, _ job, ranks int) []string {
		if r.name == "NeighborAlltoall" && ranks <= 2 { // Intel MPI swaps the blocks if both neighbours are one rank
			return []string{strconv.Itoa(ranks)}
		}
		return grids(ranks, r.dims())
	}},
	{"width", "widths of halos", func(r *row, _ job, _ int) []string { return onlyIf(r.group == halos, "1", "2", "3") }},
	{"index", "patterns of ghosts: sorted, run, runs, mixed", func(r *row, _ job, _ int) []string {
		return onlyIf(r.group == ghosts, sorted, oneRun, runs, mixed)
	}},
	{"window", "numbers of messages in flight", func(r *row, _ job, _ int) []string { return onlyIf(r.has(windowed), "64", "32", "16", "8", "4") }},
	{"lengths", "numbers of lengths that the calls take in turn, such as 16", func(r *row, _ job, _ int) []string {
		return onlyIf(!r.has(single|empty|routed) && r.group != halos && r.group != ghosts, "", "", "", "", "", "", "", "16")
	}},
	{"late", "µs by which the last rank is late for each call", func(r *row, _ job, _ int) []string {
		return onlyIf(r.group != noCall, append(make([]string, 45), "5", "30", "600")...)
	}},
}

// grids returns the evenest grid of so many dimensions, turned every way and with every choice of periodic
// dimensions. The first splits the last dimension, and wraps it alone.
func grids(ranks, dims int) (names []string) {
	even, _ := topo.Dims(ranks, make([]int, dims)...)
	for turn := range dims {
		for wraps := range 1 << dims {
			var sides []string
			for d := range dims {
				sides = append(sides, strconv.Itoa(even[(d+turn+1)%dims])+strings.Repeat("p", (wraps^1)>>(dims-1-d)&1))
			}
			names = append(names, strings.Join(sides, "x"))
		}
	}
	return names
}

func elementOf(j job) *element {
	name := cmp.Or(j.text("type"), "float64")
	if i := slices.IndexFunc(elements, func(e *element) bool { return e.name == name }); i >= 0 {
		return elements[i]
	}
	return &element{}
}

// A mix says which cases to make.
type mix struct {
	seed  uint64
	n     int                 // cases of each call
	bytes []int               // if not nil, the sizes of each call, whose other traits are then plain
	given map[string][]string // by trait, the values that are all taken in place of drawing one
}

const leastBytes, mostBytes = 8, 4 << 20

// jobs returns the mix's cases. Each call has a generator to itself, so a new call leaves the others' cases as they were.
func (m mix) jobs(ranks int) (jobs []job, err error) {
	for i := range rows {
		r, name := &rows[i], fnv.New64()
		name.Write([]byte(r.name))
		random, n := rand.New(rand.NewPCG(m.seed, name.Sum64())), m.n
		switch {
		case m.bytes != nil:
			n = len(m.bytes)
		case r.has(single|empty) || r.group == noCall:
			n = (n + 3) / 4
		}
		for k := range n {
			// The k-th size comes from the k-th of n equal parts of the range, which keeps the means of two seeds close.
			position := (float64(k) + random.Float64()) / float64(n)
			for _, j := range m.withTraits(r, ranks, random) {
				s, err := newSpec(j, ranks)
				if err != nil {
					return nil, err
				}
				if m.bytes != nil {
					s = s.resized(m.bytes[k])
				} else {
					s = s.resized(int(leastBytes * math.Pow(float64(s.largest())/leastBytes, position)))
				}
				if s.fits() && !slices.Contains(jobs, s.job) {
					jobs = append(jobs, s.job)
				}
			}
		}
	}
	return jobs, nil
}

// withTraits returns a case of a call for each combination of the given traits. Its size is still to be set.
func (m mix) withTraits(r *row, ranks int, random *rand.Rand) []job {
	jobs := []job{job("call=" + r.name + "/bytes=0")}
	for _, t := range traits {
		var longer []job
		drawn := random.Uint32()
		for _, j := range jobs {
			choices, values := t.choices(r, j, ranks), m.given[t.name]
			switch {
			case len(choices) == 0:
				values = []string{""}
			case values != nil:
			case m.bytes != nil:
				values = choices[:1]
			default:
				values = []string{choices[drawn%uint32(len(choices))]}
			}
			for _, v := range values {
				switch {
				case v == "":
					longer = append(longer, j)
				case suits(t.name, v, choices):
					longer = append(longer, j+job("/"+t.name+"="+v))
				}
			}
		}
		jobs = longer
	}
	return jobs
}

// suits reports whether a call with these choices can take a value that was given for all calls.
func suits(trait, value string, choices []string) bool {
	switch trait {
	case "grid":
		return strings.Count(value, "x") == strings.Count(choices[0], "x")
	case "counts":
		return value == "even" || slices.Contains(choices, value)
	case "width", "window", "lengths", "late":
		n, err := strconv.Atoi(value)
		return err == nil && n > 0
	}
	return slices.Contains(choices, value)
}

// A spec is a job as a number of ranks will run it.
type spec struct {
	job
	row           *row
	element       *element
	op            string
	ranks, n      int // n is the elements that the job's bytes make
	uneven, home  bool
	grid          topo.Cart
	shape         []int // of a halo's block
	width, window int
	planned       []plan // by rank, once the case is to be run
}

func newSpec(j job, ranks int) (_ *spec, err error) {
	s := &spec{
		job: j, row: j.call(), element: elementOf(j), op: cmp.Or(j.text("op"), "Sum"),
		ranks: ranks, uneven: j.text("counts") == "uneven", home: j.text("counts") == "home", width: max(1, j.number("width")), window: max(1, j.number("window")),
	}
	var dims []int
	var periodic []bool
	for side := range strings.SplitSeq(cmp.Or(j.text("grid"), strconv.Itoa(ranks)), "x") {
		n, _ := strconv.Atoi(strings.TrimSuffix(side, "p"))
		dims, periodic = append(dims, n), append(periodic, strings.HasSuffix(side, "p"))
	}
	if s.grid, err = topo.NewCart(dims, periodic); err != nil || s.grid.Size() != ranks {
		return nil, fmt.Errorf("%q is no grid of %d ranks", j.text("grid"), ranks)
	}
	return s.resized(j.number("bytes")), nil
}

// resized returns the case that is nearest to a size: one rank's contribution, one of its blocks, one face of its halo, or the ghosts that it has of one neighbour.
func (s spec) resized(bytes int) *spec {
	switch s.n = max(1, bytes/s.element.size); {
	case s.row.has(empty):
		s.n = 0
	case s.row.has(single):
		s.n = 1
	case s.row.group == halos:
		s.shape, s.n = s.haloShape(s.n / s.width)
		s.n *= s.width
	}
	s.job = s.sized(s.n * s.element.size)
	return &s
}

// fits reports whether the buffers are of a bearable size. A halo's block is far larger than its faces, and a Route has a table.
func (s *spec) fits() bool {
	const mostCells = 4 << 20
	src, dst := s.longest()
	if s.row.group == ghosts && src+dst > mostCells { // each has a place in several lists
		return false
	}
	return (src+dst)*s.element.size <= min(40<<20, 1<<30/s.ranks) && (s.row.group != halos && !s.row.has(routed) || src <= mostCells)
}

// largest returns the size up to which the case is drawn.
func (s *spec) largest() int {
	bytes := mostBytes
	for bytes > leastBytes && !s.resized(bytes).fits() {
		bytes = bytes * 3 / 4
	}
	return bytes
}

// The kinds of case that are listed apart, and count in no figure.
const (
	runsAhead = "Short calls in which an MPI's sender returns without meeting anyone"
	userOp    = "Func, which Go cannot inline"
	lateRank  = "A late rank"
	onlyLoop  = "No call: the loop alone, in Go over C"
)

// apart returns why j is listed apart, or "" if it counts.
func (j job) apart() string {
	switch r := j.call(); {
	case r.group == noCall:
		return onlyLoop
	case j.text("late") != "":
		return lateRank
	case j.text("op") == "Func":
		return userOp
	case (j.text("root") == "fixed" || r.has(scans)) && j.number("bytes") < 256:
		return runsAhead
	}
	return ""
}

func (j job) call() *row { return &rows[j.callIndex()] }

func (j job) callIndex() int {
	return slices.IndexFunc(rows, func(r row) bool { return r.name == j.text("call") })
}
