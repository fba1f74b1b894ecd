// Package safetensors reads and writes .safetensors files, which hold a model's weights by name.
//
// It takes every dtype that a tensor can have but complex128, which the format lacks. A damaged file
// gives an error that matches [ErrFormat]. A sound one that holds floats of 8 bits or fewer gives one
// that matches [errors.ErrUnsupported].
package safetensors

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/weft/weft/internal/mapped"
	"github.com/weft/weft/tensor"
)

// ErrFormat is the kind of error that a damaged file, or one of another format, gives.
var ErrFormat = errors.New("not a valid safetensors file")

// Load returns the tensors of the file at path, by name.
//
// On Unix and Windows the file is mapped into memory, so only what is used is read, and it stays
// mapped until the collector finds its tensors unused. Until then it must not be written in place:
// the tensors would change, and reading one that has been cut off ends the program. On Unix it may
// be removed, or replaced as [Save] does it; Windows refuses both. [Read] has no such limits.
func Load(path string) (map[string]tensor.Any, error) {
	file, err := mapped.Open(path)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(file)
	all := file.Bytes()
	r := bytes.NewReader(all)
	h, err := readHeader(r)
	if err != nil {
		return nil, named(path, err)
	}
	tensors, err := h.tensors(file, all[len(all)-r.Len():])
	return tensors, named(path, err)
}

// Read reads a whole file into memory, and returns its tensors by name.
func Read(r io.Reader) (map[string]tensor.Any, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	// The size is only the header's word, so memory is taken as the data arrives.
	data, err := io.ReadAll(io.LimitReader(r, h.size+1))
	if err != nil {
		return nil, err
	}
	return h.tensors(mapped.Of(data), data)
}

// LoadMetadata returns the metadata of the file at path, as [ReadMetadata] does.
func LoadMetadata(path string) (map[string]string, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	metadata, err := ReadMetadata(f)
	return metadata, named(path, err)
}

// ReadMetadata reads a file's header alone, and returns its metadata, which is nil if there is none.
func ReadMetadata(r io.Reader) (map[string]string, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	return h.metadata, nil
}

// tensors returns the tensors in data, the part of a file that follows the header.
func (h *header) tensors(file *mapped.File, data []byte) (map[string]tensor.Any, error) {
	switch size := int64(len(data)); {
	case size < h.size:
		return nil, malformed("it is truncated: its data has %d of %d bytes", size, h.size)
	case size > h.size:
		return nil, malformed("there are bytes after its last tensor")
	}
	tensors := make(map[string]tensor.Any, len(h.entries))
	for _, e := range h.entries {
		tensors[e.name] = file.Tensor(e.dtype, e.Shape, data[e.Offsets[0]:e.Offsets[1]])
	}
	return tensors, nil
}

func named(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrFormat, fmt.Errorf(format, args...))
}
