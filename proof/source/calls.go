package source

import (
	"go/ast"
	"go/types"
	"slices"
)

// A primitive is a function whose calls are steps, or a field that holds one.
type primitive struct {
	Tag
	name   *ast.Ident
	method *types.Func // if it is one
	called bool
}

// primitives returns what the tags that say "steps:" are on.
func (lib *Library) primitives() []*primitive {
	var all []*primitive
	for _, f := range lib.Files {
		for _, tag := range f.tags {
			if !tag.ofCalls {
				continue
			}
			name := lib.declaredAt(f, tag.Line)
			if name == nil {
				lib.complain("%v: the tag \"steps: %s\" is on no function or field", tag.Place, tag.Kind)
				continue
			}
			p := &primitive{Tag: tag, name: name}
			if function, ok := lib.info.Defs[name].(*types.Func); ok && function.Signature().Recv() != nil {
				p.method = function
			}
			all = append(all, p)
		}
	}
	return all
}

// declaredAt returns the name of the first function or field on a line of f, or nil.
func (lib *Library) declaredAt(f *File, line int) *ast.Ident {
	for node := range ast.Preorder(f.tree) {
		var names []*ast.Ident
		switch node := node.(type) {
		case *ast.FuncDecl:
			names = append(names, node.Name)
		case *ast.Field:
			names = node.Names
		}
		if len(names) > 0 && lib.line(names[0].Pos()) == line {
			return names[0]
		}
	}
	return nil
}

// answers reports whether a call of callee may run p. An instance of something
// generic is another object, but has the same position.
func (p *primitive) answers(callee types.Object) bool {
	if callee.Pos() == p.name.Pos() {
		return true
	}
	abstract := receiver(callee)
	if p.method == nil || callee.Name() != p.name.Name || abstract == nil || !types.IsInterface(abstract) {
		return false
	}
	concrete := receiver(p.method)
	return slices.ContainsFunc([]types.Type{concrete, types.NewPointer(concrete)}, func(t types.Type) bool {
		return types.Implements(t, abstract.Underlying().(*types.Interface))
	})
}

// receiver returns the type that callee is a method of, or nil.
func receiver(callee types.Object) types.Type {
	if function, ok := callee.(*types.Func); ok && function.Signature().Recv() != nil {
		return function.Signature().Recv().Type()
	}
	return nil
}

// kindInSync returns the kind of a function of sync or sync/atomic, or else "".
func kindInSync(callee types.Object) Kind {
	switch {
	case callee.Pkg() == nil:
		return ""
	case callee.Pkg().Path() == "sync/atomic":
		return Atomic
	case callee.Pkg().Path() != "sync":
		return ""
	case types.TypeString(receiver(callee), nil) == "*sync.Cond":
		return WakeUp
	}
	return Lock
}

// lastName returns the name of a function or a type without its qualifiers, or nil.
func lastName(e ast.Expr) *ast.Ident {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		return e.Sel
	case *ast.StarExpr:
		return lastName(e.X)
	case *ast.IndexExpr:
		return lastName(e.X)
	case *ast.IndexListExpr:
		return lastName(e.X)
	}
	return nil
}
