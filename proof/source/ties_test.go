package source_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/proof/source"
)

func TestTheModelsQuoteTheCodeAsItIs(t *testing.T) {
	if _, err := source.Ties("../.."); err != nil {
		t.Error(err)
	}
}

const code = `package p

func (g *Guard) Enter() {
	g.depth++
	g.busy.Store(true)
	if g.raised.Load() && g.depth+1 > 0 {
		panic("failed")
	}
	g.Check()
}
`

const model = `/* A model.
 *
 * Code: p.go Guard.Enter
 *   g.depth++
 *   g.busy.Store(true)  => NO_MARK
 *   g.raised.Load() && g.depth+1 > 0
 *   g.Check()  => NO_LOOK
 *
 * Faults: NO_MARK
 * Faults: NO_LOOK
 */
#ifndef NO_MARK
#endif
#ifndef NO_LOOK
#endif
`

func TestATieLocatesItsQuote(t *testing.T) {
	ties, err := source.Ties(tree(t, map[string]string{"p.go": code, "proof/m.pml": model}))
	var got string
	for _, tie := range ties {
		got += tie.Model + " " + tie.Path + " " + code[tie.Start:tie.End] + "|" + tie.Fault + "\n"
	}
	const want = "m p.go g.depth++|\nm p.go g.busy.Store(true)|NO_MARK\nm p.go g.raised.Load() && g.depth+1 > 0|\nm p.go g.Check()|NO_LOOK\n"
	if err != nil || got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestATieBreaksWhenEitherSideChanges(t *testing.T) {
	for _, c := range []struct{ old, changed, want string }{
		{"\tg.Check()\n", "", `lacks "g.Check()"`},
		{"> 0 {", "> 0 && g.ready {", `lacks "g.raised.Load() &&`},
		{"\tg.depth++\n\tg.busy.Store(true)\n", "\tg.busy.Store(true)\n\tg.depth++\n", `"g.busy.Store(true)" in another order`},
		{"\tg.Check()\n", "\tg.Check()\n\tg.Check()\n", "no model quotes the guard p.go:10"},
		{"\tg.Check()\n", "\tg.Check()\n\tn = g.count.Add(1)\n", "no model quotes the atomic p.go:10"},
		{") Enter", ") Begin", `no function "Guard.Enter"`},
		{"Code: p.go", "Code: gone.go", "gone.go"},
		{" * Faults: NO_LOOK\n", "", "no Faults line lists NO_LOOK"},
		{"#ifndef NO_LOOK", "#ifndef NO_LOOKING /* NO_LOOK */", "does not use the fault NO_LOOK"},
	} {
		change := strings.NewReplacer(c.old, c.changed).Replace
		_, err := source.Ties(tree(t, map[string]string{"p.go": change(code), "proof/m.pml": change(model)}))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q for %q, want %q, got: %v", c.changed, c.old, c.want, err)
		}
	}
}
