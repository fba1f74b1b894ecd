package wav

import (
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/weft/weft/internal/atomicfile"
	"github.com/weft/weft/tensor"
)

// Writer writes a stream in chunks.
type Writer struct {
	out    io.Writer
	format Format
	sized  bool // the header already has the right length
	frames int64
	buffer []byte
	err    error // after which nothing more is written
}

// NewWriter writes a header of unknown length, as programs expect on a pipe.
func NewWriter(out io.Writer, format Format) (*Writer, error) { return newWriter(out, format, -1) }

func newWriter(out io.Writer, format Format, frames int64) (*Writer, error) {
	if err := format.check(); err != nil {
		return nil, err
	}
	if _, err := out.Write(format.header(frames)); err != nil {
		return nil, err
	}
	return &Writer{out: out, format: format, sized: frames >= 0}, nil
}

// header returns all that precedes the samples, in as many bytes for any number of frames. It leaves
// the sizes unknown if that number is negative, or too large for them.
func (f Format) header(frames int64) []byte {
	s := storages[f.Encoding]
	tag, extension := s.tag, []byte{}
	if f.Channels > 2 || f.Speakers != 0 || s.tag == tagPCM && s.bytes > 2 {
		tag, extension = tagExtensible, append(pack(uint16(8*s.bytes), f.Speakers, uint16(s.tag)), guidTail...)
	}
	format := pack(uint16(tag), uint16(f.Channels), uint32(f.Rate), uint32(f.Rate*f.frameBytes()), uint16(f.frameBytes()), uint16(8*s.bytes))
	if tag != tagPCM {
		format = slices.Concat(format, pack(uint16(len(extension))), extension)
	}
	size := frames * int64(f.frameBytes())
	total := 20 + int64(len(format)) + size + size%2
	if frames < 0 || total >= unknownSize {
		size, total = unknownSize, unknownSize
	}
	return pack([]byte("RIFF"), uint32(total), []byte("WAVEfmt "), uint32(len(format)), format, []byte("data"), uint32(size))
}

func pack(fields ...any) (b []byte) {
	for _, field := range fields {
		switch field := field.(type) {
		case uint16:
			b = le.AppendUint16(b, field)
		case uint32:
			b = le.AppendUint32(b, field)
		case []byte:
			b = append(b, field...)
		}
	}
	return b
}

// samples evaluates x, which must be audio of this format.
func (f Format) samples(x tensor.Tensor[float32]) ([]float32, error) {
	if x.Err() == nil && (x.Rank() != 2 || x.Dim(0) != f.Channels) {
		return nil, fmt.Errorf("%w: the WAV takes (%d, frames), not %v", tensor.ErrShape, f.Channels, x.Shape())
	}
	return x.View()
}

// Write evaluates x, which is [channels, frames], and appends it.
func (w *Writer) Write(x tensor.Tensor[float32]) error {
	samples, err := w.format.samples(x)
	if err != nil {
		return err
	}
	const block = 4096 // frames that are interleaved at a time, so that they stay in the cache
	channels, stride, frames := w.format.Channels, w.format.frameBytes(), x.Dim(1)
	for start := 0; start < frames && w.err == nil; start += block {
		n := min(block, frames-start)
		w.buffer = slices.Grow(w.buffer[:0], n*stride)[:n*stride]
		for c := range channels {
			w.format.Encoding.encode(w.buffer[c*stride/channels:], samples[c*frames+start:][:n], stride)
		}
		_, w.err = w.out.Write(w.buffer)
		w.frames += int64(n)
	}
	return w.err
}

// Close ends the stream, and puts its length in the header if the destination can seek. It does not
// close the destination. Beyond 4 GiB the length stays unknown.
func (w *Writer) Close() error {
	err := w.err
	if err == nil {
		err = w.finish()
	}
	w.err = fs.ErrClosed
	return err
}

func (w *Writer) finish() error {
	header, size := w.format.header(w.frames), w.frames*int64(w.format.frameBytes())
	if le.Uint32(header[4:]) == unknownSize {
		return nil
	}
	if !w.sized {
		if sized, err := rewrite(w.out, header, size); !sized {
			return err // with no length, a reader would take the padding for a sample
		}
	}
	_, err := w.out.Write(make([]byte, size%2))
	return err
}

// rewrite replaces the header that lies before the last size bytes of out, and reports whether it could.
func rewrite(out io.Writer, header []byte, size int64) (bool, error) {
	file, ok := out.(io.Seeker)
	if !ok {
		return false, nil
	}
	if _, err := file.Seek(-size-int64(len(header)), io.SeekCurrent); err != nil {
		return false, nil // a pipe
	}
	if _, err := out.Write(header); err != nil {
		return false, err
	}
	_, err := file.Seek(size, io.SeekCurrent)
	return err == nil, err
}

// Write writes x, which is [channels, frames], as a whole stream of known length. If the format
// has no number of channels, it takes that of x.
func Write(out io.Writer, x tensor.Tensor[float32], format Format) error {
	if format.Channels == 0 && x.Rank() > 0 {
		format.Channels = x.Dim(0)
	}
	if x.Err() == nil && x.Rank() != 2 {
		return fmt.Errorf("%w: a WAV takes (channels, frames), not %v", tensor.ErrShape, x.Shape())
	}
	if _, err := format.samples(x); err != nil {
		return err
	}
	w, err := newWriter(out, format, int64(x.Dim(1)))
	if err != nil {
		return err
	}
	if err := w.Write(x); err != nil {
		return err
	}
	return w.Close()
}

// Save is [Write] to the file at path. On an error, a file that was there stays as it was.
func Save(path string, x tensor.Tensor[float32], format Format) error {
	return atomicfile.Write(path, func(out io.Writer) error { return Write(out, x, format) })
}
