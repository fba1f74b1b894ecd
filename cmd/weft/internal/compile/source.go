package compile

import (
	"go/ast"
	"go/types"

	"github.com/weft/weft/cmd/weft/internal/load"
)

// use notes that the kernel is made from d, and from the constants and types that d names. It reports
// their type errors, and whether they have none.
func (c *compiler) use(d load.Declaration) bool {
	if sound, seen := c.kernel.sound[d.Node]; seen {
		return sound
	}
	c.kernel.sound[d.Node] = true // it may name itself
	if d.Package == c.home || c.editable(d.Package.ImportPath) {
		c.kernel.Sources = append(c.kernel.Sources, d)
	}
	sound := true
	for _, err := range d.Errors() {
		c.report(err.Pos, "%s", err.Msg)
		sound = false
	}
	for node := range ast.Preorder(d.Node) {
		name, _ := node.(*ast.Ident)
		switch object := d.Package.Info.Uses[name].(type) {
		case *types.Const, *types.TypeName, *types.Var:
			pkg := object.Pkg()
			if _, known := builtIn[fullName(object.Type())]; pkg == nil || object.Parent() != pkg.Scope() ||
				pkg != d.Package.Types && (known || !c.editable(pkg.Path())) {
				continue
			}
			if named, err := c.loader.Find(object); err == nil {
				sound = c.use(named) && sound
			}
		case *types.PkgName:
			for _, err := range d.Package.Errors {
				if at := c.loader.Fset.Position; at(err.Pos).Filename == at(object.Pos()).Filename && at(err.Pos).Line == at(object.Pos()).Line {
					c.report(err.Pos, "%s", err.Msg) // its import failed
					sound = false
				}
			}
		}
	}
	c.kernel.sound[d.Node] = sound
	return sound
}

func (c *compiler) editable(path string) bool {
	return path != kernelsPath && c.loader.InMainModule(path)
}
