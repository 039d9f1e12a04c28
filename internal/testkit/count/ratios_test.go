package count_test

import (
	"fmt"
	"math"
	"os"
	"slices"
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
	const advice = "run go test ./internal/testkit/count -update"
	for name, rows := range sweep() {
		got := summarise(rows)
		switch want, ok := golden[name]; {
		case !ok:
			t.Errorf("%s has no line for %s; %s", goldenRatios, name, advice)
		case full() && strconv.IntSize == 64 && got != want:
			t.Errorf("%s has ratios %v, not %v; if that is meant, %s", name, got, want, advice)
		case got.exceeds(want):
			t.Errorf("%s has ratios of at least %v (not all cases were counted), not %v; if that is meant, %s", name, got, want, advice)
		}
	}
	for name := range golden {
		if sweep()[name] == nil {
			t.Errorf("%s has a line for %s, which is not in Calls; if that is meant, %s", goldenRatios, name, advice)
		}
	}
}

// docsRows returns the rows of the tables under a heading of docs/scaling.md, without their heads.
func docsRows(t *testing.T, heading string) (rows []string) {
	t.Helper()
	page, err := os.ReadFile("../../../docs/scaling.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, ok := strings.Cut(string(page), "## "+heading)
	if !ok {
		t.Fatalf("docs/scaling.md has no heading %q", heading)
	}
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "|---") {
			rows = rows[:len(rows)-1]
		} else if strings.HasPrefix(line, "|") {
			rows = append(rows, strings.TrimSpace(line))
		}
	}
	return rows
}

// cell returns that of a row's column, counted from 0.
func cell(row string, column int) string {
	return strings.TrimSpace(strings.Split(row, "|")[1+column])
}

// needDocsRows checks that the rows under a heading begin as those wanted do, one for one, and returns them.
func needDocsRows(t *testing.T, heading string, wanted []string) (found []string) {
	t.Helper()
	rows := docsRows(t, heading)
	for _, want := range wanted {
		if i := slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(row, want) }); i >= 0 {
			found = append(found, rows[i])
			rows = slices.Delete(rows, i, i+1)
		} else {
			t.Errorf("under %q, docs/scaling.md needs a row that begins %s", heading, want)
		}
	}
	for _, row := range rows {
		t.Errorf("under %q, docs/scaling.md has the stale row %s", heading, row)
	}
	return found
}

func TestTheDocsQuoteTheGoldenRatios(t *testing.T) {
	const why = "Why a call is beyond 2×"
	reasons := map[string]bool{}
	for _, row := range docsRows(t, why) {
		reasons[strings.ToLower(cell(row, 0))] = true
	}
	golden := readGolden(t)
	var wanted []string
	for name, s := range golden {
		wanted = append(wanted, fmt.Sprintf("| %s | %v |", name, s))
	}
	for _, row := range needDocsRows(t, "Time over bound", wanted) {
		name := cell(row, 0)
		given := strings.Trim(strings.TrimPrefix(row, fmt.Sprintf("| %s | %v |", name, golden[name])), " |")
		if golden[name][anySize] <= 2 {
			if given != "" {
				t.Errorf("%s is within 2×, and docs/scaling.md gives it the reason %q", name, given)
			}
			continue
		}
		for reason := range strings.SplitSeq(given, "; ") {
			if !reasons[strings.ToLower(reason)] {
				t.Errorf("%s is beyond 2×, so its row of docs/scaling.md must end in reasons from %q, and has %q; make counts shows its worst case", name, why, reason)
			}
		}
	}
}
