package count_test

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/count"
)

// goldenRatios has a line for each call: its name, and its summary over every machine and size.
const goldenRatios = "testdata/ratios.golden"

// A summary is a call's worst ratios, in the order of the columns of docs/scaling.md.
type summary [columns]float64

const (
	anySize = iota
	givenOurRendezvous
	atLargest
	anyLender  // the bound of lending over the bound, at the sizes that the call lends
	overLender // the time at those sizes, over the bound of lending
	columns
)

func (s summary) String() string {
	cells := make([]string, len(s))
	for i, ratio := range s {
		cells[i] = fmt.Sprintf("%.1f", ratio)
		if ratio == 0 {
			cells[i] = "–"
		}
	}
	return strings.Join(cells, " | ")
}

// summarise rounds to tenths: our times up, and what no lender can beat down.
func summarise(rows []row) (s summary) {
	up := func(column int, ratio float64) { s[column] = max(s[column], math.Ceil(10*ratio*(1-1e-9))/10) }
	for _, r := range rows {
		up(anySize, r.ratio())
		up(givenOurRendezvous, r.givenRendezvous())
		if r.bytes == largest {
			up(atLargest, r.ratio())
		}
		if r.Form == count.Lent {
			s[anyLender] = max(s[anyLender], math.Floor(10*r.bound.IfLent()/r.bound.Time())/10)
			up(overLender, r.Time/r.bound.IfLent())
		}
	}
	return s
}

func (s summary) exceeds(limits summary) bool {
	for i := range s {
		if s[i] > limits[i] {
			return true
		}
	}
	return false
}

func writeGolden(t *testing.T) {
	var text strings.Builder
	for _, call := range count.Calls {
		fmt.Fprintf(&text, "%-18s %4.1f\n", call.Name, summarise(sweep()[call.Name]))
	}
	unbracketed := strings.NewReplacer("[", "", "]", "").Replace(text.String())
	if err := os.WriteFile(goldenRatios, []byte(unbracketed), 0o600); err != nil {
		t.Fatal(err)
	}
}

func readGolden(t *testing.T) map[string]summary {
	text, err := os.ReadFile(goldenRatios)
	if err != nil {
		t.Fatal(err)
	}
	golden := map[string]summary{}
	for line := range strings.Lines(string(text)) {
		var name string
		var s summary
		if _, err := fmt.Sscan(line, &name, &s[anySize], &s[givenOurRendezvous], &s[atLargest], &s[anyLender], &s[overLender]); err != nil {
			t.Fatalf("%s has the line %q: %v", goldenRatios, line, err)
		}
		golden[name] = s
	}
	return golden
}

// A partial sweep sees only some of the cases, so its ratios may be lower. So may a 32-bit one's.
func TestEachCallKeepsItsRatiosToItsBounds(t *testing.T) {
	if *update {
		writeGolden(t)
	}
	golden := readGolden(t)
	for name, rows := range sweep() {
		got, want := summarise(rows), golden[name]
		if got.exceeds(want) || full() && strconv.IntSize == 64 && got != want {
			t.Errorf("%s has ratios %v, not %v; if that is meant, run this test with -update", name, got, want)
		}
	}
}

func TestTheDocsQuoteTheGoldenRatios(t *testing.T) {
	page, err := os.ReadFile("../../../docs/scaling.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, s := range readGolden(t) {
		if row := fmt.Sprintf("| %s | %v |", name, s); !strings.Contains(string(page), row) {
			t.Errorf("docs/scaling.md has no row that begins %s", row)
		}
	}
}
