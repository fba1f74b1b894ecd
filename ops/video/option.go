package video

import "github.com/weft/weft/ops/internal/option"

// Option overrides a default of an op. Each op says which options it takes, and any other is an
// error. Of two options of one kind the last wins. The zero Option changes nothing.
type Option = option.Option

// options is the trailing arguments of one call.
type options = option.List

const (
	optAntialias     option.Name = "Antialias"
	optDepth         option.Name = "Depth"
	optFullRange     option.Name = "FullRange"
	optInterpolation option.Name = "interpolation"
	optMatrix        option.Name = "colour matrix"
	optSigma         option.Name = "Sigma"
	optSubsampling   option.Name = "subsampling"
)

// The colour matrices of [YUVToRGB] and [RGBToYUV]. The default is BT601.
var (
	BT601  = option.New(optMatrix, bt601)                  // standard definition, and JPEG
	BT709  = option.New(optMatrix, matrix{0.2126, 0.0722}) // high definition
	BT2020 = option.New(optMatrix, matrix{0.2627, 0.0593}) // with non-constant luminance
)

// FullRange says that samples use all their codes. Otherwise 8-bit luma runs from 16 to 235.
var FullRange = option.Flag(optFullRange)

// Depth is the number of bits in a sample, which are the low ones. By default a uint16 has 10.
func Depth(bits int) Option { return option.New(optDepth, bits) }

// The planes that [RGBToYUV] makes. The default is YUV420.
var (
	YUV420 = option.New(optSubsampling, subsampling{2, 2})
	YUV422 = option.New(optSubsampling, subsampling{1, 2})
	YUV444 = option.New(optSubsampling, subsampling{1, 1})
	Mono   = option.New(optSubsampling, subsampling{})
)

type interpolation string

const (
	nearest  interpolation = "Nearest"
	bilinear interpolation = "Bilinear"
	bicubic  interpolation = "Bicubic"
	area     interpolation = "Area"
)

// The methods of [Scale]. The first two also say how [YUVToRGB] reads chroma.
var (
	Nearest  = option.New(optInterpolation, nearest)
	Bilinear = option.New(optInterpolation, bilinear)
	Bicubic  = option.New(optInterpolation, bicubic)
	Area     = option.New(optInterpolation, area)
)

// Antialias widens the filter of [Scale] when it shrinks, so that every pixel counts.
var Antialias = option.Flag(optAntialias)

// Sigma is the standard deviation of a Gaussian, in pixels.
func Sigma(sigma float64) Option { return option.New(optSigma, sigma) }
