// Package npy reads and writes NumPy's .npy files and .npz archives.
//
// It reads versions 1 to 3 of the format, in either byte order and in C or Fortran order, and every
// dtype that a tensor can have. bfloat16 is stored as the ml_dtypes package stores it, so NumPy
// reads it with np.load(path).view(ml_dtypes.bfloat16).
//
// A damaged file gives an error that matches [ErrFormat]. A sound one that holds strings, objects
// or records gives one that matches [errors.ErrUnsupported].
package npy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/atomicfile"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/handle"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/tensor"
)

// ErrFormat is the kind of error that a damaged file, or one of another format, gives.
var ErrFormat = errors.New("not a valid NumPy file")

// Read reads one array and no byte beyond it, so it can be called again on a stream of several.
// At the end of the stream it returns [io.EOF].
func Read(r io.Reader) (tensor.Any, error) { return read(r, 0) }

// Load reads the .npy file at path.
func Load(path string) (tensor.Any, error) {
	return load(path, func(f *os.File, size int64) (tensor.Any, error) { return readOne(f, size) })
}

// Write evaluates t and writes it in the .npy format.
func Write(w io.Writer, t tensor.Any) error {
	if t == nil {
		return fmt.Errorf("%w: cannot write a nil tensor", tensor.ErrArgument)
	}
	data, err := t.Bytes()
	if err != nil {
		return err
	}
	if _, err := w.Write(encodeHeader(t.DType(), t.Shape())); err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

// Save writes t to a .npy file at path. On an error, a file that was there stays as it was.
func Save(path string, t tensor.Any) error {
	return atomicfile.Write(path, func(w io.Writer) error { return Write(w, t) })
}

// load opens a file for decode, and names it in the errors.
func load[T any](path string, decode func(f *os.File, size int64) (T, error)) (result T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return result, err
	}
	if result, err = decode(f, info.Size()); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return result, err
}

// readOne is read where there must be an array.
func readOne(r io.Reader, known int64) (tensor.Any, error) {
	t, err := read(r, known)
	if errors.Is(err, io.EOF) {
		return nil, malformed("it is empty")
	}
	return t, err
}

// read reads one array from a source that is known to hold some number of bytes.
func read(r io.Reader, known int64) (tensor.Any, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	// A constant takes no memory, and vets the shape as any tensor's is vetted.
	var bad *graph.Error
	if errors.As(graph.Const(h.dtype, 0, h.shape).Err(), &bad) {
		return nil, fmt.Errorf("%w: %w", ErrFormat, bad.Err)
	}
	size := h.dtype.Size()
	data, err := readBytes(r, "its data", h.shape.Size()*size, known)
	if err != nil {
		return nil, err
	}
	switch {
	case h.dtype == dtype.Bool:
		for i, b := range data {
			data[i] = min(b, 1)
		}
	case h.swapped:
		for element := range slices.Chunk(data, h.dtype.Part().Size()) {
			slices.Reverse(element)
		}
	}

	// An array in Fortran order is the transpose of the one that its bytes spell in C order.
	axes := make([]int, len(h.shape))
	for i := range axes {
		axes[i] = len(axes) - 1 - i
	}
	if h.fortran {
		slices.Reverse(h.shape)
	}
	n := scheduler.Host(h.dtype, h.shape, data, false)
	if h.fortran {
		n = graph.Permute(n, axes)
	}
	return handle.AnyOf(n).(tensor.Any), nil
}

// readBytes reads n bytes. Since n is only a header's word, memory beyond the known size of the
// source is taken in proportion to what has arrived.
func readBytes(r io.Reader, part string, n int, known int64) ([]byte, error) {
	const first, growth = 1 << 16, 4
	var data []byte
	for len(data) < n {
		grown := make([]byte, min(int64(n), max(first, known, growth*int64(len(data)))))
		got, err := io.ReadFull(r, grown[copy(grown, data):])
		if err != nil {
			return nil, truncated(err, part, len(data)+got, n)
		}
		data = grown
	}
	return data, nil
}
