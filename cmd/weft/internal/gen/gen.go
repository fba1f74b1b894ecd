// Package gen does the work of weft gen: it keeps the generated file of each package in step with its kernels.
package gen

import (
	"bytes"
	"errors"
	"fmt"
	"go/scanner"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft/cmd/weft/internal/compile"
	"github.com/weft/weft/cmd/weft/internal/load"
	"github.com/weft/weft/internal/atomicfile"
)

// Run generates the packages that the go command's patterns name in dir, by default the one there. With
// check it writes nothing, and fails if it would have. A package with a mistake is left as it was.
func Run(dir string, patterns []string, check bool) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	loader := load.New(dir)
	packages, err := loader.Match(patterns)
	if err != nil {
		return err
	}
	var failures error
	for _, p := range packages {
		text, err := generate(loader, p)
		if err == nil {
			err = update(filepath.Join(p.Dir, load.Generated), text, check)
		}
		failures = errors.Join(failures, err)
	}
	if failures != nil {
		return errors.New(strings.ReplaceAll(failures.Error(), dir+string(filepath.Separator), ""))
	}
	return nil
}

// generate returns a package's generated file, or nil if it has no kernels.
func generate(loader *load.Loader, listing *load.Listing) ([]byte, error) {
	inTests, err := directives(listing.Tests())
	if err != nil {
		return nil, err
	}
	if len(inTests) > 0 {
		return nil, fmt.Errorf("%v: a kernel cannot be in a test file", inTests[0])
	}
	if found, err := directives(listing.Sources()); len(found) == 0 {
		return nil, err
	}
	p, err := loader.Source(listing.ImportPath)
	if err != nil {
		return nil, err
	}
	kernels, mistakes := compile.Package(loader, p)
	for _, mistake := range mistakes {
		err = errors.Join(err, mistake)
	}
	if err != nil {
		return nil, err
	}
	return write(loader.Fset, p, kernels)
}

// directives finds Weft's directives in some files. It costs far less than checking their types.
func directives(paths []string) ([]token.Position, error) {
	const prefix = "//weft:"
	var found []token.Position
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(text, []byte(prefix)) {
			continue
		}
		var s scanner.Scanner
		file := token.NewFileSet().AddFile(path, -1, len(text))
		s.Init(file, text, nil, scanner.ScanComments)
		for pos, kind, word := s.Scan(); kind != token.EOF; pos, kind, word = s.Scan() {
			if kind == token.COMMENT && strings.HasPrefix(word, prefix) {
				found = append(found, file.Position(pos))
			}
		}
	}
	return found, nil
}

// update makes the file at path hold text, or removes it if text is nil.
func update(path string, text []byte, check bool) error {
	old, err := os.ReadFile(path)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !missing:
		return err
	case text == nil && !bytes.Contains(old, []byte(header)):
		return nil
	case bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), text): // as git may check it out
		return nil
	case check && missing:
		return fmt.Errorf("%s is missing: run go generate", path)
	case check:
		return fmt.Errorf("%s is stale: run go generate", path)
	case text == nil:
		return os.Remove(path)
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}
