package count_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/testkit/count"
)

var (
	table  = flag.Bool("table", false, "count every size on every machine, and print the counts")
	update = flag.Bool("update", false, "count every size on every machine, and rewrite "+goldenRatios)
)

func full() bool {
	return *table || *update || os.Getenv("LOCKSTEP_TEST_GIANT") != "" && !testing.Short() && !race.Enabled
}

const (
	element = 8
	largest = 16 << 20
	// steepest is the most by which one more element may raise or lower the time, but see steepestRise.
	steepest = 1.5
)

// steepestRise returns the most by which one more element than bytes may raise the time.
// Data that outgrows a slot's own line adds the fetch of a second line to every hand-off.
func steepestRise(bytes int) float64 {
	if bytes == meet.Inline {
		return 1.7
	}
	return steepest
}

// quick returns a counter whose tiles are as long as any slice, which changes no count but Operations.
func quick(m count.Machine) *count.Counter {
	sizes := count.Defaults()
	sizes.Tile = 1 << 30
	return count.New(m, sizes)
}

// A row is one call of one size on one machine.
type row struct {
	count.Result
	machine count.Machine
	bytes   int
	bound   count.Bound
	barrier float64 // the time of our own rendezvous
	// These are the time and the bound with one more element, where that was counted.
	next, nextBound float64
}

func (r row) ratio() float64 { return r.Time / r.bound.Time() }

// givenRendezvous is the ratio if our Barrier were the quickest rendezvous that there is.
func (r row) givenRendezvous() float64 {
	b := r.bound
	b.Rendezvous = r.barrier
	return r.Time / b.Time()
}

func (r row) String() string { return fmt.Sprintf("%d B on %v, %s", r.bytes, r.machine, r.Form) }

// edges returns the sizes after which something changes: a form, a slot's room, or a count of lines.
func edges(c *count.Counter) (sizes []int) {
	for _, bytes := range append(c.Plan.Tuning.Thresholds(), element, 2*element, meet.Inline, 64, 2*c.Plan.Tuning.Stage) {
		sizes = append(sizes, max(element, bytes/element*element))
	}
	return sizes
}

func sweepOne(c *count.Counter, call count.Call) (rows []row) {
	edges := edges(c)
	sizes := append(slices.Clone(edges), 64<<10, 1<<20)
	for bytes := element; bytes <= largest && full(); bytes *= 2 {
		sizes = append(sizes, bytes)
	}
	if strings.HasSuffix(call.Name, "arrier") {
		sizes = []int{element}
	}
	slices.Sort(sizes)
	root := c.Size() / 3 // in no way special
	barrier := c.Count(count.Named("Barrier"), 0, 0).Time
	at := func(bytes int) row {
		r := row{Result: c.Count(call, bytes, root), machine: c.Machine, bytes: bytes, bound: c.Bound(call, bytes, root), barrier: barrier}
		r.Looks = nil
		return r
	}
	for _, bytes := range slices.Compact(sizes) {
		if bytes > math.MaxInt/4/c.Size() { // a 32-bit program could not hold all the blocks
			break
		}
		if len(rows) == 0 || rows[len(rows)-1].bytes != bytes {
			rows = append(rows, at(bytes))
		}
		if len(sizes) > 1 && slices.Contains(edges, bytes) {
			next := at(bytes + element)
			rows[len(rows)-1].next, rows[len(rows)-1].nextBound = next.Time, next.bound.Time()
			rows = append(rows, next)
		}
	}
	return rows
}

// sweep has each call's rows, by its name.
var sweep = sync.OnceValue(func() map[string][]row {
	machines := count.Machines
	if !full() {
		machines = slices.DeleteFunc(slices.Clone(machines), func(m count.Machine) bool { return m.Size() > 64 })
	}
	if race.Enabled { // there is one goroutine, so it has nothing to find
		machines = machines[:1]
	}
	rows := map[string][]row{}
	for _, m := range machines {
		c := quick(m)
		for _, call := range count.Calls {
			rows[call.Name] = append(rows[call.Name], sweepOne(c, call)...)
		}
	}
	return rows
})

