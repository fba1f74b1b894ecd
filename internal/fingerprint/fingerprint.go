// Package fingerprint gives digests of the declarations in a Go file. weft gen stores those that a kernel
// is made from, so that a program can tell when its generated file is stale.
package fingerprint

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"strings"
)

// Declaration is one at the top level of a file. A group in parentheses is one.
type Declaration struct {
	Start, End int // its bytes in the file, with its doc comment
	// Digest depends on its tokens and its //weft: directives, and not on other comments or on layout.
	Digest string
}

// Declarations returns those of a file, in order.
func Declarations(source []byte) ([]Declaration, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	offset := files.File(file.FileStart).Offset
	all := make([]Declaration, len(file.Decls))
	for i, d := range file.Decls {
		start, end := offset(d.Pos()), offset(d.End())
		if f, ok := d.(*ast.FuncDecl); ok && f.Doc != nil {
			start = offset(f.Doc.Pos())
		}
		all[i] = Declaration{start, end, digest(source[start:end])}
	}
	return all, nil
}

func digest(source []byte) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, scanner.ScanComments)
	var words []string
	for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
		switch {
		case kind == token.COMMENT && !strings.HasPrefix(text, "//weft:"):
			continue
		case kind == token.SEMICOLON || text == "":
			text = kind.String()
		case kind == token.COMMENT:
			text = strings.TrimSpace(text)
		}
		// Breaking a line before a closing bracket adds a separator.
		closes := kind == token.RPAREN || kind == token.RBRACE || kind == token.RBRACK
		if last := len(words) - 1; closes && (words[last] == "," || words[last] == ";") {
			words = words[:last]
		}
		words = append(words, text)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", words))
	return fmt.Sprintf("%x", sum[:8])
}
