package source

import (
	"errors"
	"fmt"
	"go/ast"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Tie is a model's quote of one statement or condition. The model's header
// comment has a block of them for each function, in that function's order:
//
//	Code: internal/abort/abort.go Guard.Enter
//	  g.depth++
//	  g.busy.Store(true)  => NO_MARK
type Tie struct {
	Model string
	Fault string // the macro under which the model lacks what is quoted, or ""
	Path  string
	Span
}

// Quotes reports whether step is part of what t quotes.
func (t Tie) Quotes(step Step) bool { return t.Path == step.Path && t.Covers(step.Span) }

// Ties reads the ties of the models under root. Its error lists every way in which
// the models and the code have come apart, and the ties that hold are still returned.
func Ties(root string) ([]Tie, error) {
	models, err := os.ReadDir(filepath.Join(root, "proof"))
	if err != nil {
		return nil, err
	}
	r := tieReader{root: root}
	for _, entry := range models {
		if name, ok := strings.CutSuffix(entry.Name(), ".pml"); ok {
			r.readModel(name)
		}
	}
	for _, step := range r.modelled {
		if !slices.ContainsFunc(r.ties, func(t Tie) bool { return t.Quotes(step) }) {
			r.errs = append(r.errs, fmt.Errorf("no model quotes the %v", step))
		}
	}
	return r.ties, errors.Join(r.errs...)
}

type tieReader struct {
	root     string
	ties     []Tie
	modelled []Step // the protocol steps of the functions that are quoted
	errs     []error
}

func (r *tieReader) complain(model, format string, args ...any) {
	r.errs = append(r.errs, fmt.Errorf("proof/%s.pml: %s", model, fmt.Sprintf(format, args...)))
}

var (
	faultsLine = regexp.MustCompile(`(?m)^ \* Faults:(.*)$`)
	codeBlock  = regexp.MustCompile(`(?m)^ \* Code:(.*)((?:\n \*  +\S.*)*)`)
	comment    = regexp.MustCompile(`(?s)/\*.*?\*/`)
	word       = regexp.MustCompile(`\w+`)
)

func (r *tieReader) readModel(model string) {
	text, err := os.ReadFile(filepath.Join(r.root, "proof", model+".pml"))
	if err != nil {
		r.errs = append(r.errs, err)
		return
	}
	header, body, _ := strings.Cut(strings.ReplaceAll(string(text), "\r", ""), "*/")
	var listed []string
	for _, line := range faultsLine.FindAllStringSubmatch(header, -1) {
		listed = append(listed, strings.Fields(line[1])...)
	}
	used := word.FindAllString(comment.ReplaceAllString(body, " "), -1)
	for _, fault := range listed {
		if !slices.Contains(used, fault) {
			r.complain(model, "the model does not use the fault %s", fault)
		}
	}
	for _, block := range codeBlock.FindAllStringSubmatch(header, -1) {
		for _, tie := range r.readBlock(model, block[1], strings.Split(block[2], "\n *")[1:]) {
			if tie.Fault != "" && !slices.Contains(listed, tie.Fault) {
				r.complain(model, "no Faults line lists %s", tie.Fault)
			}
			r.ties = append(r.ties, tie)
		}
	}
}

// readBlock finds the quotes on the lines of one block, each as early as it can be.
func (r *tieReader) readBlock(model, heading string, lines []string) []Tie {
	path, name, _ := strings.Cut(strings.TrimSpace(heading), " ")
	file, err := Read(r.root, path)
	if err != nil {
		r.complain(model, "%v", err)
		return nil
	}
	function := file.functions[name]
	if function == nil || function.Body == nil {
		r.complain(model, "%s has no function %q", path, name)
		return nil
	}
	for _, step := range file.Steps {
		if step.Function == name && step.Kind != Check && !slices.Contains(r.modelled, step) {
			r.modelled = append(r.modelled, step)
		}
	}
	var ties []Tie
	all := quotable(function.Body)
	rest := all
	for _, line := range lines {
		quote, fault, _ := strings.Cut(strings.TrimSpace(line), "  =>")
		isQuoted := func(node ast.Node) bool { return squeeze(file.print(node)) == squeeze(quote) }
		at := slices.IndexFunc(rest, isQuoted)
		switch {
		case at >= 0:
			ties = append(ties, Tie{model, strings.TrimSpace(fault), path, file.span(rest[at])})
			rest = rest[at+1:]
		case slices.ContainsFunc(all, isQuoted):
			r.complain(model, "%s in %s has %q in another order", name, path, quote)
		default:
			r.complain(model, "%s in %s lacks %q", name, path, quote)
		}
	}
	return ties
}

// quotable returns the statements and the whole conditions of body, in order. A
// part of a condition would not do, since the rest could then change unseen.
func quotable(body *ast.BlockStmt) []ast.Node {
	var nodes []ast.Node
	ast.PreorderStack(body, nil, func(node ast.Node, parents []ast.Node) bool {
		if _, ok := node.(ast.Stmt); ok {
			nodes = append(nodes, node)
			return true
		}
		switch parents[len(parents)-1].(type) {
		case *ast.IfStmt, *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.CaseClause:
			nodes = append(nodes, node)
		}
		return true
	})
	return nodes
}

// squeeze drops spaces, which gofmt places by an expression's surroundings.
func squeeze(code string) string { return strings.Join(strings.Fields(code), "") }