func worst(rows []row, by func(row) float64) row {
	return slices.MaxFunc(rows, func(a, b row) int { return cmp.Compare(by(a), by(b)) })
}

func (r row) step() float64 { return r.next / r.Time }

func printTable() {
	const format = "%-18v %-12v %9v %-7v %9v %11v %11v %11v %11v %10v %6v\n"
	whole := func(x float64) string { return fmt.Sprintf("%.0f", x) }
	fmt.Println("Hand-offs are those on the longest chain: in all, between L3s, and between sockets.")
	fmt.Println("Transfers are lines. Bytes are the most payload that crosses one boundary one way.")
	for _, call := range count.Calls {
		fmt.Printf("\n"+format, "call", "machine", "bytes", "form", "hand-offs", "transfers", "L3 bytes", "socket bytes", "model ns", "bound ns", "ratio")
		for _, r := range sweep()[call.Name] {
			h := r.HandOffs
			fmt.Printf(format, call.Name, r.machine, r.bytes, r.Form, fmt.Sprintf("%d/%d/%d", h[count.Core], h[count.L3], h[count.Socket]),
				r.Transfers, r.Across[count.L3], r.Across[count.Socket], whole(r.Time), whole(r.bound.Time()), fmt.Sprintf("%.2f", r.ratio()))
		}
	}
	fmt.Println("\nThe worst of each call, as docs/scaling.md has it, and its steepest step:")
	for _, call := range count.Calls {
		rows := sweep()[call.Name]
		step := worst(rows, row.step)
		fmt.Printf("| %s | %v | at %v; %.3f× after %v\n", call.Name, summarise(rows), worst(rows, row.ratio), step.step(), step)
	}
}

// checkRows reports the first row of each call of which fault has something to say, and then the advice.
func checkRows(t *testing.T, advice string, fault func(row) string) {
	t.Helper()
	for _, call := range count.Calls {
		faulty := slices.DeleteFunc(slices.Clone(sweep()[call.Name]), func(r row) bool { return fault(r) == "" })
		if len(faulty) > 0 {
			t.Errorf("%s of %v: %s (the first of %d cases); %s", call.Name, faulty[0], fault(faulty[0]), len(faulty), advice)
		}
	}
}

func TestNoCountBeatsItsBound(t *testing.T) {
	if *table {
		printTable()
	}
	checkRows(t, "its demand in bound.go is too high, or its algorithm leaves work out", func(r row) string {
		for b, name := range []string{count.L3: "L3", count.Socket: "socket"} {
			if name != "" && float64(r.Across[b]) < r.bound.Across[b]*(1-1e-9) {
				return fmt.Sprintf("%d B enter or leave the busiest %s, below the bound of %.0f B from crossings and busiest", r.Across[b], name, r.bound.Across[b])
			}
		}
		least := r.bound.Time()
		if r.Form == count.Lent {
			least = r.bound.IfLent()
		}
		if r.Time < least*(1-1e-9) {
			return fmt.Sprintf("it takes %.0f ns, below the bound of %.0f ns from %+.4v", r.Time, least, r.bound)
		}
		return ""
	})
}

const seeLimit = "if its form changes there, move the limit in staged or eager, in internal/tuning/choose.go"

// A second element in each block of an Alltoall doubles the bound itself, and the time may follow that.
func TestOneMoreElementIsNoCliff(t *testing.T) {
	checkRows(t, seeLimit, func(r row) string {
		if most := max(steepestRise(r.bytes), r.nextBound/r.bound.Time()); r.step() > most {
			return fmt.Sprintf("one more element takes %.2f× as long, and at most %.2f× is allowed", r.step(), most)
		}
		return ""
	})
}

// A threshold that comes too late shows as a fall in the time, when the form changes at last.
func TestNoCallKeepsAMuchWorseForm(t *testing.T) {
	checkRows(t, seeLimit, func(r row) string {
		if r.next > 0 && r.step() < 1/steepest {
			return fmt.Sprintf("one more element takes only %.2f× as long, and at least %.2f× is needed", r.step(), 1/steepest)
		}
		return ""
	})
}
