package load

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

// Declaration is one at the top of a file.
type Declaration struct {
	Package *Package
	File    *ast.File
	Node    ast.Decl
}

// Find returns the declaration of a method, or of an object in a package's scope.
func (l *Loader) Find(object types.Object) (Declaration, error) {
	p, err := l.Source(object.Pkg().Path())
	if err != nil {
		return Declaration{}, err
	}
	if own := p.counterpart(object); own != nil {
		for _, file := range p.Files {
			for _, node := range file.Decls {
				if Holds(node, own.Pos()) {
					return Declaration{p, file, node}, nil
				}
			}
		}
	}
	return Declaration{}, fmt.Errorf("the source of %s cannot be found", object.Name())
}

// counterpart returns the object of p's source that an importer knows as object, or nil.
func (p *Package) counterpart(object types.Object) types.Object {
	f, ok := object.(*types.Func)
	if !ok || f.Signature().Recv() == nil {
		return p.Types.Scope().Lookup(object.Name())
	}
	owner := Receiver(f)
	if owner == nil {
		return nil
	}
	if owner = p.Types.Scope().Lookup(owner.Name()); owner == nil {
		return nil
	}
	method, _, _ := types.LookupFieldOrMethod(owner.Type(), true, p.Types, f.Name())
	return method
}

// Receiver returns the name of the type that f is a method of, or nil.
func Receiver(f *types.Func) types.Object {
	if f.Signature().Recv() == nil {
		return nil
	}
	t := types.Unalias(f.Signature().Recv().Type())
	if pointer, ok := t.(*types.Pointer); ok {
		t = types.Unalias(pointer.Elem())
	}
	if named, ok := t.(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

// Holds reports whether pos is within node.
func Holds(node ast.Node, pos token.Pos) bool { return node.Pos() <= pos && pos < node.End() }

// Errors returns the type errors within d.
func (d Declaration) Errors() []types.Error {
	var found []types.Error
	for _, err := range d.Package.Errors {
		if Holds(d.Node, err.Pos) {
			found = append(found, err)
		}
	}
	return found
}
