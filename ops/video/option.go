package video

import "github.com/weft/weft/internal/option"

// Option overrides a default of an op. Each op says which options it takes, and any other is an
// error. Of two options of one kind the last wins. The zero Option changes nothing.
type Option = option.Option

// options is the trailing arguments of one call.
type options = option.List

const (
	optAntialias     option.Name = "Antialias"
	optBlend         option.Name = "Blend"
	optDenoiser      option.Name = "denoising method"
	optDepth         option.Name = "Depth"
	optFullRange     option.Name = "FullRange"
	optInterpolation option.Name = "interpolation"
	optMatrix        option.Name = "colour matrix"
	optMixMode       option.Name = "mixing mode"
	optOpacity       option.Name = "Opacity"
	optRadius        option.Name = "Radius"
	optSigma         option.Name = "Sigma"
	optSigmaColor    option.Name = "SigmaColor"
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
	nearest     interpolation = "Nearest"
	bilinear    interpolation = "Bilinear"
	bicubic     interpolation = "Bicubic"
	area        interpolation = "Area"
	tetrahedral interpolation = "Tetrahedral"
	trilinear   interpolation = "Trilinear"
)

// The methods of [Scale]. The first two also say how [YUVToRGB] reads chroma.
var (
	Nearest  = option.New(optInterpolation, nearest)
	Bilinear = option.New(optInterpolation, bilinear)
	Bicubic  = option.New(optInterpolation, bicubic)
	Area     = option.New(optInterpolation, area)
)

// How [ApplyLUT] reads between the points of a 3-D table. The default is Tetrahedral.
var (
	Tetrahedral = option.New(optInterpolation, tetrahedral)
	Trilinear   = option.New(optInterpolation, trilinear)
)

// Antialias widens the filter of [Scale] when it shrinks, so that every pixel counts.
var Antialias = option.Flag(optAntialias)

// Sigma is the standard deviation of a Gaussian, in pixels.
func Sigma(sigma float64) Option { return option.New(optSigma, sigma) }

// SigmaColor is the difference in colour over which the weights of [Bilateral] fall as a Gaussian.
func SigmaColor(sigma float64) Option { return option.New(optSigmaColor, sigma) }

// Radius is how many pixels a filter reaches each way.
func Radius(radius int) Option { return option.New(optRadius, radius) }

// Opacity multiplies the alpha of what [Overlay] lays on top. It is from 0 to 1.
func Opacity(opacity float64) Option { return option.New(optOpacity, opacity) }

// Blend is the distance beyond the threshold of [ChromaKey] over which pixels fade in.
func Blend(blend float64) Option { return option.New(optBlend, blend) }

// The modes of [Mix]. The default is Dissolve.
var (
	Dissolve = option.New(optMixMode, dissolve) // (1−ratio)·a + ratio·b
	Add      = option.New(optMixMode, add)      // a + ratio·b
	Multiply = option.New(optMixMode, multiply) // (1−ratio)·a + ratio·a·b
)

// The methods of [Denoise]. The default is Bilateral.
var (
	Bilateral = option.New(optDenoiser, bilateralMean) // the mean of a disc, in which like colours weigh most
	Median    = option.New(optDenoiser, channelMedian) // each channel's median in a square
	Box       = option.New(optDenoiser, boxMean)       // the mean of a square
)
