package source

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Span is the bytes of a file from Start up to End.
type Span struct{ Start, End int }

// Covers reports whether other lies within s.
func (s Span) Covers(other Span) bool { return s.Start <= other.Start && other.End <= s.End }

// A Form is the place of a step in the syntax, which decides how it can be removed.
type Form int

// The forms of a step.
const (
	Fixed     Form = iota // it cannot be removed
	Statement             // in a block
	Header                // a statement in the header of an if, a for or a switch
	Condition             // a call whose boolean result is used
)

// A Step is one call that a rule has found.
type Step struct {
	Path     string // from the root of the repository, with slashes
	Line     int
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
	return fmt.Sprintf("%s %s:%d %s: %s", s.Kind, s.Path, s.Line, s.Function, s.Text)
}

// A File is a parsed Go file.
type File struct {
	Path    string
	Package string
	Text    []byte
	Steps   []Step

	positions *token.FileSet
	functions map[string]*ast.FuncDecl
}

// Read parses the file at path, which is relative to root, and finds its steps.
func Read(root, path string) (*File, error) {
	text, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, Text: text, positions: token.NewFileSet(), functions: map[string]*ast.FuncDecl{}}
	tree, err := parser.ParseFile(f.positions, path, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	f.Package = tree.Name.Name
	for _, declaration := range tree.Decls {
		name := "var"
		if function, ok := declaration.(*ast.FuncDecl); ok {
			name = fullName(function)
			f.functions[name] = function
		}
		ast.PreorderStack(declaration, nil, func(node ast.Node, parents []ast.Node) bool {
			if call, ok := node.(*ast.CallExpr); ok {
				f.consider(name, call, parents)
			}
			return true
		})
	}
	return f, nil
}

// consider adds call to the steps, if a rule names it.
func (f *File) consider(function string, call *ast.CallExpr, parents []ast.Node) {
	for _, rule := range rulesFor(f.Path) {
		if !rule.names.MatchString(lastName(call.Fun)) && !rule.names.MatchString(lastTwoNames(call.Fun)) {
			continue
		}
		node, form := place(call, parents)
		step := Step{Path: f.Path, Line: f.positions.Position(node.Pos()).Line, Function: function,
			Text: f.print(node), Kind: rule.kind, Form: form, Span: f.span(node)}
		switch {
		case rule.removal == never,
			rule.removal != asCondition && form == Condition,
			rule.removal == whenProtocol && !protocolFiles.MatchString(f.Path):
			step.Form = Fixed
		case rule.removal == whenSometimes:
			signature, body := enclosing(parents)
			if !followsBranch(call, body) {
				return
			}
			if signature.Results != nil {
				step.Brace = f.span(body).End - 1
			}
		}
		f.Steps = append(f.Steps, step)
		return
	}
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

func fullName(function *ast.FuncDecl) string {
	if function.Recv == nil {
		return function.Name.Name
	}
	return lastName(function.Recv.List[0].Type) + "." + function.Name.Name
}

// lastName returns the name of a function or a type, without its qualifiers.
func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return lastName(e.X)
	case *ast.IndexExpr:
		return lastName(e.X)
	case *ast.IndexListExpr:
		return lastName(e.X)
	}
	return ""
}

// lastTwoNames returns the name of a method with that of what it is called on, or "".
func lastTwoNames(e ast.Expr) string {
	if method, ok := e.(*ast.SelectorExpr); ok {
		return lastName(method.X) + "." + method.Sel.Name
	}
	return ""
}

func (f *File) span(node ast.Node) Span {
	return Span{f.positions.Position(node.Pos()).Offset, f.positions.Position(node.End()).Offset}
}

// print returns node on one line, without comments.
func (f *File) print(node ast.Node) string {
	var text strings.Builder
	_ = printer.Fprint(&text, f.positions, node) // a Builder does not fail, and the node was parsed
	return strings.Join(strings.Fields(text.String()), " ")
}
