package npy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/weft/weft/internal/atomicfile"
	"github.com/weft/weft/tensor"
)

// Option changes how an archive is written.
type Option struct{ compress bool }

// Compressed deflates the arrays, as np.savez_compressed does.
func Compressed() Option { return Option{compress: true} }

// ReadNPZ reads the arrays of a .npz archive of the given size, by name. It passes over the
// members that are not .npy files.
func ReadNPZ(r io.ReaderAt, size int64) (map[string]tensor.Any, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // names are only keys here
		return nil, fmt.Errorf("%w: truncated, or not a .npz archive: %w", ErrFormat, err)
	}
	arrays := map[string]tensor.Any{}
	for _, member := range archive.File {
		// macOS adds the attributes of each file that it zips, as "._" and the file's name.
		name, ok := strings.CutSuffix(member.Name, ".npy")
		if !ok || strings.HasPrefix(name, "__MACOSX/") && strings.HasPrefix(path.Base(name), "._") {
			continue
		}
		if arrays[name], err = readMember(member, size); err != nil {
			return nil, fmt.Errorf("array %q: %w", name, err)
		}
	}
	return arrays, nil
}

func readMember(member *zip.File, archiveSize int64) (tensor.Any, error) {
	r, err := member.Open()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	defer r.Close()
	t, err := readOne(r, archiveSize)
	if err == nil {
		_, err = io.Copy(io.Discard, r) // the checksum is tested at the end
	}
	switch {
	case err == nil:
		return t, nil
	case errors.Is(err, ErrFormat), errors.Is(err, errors.ErrUnsupported):
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", ErrFormat, err)
}

// LoadNPZ reads the arrays of the .npz archive at path, as [ReadNPZ] does.
func LoadNPZ(path string) (map[string]tensor.Any, error) {
	return load(path, func(f *os.File, size int64) (map[string]tensor.Any, error) { return ReadNPZ(f, size) })
}

// WriteNPZ evaluates the arrays and writes them as a .npz archive, in the order of their names.
func WriteNPZ(w io.Writer, arrays map[string]tensor.Any, opts ...Option) error {
	method := zip.Store
	if slices.Contains(opts, Compressed()) {
		method = zip.Deflate
	}
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: method})
		if err == nil {
			err = Write(member, arrays[name])
		}
		if err != nil {
			return fmt.Errorf("array %q: %w", name, err)
		}
	}
	return archive.Close()
}

// SaveNPZ writes the arrays to a .npz archive at path. On an error, a file that was there stays as it was.
func SaveNPZ(path string, arrays map[string]tensor.Any, opts ...Option) error {
	return atomicfile.Write(path, func(w io.Writer) error { return WriteNPZ(w, arrays, opts...) })
}
