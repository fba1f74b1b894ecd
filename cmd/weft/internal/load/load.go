// Package load parses and type-checks Go packages, as the go command sees them.
//
// A package that holds kernels does not compile until its generated file is written. So that file is left
// out, and type errors are only recorded: they matter just in the declarations that a kernel uses.
package load

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Generated is the name of the file that weft gen writes.
const Generated = "weft_gen.go"

// Listing is what the go command knows of a package.
type Listing struct {
	ImportPath, Name, Dir, Export string
	Standard                      bool
	GoFiles, CgoFiles             []string
	InvalidGoFiles                []string
	TestGoFiles, XTestGoFiles     []string
	ImportMap                     map[string]string
	Module                        *struct{ Main bool }
	Error                         *struct{ Err string }
}

// Sources returns the paths of the package's files, without its tests and its generated file.
func (l *Listing) Sources() []string {
	names := slices.Concat(l.GoFiles, l.CgoFiles, l.InvalidGoFiles)
	slices.Sort(names)
	return l.paths(slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return name == Generated || strings.HasSuffix(name, "_test.go")
	}))
}

// Tests returns the paths of the package's tests.
func (l *Listing) Tests() []string { return l.paths(slices.Concat(l.TestGoFiles, l.XTestGoFiles)) }

func (l *Listing) paths(names []string) []string {
	for i, name := range names {
		names[i] = filepath.Join(l.Dir, name)
	}
	return names
}

// Package is a package's checked source. Its objects are not those that its importers see.
type Package struct {
	*Listing
	Files  []*ast.File
	Text   map[*ast.File][]byte
	Types  *types.Package
	Info   *types.Info
	Errors []types.Error
}

// Loader loads the packages that can be reached from one folder.
type Loader struct {
	Fset     *token.FileSet
	dir      string
	listed   map[string]*Listing
	checked  map[string]*Package // nil while it is being checked
	compiled types.Importer
}

// New returns a loader that runs the go command in dir.
func New(dir string) *Loader {
	l := &Loader{Fset: token.NewFileSet(), dir: dir, listed: map[string]*Listing{}, checked: map[string]*Package{}}
	l.compiled = importer.ForCompiler(l.Fset, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(l.listed[path].Export)
	})
	return l
}

// Match returns the packages that the go command's patterns name. It compiles nothing.
func (l *Loader) Match(patterns []string) ([]*Listing, error) {
	found, err := l.list(patterns, "-find")
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no package matches %s", strings.Join(patterns, " "))
	}
	for _, p := range found {
		if p.Error != nil && len(p.GoFiles)+len(p.CgoFiles)+len(p.InvalidGoFiles) == 0 {
			return nil, errors.New(p.Error.Err)
		}
		l.listed[p.ImportPath] = p
	}
	return found, nil
}

func (l *Loader) list(patterns []string, flags ...string) ([]*Listing, error) {
	const fields = "-json=ImportPath,Name,Dir,Export,Standard,GoFiles,CgoFiles,InvalidGoFiles,TestGoFiles,XTestGoFiles,ImportMap,Module,Error"
	var complaint bytes.Buffer
	cmd := exec.Command("go", slices.Concat([]string{"list", "-e", fields}, flags, []string{"--"}, patterns)...)
	cmd.Dir, cmd.Stderr = l.dir, &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w\n%s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	var found []*Listing
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		p := new(Listing)
		if err := decoder.Decode(p); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		found = append(found, p)
	}
	return found, nil
}

// InMainModule reports whether a package is the user's own, and so may be edited.
func (l *Loader) InMainModule(path string) bool {
	p := l.listed[path]
	return p != nil && p.Module != nil && p.Module.Main
}

// Source checks a package that was matched, or that a checked one depends on.
func (l *Loader) Source(path string) (*Package, error) {
	if p, begun := l.checked[path]; p != nil {
		return p, nil
	} else if begun {
		return nil, fmt.Errorf("%s imports itself", path)
	}
	listing := l.listed[path]
	switch {
	case listing == nil:
		return nil, fmt.Errorf("the source of %s cannot be found", path)
	case listing.Error != nil && len(listing.Sources()) == 0:
		return nil, errors.New(listing.Error.Err)
	}
	p := &Package{Listing: listing, Text: map[*ast.File][]byte{}, Info: &types.Info{
		Types:      map[ast.Expr]types.TypeAndValue{},
		Instances:  map[*ast.Ident]types.Instance{},
		Defs:       map[*ast.Ident]types.Object{},
		Uses:       map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	if err := l.parse(p); err != nil {
		return nil, err
	}
	if err := l.listImports(p); err != nil {
		return nil, err
	}
	config := types.Config{
		Importer:    imports{l, p},
		FakeImportC: true,
		Sizes:       types.SizesFor("gc", "amd64"), // a kernel's int has 64 bits, wherever it was generated
		Error: func(err error) {
			if mistake := (types.Error{}); errors.As(err, &mistake) {
				p.Errors = append(p.Errors, mistake)
			}
		},
	}
	l.checked[path] = nil
	p.Types, _ = config.Check(path, l.Fset, p.Files, p.Info)
	l.checked[path] = p
	return p, nil
}

func (l *Loader) parse(p *Package) error {
	var failures error
	for _, name := range p.Sources() {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(l.Fset, name, text, parser.ParseComments|parser.SkipObjectResolution)
		failures = errors.Join(failures, err)
		p.Files, p.Text[file] = append(p.Files, file), text
	}
	return failures
}

// listImports has the go command compile what p imports, if it has not yet.
func (l *Loader) listImports(p *Package) error {
	var missing []string
	for _, file := range p.Files {
		for _, spec := range file.Imports {
			path, _ := strconv.Unquote(spec.Path.Value)
			path = p.resolve(path)
			if known := l.listed[path]; path != "C" && path != "unsafe" && (known == nil || known.Export == "") {
				missing = append(missing, path)
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	found, err := l.list(missing, "-export", "-deps")
	for _, listing := range found {
		l.listed[listing.ImportPath] = listing
	}
	return err
}

// resolve returns the package that an import means, which differs if it is vendored.
func (p *Package) resolve(path string) string {
	if actual, ok := p.ImportMap[path]; ok {
		return actual
	}
	return path
}

type imports struct {
	loader *Loader
	by     *Package
}

// Import falls back on the source of a package that does not compile, as one does not that waits for its
// own generated file.
func (i imports) Import(path string) (*types.Package, error) {
	if path = i.by.resolve(path); path == "unsafe" {
		return types.Unsafe, nil
	}
	if known := i.loader.listed[path]; known != nil && known.Export != "" {
		if p, err := i.loader.compiled.Import(path); err == nil {
			return p, nil
		}
	}
	p, err := i.loader.Source(path)
	if err != nil {
		return nil, err
	}
	return p.Types, nil
}
