package custom

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/weft/weft/internal/fingerprint"
)

// ErrStale is in the error of a kernel whose source has changed since its file was generated.
var ErrStale = errors.New("the generated file is stale")

// Source is a file that a kernel was generated from.
type Source struct {
	File    string   // its path from the generated file's folder, with slashes
	Digests []string // of the declarations in it that the kernel uses
}

// checkSources refuses sources that lie beside a generated file, were built into the running program, and are
// not what that file was generated from. A program that is deployed finds none.
func checkSources(generated string, sources []Source) error {
	for _, source := range sources {
		generated, ok := locate(generated, source)
		if !ok {
			continue
		}
		path := filepath.Join(filepath.Dir(generated), filepath.FromSlash(source.File))
		declarations, ok := builtFrom(path)
		gone := func(digest string) bool {
			return !slices.ContainsFunc(declarations, func(d fingerprint.Declaration) bool { return d.Digest == digest })
		}
		if ok && slices.ContainsFunc(source.Digests, gone) {
			return fmt.Errorf("%w: %s has changed since %s was written; run go generate", ErrStale, path, filepath.Base(generated))
		}
	}
	return nil
}

// locate returns the path of a generated file. A program built with -trimpath knows no folder, and can only
// recognise the file in its working one, by a source's digests.
func locate(generated string, source Source) (path string, ok bool) {
	if filepath.IsAbs(generated) {
		return generated, true
	}
	path = filepath.Base(generated)
	text, err := os.ReadFile(path)
	lacks := func(digest string) bool { return !bytes.Contains(text, []byte(digest)) }
	return path, err == nil && !slices.ContainsFunc(source.Digests, lacks)
}

// builtFrom returns the declarations of a file, if the running program may have been built from it as it is now.
// An edit after the build must not break a program that is right.
func builtFrom(path string) (_ []fingerprint.Declaration, ok bool) {
	file, err := os.Stat(path)
	if err != nil || !file.Mode().IsRegular() {
		return nil, false
	}
	executable, err := os.Executable()
	if err != nil {
		return nil, false
	}
	if built, err := os.Stat(executable); err != nil || file.ModTime().After(built.ModTime()) {
		return nil, false
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, false
	}
	declarations, err := fingerprint.Declarations(text)
	return declarations, err == nil
}
