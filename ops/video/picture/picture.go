// Package picture turns PNG and JPEG files, and any [image.Image], into the [height, width, channels]
// tensors of package video, and back.
//
// Go's own packages decode and encode. They ignore EXIF, of which only the orientation is needed
// here: too little to depend on a library of metadata for. Colour profiles are ignored.
//
// A damaged file gives an error that matches [ErrFormat].
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft/internal/atomicfile"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/ops/video"
	"github.com/weft/weft/tensor"
)

// ErrFormat is the kind of error that a damaged file, or one of another format, gives.
var ErrFormat = errors.New("not a valid PNG or JPEG file")

const pngMagic, jpegMagic = "\x89PNG\r\n\x1a\n", "\xFF\xD8"

// Read reads a PNG or a JPEG, and turns it upright as its EXIF orientation says. It has 1 channel if
// it is grey, 4 if it has alpha, and otherwise 3.
func Read[T video.Pixel](r io.Reader) (tensor.Tensor[T], error) {
	x, err := ReadAny(r)
	if err != nil {
		return tensor.Tensor[T]{}, err
	}
	return convert[T](x), nil
}

// ReadAny is [Read] to the narrowest type that loses nothing: uint8, or float32 for 16 bits.
func ReadAny(r io.Reader) (tensor.Any, error) {
	file, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	img, exif, err := decode(file)
	switch {
	case errors.As(err, new(png.UnsupportedError)) || errors.As(err, new(jpeg.UnsupportedError)):
		return nil, fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	channels := channelsOf(img)
	switch img.(type) {
	case *image.RGBA, *image.RGBA64: // the decoders use these only where there is no alpha
		channels = 3
	}
	codes := codesOf(img, channels)
	if codes.DType() == dtype.Uint8 {
		return upright(convert[uint8](codes), orientationOf(exif)), codes.Err()
	}
	return upright(convert[float32](codes), orientationOf(exif)), codes.Err()
}

// decode refuses a size that the file is too short to fill, since the decoders allocate for it at once.
func decode(file []byte) (img image.Image, exif []byte, err error) {
	const bitDepthAt, deflatesBy = 24, 1032
	var pixelsPerBit float64 // at the most
	switch {
	case bytes.HasPrefix(file, []byte(pngMagic)) && len(file) > bitDepthAt:
		exif, pixelsPerBit = pngEXIF(file), deflatesBy/float64(file[bitDepthAt])
	case bytes.HasPrefix(file, []byte(jpegMagic)):
		exif, pixelsPerBit = jpegEXIF(file), 8*8
	default:
		return nil, nil, errors.New("it begins like neither")
	}
	size, _, err := image.DecodeConfig(bytes.NewReader(file))
	if err != nil {
		return nil, nil, err
	}
	if float64(size.Width)*float64(size.Height) > pixelsPerBit*8*float64(len(file)) {
		return nil, nil, fmt.Errorf("%d bytes cannot hold %d×%d pixels", len(file), size.Width, size.Height)
	}
	img, _, err = image.Decode(bytes.NewReader(file))
	return img, exif, err
}

// Load is [Read] for the file at path.
func Load[T video.Pixel](path string) (tensor.Tensor[T], error) {
	file, err := os.Open(path)
	if err != nil {
		return tensor.Tensor[T]{}, err
	}
	defer file.Close()
	x, err := Read[T](file)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return x, err
}

// WritePNG writes what [ToImage] makes of x: 8 bits for uint8, and otherwise 16. Alpha that is
// opaque everywhere is left out.
func WritePNG(w io.Writer, x tensor.Any) error {
	img, err := ToImage(x)
	if err != nil {
		return err
	}
	return png.Encode(w, img)
}

// WriteJPEG writes a grey or RGB picture at a quality from 1 to 100.
func WriteJPEG(w io.Writer, x tensor.Any, quality int) error {
	bounds, channels, err := layoutOf(x)
	switch {
	case err != nil:
		return err
	case channels == 4:
		return fmt.Errorf("%w: a JPEG cannot hold alpha; write a PNG", tensor.ErrShape)
	case bounds.Empty():
		return fmt.Errorf("%w: a JPEG cannot be empty", tensor.ErrShape)
	case quality < 1 || quality > 100:
		return fmt.Errorf("%w: a JPEG's quality is from 1 to 100, not %d", tensor.ErrArgument, quality)
	}
	img, err := ToImage(convert[uint8](x))
	if err != nil {
		return err
	}
	return jpeg.Encode(w, img, &jpeg.Options{Quality: quality})
}

// Save writes a PNG, or a JPEG of quality 95, as the path's extension says. On an error, a file that
// was there stays as it was.
func Save(path string, x tensor.Any) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".png":
		return atomicfile.Write(path, func(w io.Writer) error { return WritePNG(w, x) })
	case ".jpg", ".jpeg":
		return atomicfile.Write(path, func(w io.Writer) error { return WriteJPEG(w, x, 95) })
	}
	return fmt.Errorf("%w: %q does not end in .png, .jpg or .jpeg", tensor.ErrArgument, path)
}
