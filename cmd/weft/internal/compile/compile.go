// Package compile turns the Go functions that are marked as kernels into programs.
//
// It walks a function once, and inlines each call as it meets it. Only scalars exist at run time. Structs,
// slices and pointers are taken apart here, so which memory a slice or a pointer means must be known here.
package compile

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"slices"

	"github.com/weft/weft/cmd/weft/internal/load"
	"github.com/weft/weft/internal/program"
)

// Module is the import path of Weft's module.
const Module = "github.com/weft/weft"

// Limits on one kernel. Inlining can double the code with each level of calls.
const (
	maxSteps    = 200_000 // statements and expressions of Go, counted each time that they are inlined
	maxElements = 1 << 24 // in an array
)

// Mistake is a reason to refuse a kernel.
type Mistake struct {
	Position token.Position
	Reason   string
}

func (m Mistake) Error() string { return m.Position.String() + ": " + m.Reason }

// Package compiles the kernels of p, in the order of its source. They are of no use if there is a mistake.
func Package(loader *load.Loader, p *load.Package) ([]*Kernel, []Mistake) {
	u := &unit{loader: loader, home: p, surveys: map[*ast.FuncDecl]*survey{}}
	kernels := u.kernels()
	slices.SortStableFunc(u.mistakes, func(a, b Mistake) int {
		x, y := a.Position, b.Position
		return cmp.Or(cmp.Compare(x.Filename, y.Filename), cmp.Compare(x.Offset, y.Offset))
	})
	return kernels, slices.CompactFunc(u.mistakes, func(a, b Mistake) bool { return a.Position == b.Position })
}

// unit is what the kernels of a package share.
type unit struct {
	loader   *load.Loader
	home     *load.Package
	surveys  map[*ast.FuncDecl]*survey
	mistakes []Mistake
}

func (u *unit) report(pos token.Pos, format string, args ...any) {
	u.mistakes = append(u.mistakes, Mistake{u.loader.Fset.Position(pos), fmt.Sprintf(format, args...)})
}

// compiler builds one program.
type compiler struct {
	*unit
	*frame
	kernel  *Kernel
	program *program.Program
	places  []token.Pos     // of program.Places
	numbers map[string]int  // the inverse of program.Places
	out     *[]program.Stmt // where statements go
	pos     token.Pos       // of the code that is being compiled
	settled map[int]bool    // the locals that keep one value for as long as anything can name them
	born    map[int]int     // for each memory, the loops around its declaration
	loops   int             // around the present statement, in all frames
	forks   int             // loops and branches, likewise
	labels  uint64
	steps   int
}

// frame is one inlined call.
type frame struct {
	*survey
	caller    *frame
	site      token.Pos // of the call
	pkg       *load.Package
	function  *ast.FuncDecl
	types     map[*types.TypeParam]*shape
	variables map[types.Object]*value
	results   []*value
	exit      uint64 // the label that a return leaves
	targets   []target
}

// errRefused is the panic that abandons a statement, whose mistake has been reported.
var errRefused = errors.New("refused")

// refuse reports a mistake at the present place, and abandons the statement. One in another package is
// reported at the call, which is what the user can change.
func (c *compiler) refuse(format string, args ...any) {
	reason, pos := fmt.Sprintf(format, args...), c.pos
	f := c.frame
	for f.pkg != c.home && f.caller.pkg != c.home {
		f = f.caller
	}
	if f.pkg != c.home {
		reason = fmt.Sprintf("%s.%s cannot be used in a kernel: %s: %s", f.pkg.Name, f.function.Name.Name, c.describe(c.frame, pos), reason)
		pos = f.site
	}
	if c.steps <= maxSteps {
		c.report(pos, "%s", reason)
	}
	panic(errRefused)
}

// try runs f, and goes on after a refusal, so that the next mistake is found too.
func (c *compiler) try(f func()) {
	frame, out, pos, loops, forks, targets := c.frame, c.out, c.pos, c.loops, c.forks, c.targets
	defer func() {
		c.frame, c.out, c.pos, c.loops, c.forks = frame, out, pos, loops, forks
		c.targets = targets
		if r := recover(); r != nil && r != any(errRefused) {
			panic(r)
		}
	}()
	f()
}

// enter moves to a node of the source, and returns the function that moves back.
func (c *compiler) enter(node ast.Node) (leave func()) {
	if c.steps++; c.steps > maxSteps {
		panic(errRefused)
	}
	before := c.pos
	c.pos = node.Pos()
	return func() { c.pos = before }
}

func (c *compiler) describe(f *frame, pos token.Pos) string {
	at := c.loader.Fset.Position(pos)
	name := filepath.Base(at.Filename)
	if f.pkg != c.home {
		name = path.Base(f.pkg.ImportPath) + "/" + name
	}
	return fmt.Sprintf("%s:%d", name, at.Line)
}

// place numbers the present line. The standard library's lines count as the call's, since they move with
// each release of Go.
func (c *compiler) place() int {
	f, pos := c.frame, c.pos
	for f.pkg.Standard && f.caller != nil {
		f, pos = f.caller, f.site
	}
	name := c.describe(f, pos)
	n, known := c.numbers[name]
	if !known {
		n = len(c.places)
		c.numbers[name], c.places, c.program.Places = n, append(c.places, pos), append(c.program.Places, name)
	}
	return n
}

func (c *compiler) emit(s program.Stmt) {
	s.Place = c.place()
	*c.out = append(*c.out, s)
}

// collect returns the statements that f emits.
func (c *compiler) collect(f func()) (body []program.Stmt) {
	c.try(func() {
		c.out = &body
		f()
	})
	return body
}

// branch is collect for statements that run under a condition.
func (c *compiler) branch(f func()) []program.Stmt {
	return c.collect(func() {
		c.forks++
		f()
	})
}
