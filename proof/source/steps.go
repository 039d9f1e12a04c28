package source

import (
	"fmt"
	"go/ast"
	"go/printer"
	"go/types"
	"slices"
	"strings"
)

// A Span is the bytes of a file from Start up to End.
type Span struct{ Start, End int }

// A Form is the place of a step in the syntax, which decides how it can be removed.
type Form int

// The forms of a step.
const (
	Statement Form = iota // in a block
	Header                // a statement in the header of an if, a for or a switch
	Condition             // a call whose boolean result is used
)

// A Step is one call that can be removed.
type Step struct {
	Place
	Function string // Name, or Type.Method
	Text     string
	Kind     Kind
	Form     Form
	Span
	// Brace is the offset of the function's closing brace, if the step is a panic
	// and the function has results. Without the panic it may lack a return.
	Brace int
}

func (s Step) String() string {
	return fmt.Sprintf("%s %v %s: %s", s.Kind, s.Place, s.Function, s.Text)
}

// findSteps finds the steps of the files, and complains of a tag that yields none.
func (lib *Library) findSteps() {
	primitives := lib.primitives()
	for _, f := range lib.Files {
		ast.PreorderStack(f.tree, nil, func(node ast.Node, parents []ast.Node) bool {
			if call, ok := node.(*ast.CallExpr); ok {
				lib.consider(f, call, parents[1:], primitives)
			}
			return true
		})
		lib.Steps = append(lib.Steps, f.Steps...)
		for _, tag := range f.tags {
			if tag.Kind != "" && !tag.ofCalls && !f.hasStepAt(tag.Place) {
				lib.complain("%v: the tag \"step: %s\" is on no call that is a statement", tag.Place, tag.Kind)
			}
		}
	}
	for _, p := range primitives {
		if !p.called {
			lib.complain("%v: %s has the tag \"steps: %s\", but no call that can be removed", p.Place, p.name, p.Kind)
		}
	}
}

func (f *File) hasStepAt(at Place) bool {
	return slices.ContainsFunc(f.Steps, func(s Step) bool { return s.Place == at })
}

// consider adds call to the steps of f, if it is one. Its first parent is a declaration.
func (lib *Library) consider(f *File, call *ast.CallExpr, parents []ast.Node, primitives []*primitive) {
	callee := lib.info.Uses[lastName(call.Fun)]
	node, form := place(call, parents)
	if callee == nil || form == Condition && !returnsBool(callee) {
		return
	}
	step := Step{Place: Place{f.Path, lib.line(node.Pos())}, Form: form, Span: lib.span(node)}
	if form != Condition && !f.hasStepAt(step.Place) {
		step.Kind = f.kindByLine(step.Place, callee)
	}
	for _, p := range primitives {
		if p.answers(callee) {
			step.Kind, p.called = p.Kind, true
		}
	}
	if callee == types.Universe.Lookup("panic") {
		if signature, body := enclosing(parents); followsBranch(call, body) {
			step.Kind = Check
			if signature.Results != nil {
				step.Brace = lib.span(body).End - 1
			}
		}
	}
	if step.Kind != "" {
		step.Function, step.Text = fullName(parents[0]), lib.print(node)
		f.Steps = append(f.Steps, step)
	}
}

// kindByLine returns the kind that a tag on its own line gives a call of callee, or "".
func (f *File) kindByLine(at Place, callee types.Object) Kind {
	for _, tag := range f.tags {
		switch {
		case tag.Place != at || tag.ofCalls:
		case tag.Kind != "":
			return tag.Kind
		default:
			return kindInSync(callee)
		}
	}
	return ""
}

func returnsBool(callee types.Object) bool {
	signature, ok := callee.Type().Underlying().(*types.Signature)
	return ok && signature.Results().Len() == 1 && signature.Results().At(0).Type() == types.Typ[types.Bool]
}

// place returns the statement that call makes up, or else call itself.
func place(call *ast.CallExpr, parents []ast.Node) (ast.Node, Form) {
	parent := parents[len(parents)-1]
	switch parent.(type) {
	case *ast.ExprStmt, *ast.DeferStmt, *ast.GoStmt:
	default:
		return call, Condition
	}
	switch parents[len(parents)-2].(type) {
	case *ast.IfStmt, *ast.ForStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt:
		return parent, Header
	}
	return parent, Statement
}

// enclosing returns the innermost function among the parents of a statement.
func enclosing(parents []ast.Node) (*ast.FuncType, *ast.BlockStmt) {
	for _, parent := range slices.Backward(parents) {
		if literal, ok := parent.(*ast.FuncLit); ok {
			return literal.Type, literal.Body
		}
	}
	declaration := parents[0].(*ast.FuncDecl)
	return declaration.Type, declaration.Body
}

// followsBranch reports whether call is in or after a branching statement of body.
// The second covers a check that is written as an early return.
func followsBranch(call *ast.CallExpr, body *ast.BlockStmt) bool {
	for node := range ast.Preorder(body) {
		switch node.(type) {
		case *ast.IfStmt, *ast.CaseClause, *ast.CommClause:
			return node.Pos() < call.Pos()
		}
	}
	return false
}

func fullName(declaration ast.Node) string {
	function, ok := declaration.(*ast.FuncDecl)
	switch {
	case !ok:
		return "var"
	case function.Recv == nil:
		return function.Name.Name
	}
	return lastName(function.Recv.List[0].Type).Name + "." + function.Name.Name
}

func (lib *Library) span(node ast.Node) Span {
	return Span{lib.positions.Position(node.Pos()).Offset, lib.positions.Position(node.End()).Offset}
}

// print returns node on one line, without comments.
func (lib *Library) print(node ast.Node) string {
	var text strings.Builder
	_ = printer.Fprint(&text, lib.positions, node) // a Builder does not fail, and the node was parsed
	return strings.Join(strings.Fields(text.String()), " ")
}
