package ops_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// noise returns the same n numbers as in testdata/make_complex_fixtures.py, which saves storing them.
func noise[C tensor.Complex](n int) tensor.Tensor[C] {
	part := func(j int64) float64 { return float64(j*j%1000003*7919%1021-510) / 512 }
	values := make([]complex128, n)
	for j := range int64(n) {
		values[j] = complex(part(2*j+1), part(2*j+2))
	}
	return tensor.Cast[C](tensor.From(values))
}

// fourierRows has the rows of fourier.npz.
func fourierRows[C tensor.Complex, F tensor.Float](f fixtures) rows {
	z, axes, length := tensor.Cast[C](f["in_z"]), ops.Axes, ops.Length
	x, none := ops.Real[F](z), z.Slice(tensor.Stop(0))
	r := rows{
		"axis":                ops.FFT(z, axes(1)),
		"axes":                ops.FFT(z, axes(0, 1, 2)),
		"axes_inverse":        ops.IFFT(z, axes(-1, 0)),
		"no_axes":             ops.FFT(z, axes()),
		"cut":                 ops.FFT(z, length(3)),
		"padded":              ops.IFFT(z, axes(0), length(11)),
		"lengths":             ops.FFT(z, axes(2, 1), length(5, 2)),
		"one_length":          ops.FFT(z, axes(0, 2), length(3), ops.NormBackward),
		"ortho":               ops.Stack(0, ops.FFT(z, axes(1, 2), ops.NormOrtho), ops.IFFT(z, axes(1, 2), ops.NormOrtho)),
		"forward":             ops.Stack(0, ops.FFT(z, ops.NormForward), ops.IFFT(z, ops.NormForward)),
		"real_axes":           ops.RFFT[C](x, axes(2, 1)),
		"real_padded":         ops.RFFT[C](x, axes(1), length(10), ops.NormOrtho),
		"real_integers":       ops.RFFT[C](input[int16](f, "index")),
		"real_inverse":        ops.IRFFT[F](z),
		"real_inverse_axes":   ops.IRFFT[F](z, axes(2, 0, 1)),
		"real_inverse_cut":    ops.IRFFT[F](z, length(3), ops.NormForward),
		"real_inverse_padded": ops.IRFFT[F](z, axes(1, 2), length(2, 12)),
		"empty":               ops.FFT(none, length(11)),
		"empty_real":          ops.RFFT[C](ops.Real[F](none)),
		"empty_real_inverse":  ops.IRFFT[F](none),
		"all_padding":         ops.FFT(z.Slice(tensor.All, tensor.All, tensor.Stop(0)), length(4)),
	}
	for _, n := range []int{1, 2, 3, 4, 6, 11, 13, 15, 22, 64, 97, 143, 400, 1009, 2205, 4096, 20014, 65537, 1 << 17} {
		s, some := noise[C](n), tensor.All.Step((n+31)/32)
		if n < 1000 { // a simulated GPU is slow
			s = s.To(z.Device())
		}
		r[fmt.Sprint("fft_", n)] = ops.FFT(s, ops.NormOrtho).Slice(some)
		r[fmt.Sprint("ifft_", n)] = ops.IFFT(s, ops.NormOrtho).Slice(some)
		r[fmt.Sprint("rfft_", n)] = ops.RFFT[C](ops.Real[F](s), ops.NormOrtho).Slice(some)
		r[fmt.Sprint("irfft_", n)] = ops.IRFFT[F](s, length(n), ops.NormOrtho).Slice(some)
	}
	return r
}

func TestTransformsMatchFixtures(t *testing.T) {
	checkComplex(t, "testdata/fourier.npz", 8, fourierRows[complex64, float32], fourierRows[complex128, float64])
}

func TestInversesUndoTransforms(t *testing.T) {
	for n := 1; n <= 40; n++ {
		z := noise[complex64](3*n).Reshape(3, n)
		x := ops.Imag[float32](z)
		requireClose(t, inParts(t, z), inParts(t, ops.IFFT(ops.FFT(z))), tolerance{8 * 0x1p-23, 1})
		requireClose(t, x, ops.IRFFT[float32](ops.RFFT[complex64](x), ops.Length(n)), tolerance{8 * 0x1p-23, 1})
	}
}

func TestRealSpectraHaveRealEnds(t *testing.T) {
	for _, n := range []int{11, 22, 64} {
		spectrum, err := ops.RFFT[complex64](ops.Real[float32](noise[complex64](n))).Data()
		require.NoError(t, err)
		assert.Zero(t, imag(spectrum[0]))
		assert.Equal(t, n%2 == 0, imag(spectrum[n/2]) == 0)
	}
}

func TestCompiledTransforms(t *testing.T) {
	smooth := func(x tensor.Tensor[float32]) tensor.Tensor[float32] {
		return ops.IRFFT[float32](ops.RFFT[complex64](x).Slice(tensor.Stop(4)), ops.Length(x.Dim(0)))
	}
	compiled := tensor.Compile(smooth)
	for i, n := range []int{26, 26, 15, 32} {
		x := ops.Real[float32](noise[complex64](n)).AddScalar(float64(i))
		requireClose(t, smooth(x), compiled(x), tolerance{})
	}
}

func TestTransformMistakes(t *testing.T) {
	z := tensor.Ones[complex64](2, 1)
	checkMistakes(t, "fourier_test.go:", []mistake{
		{ops.FFT(tensor.Ones[complex64]()), tensor.ErrShape, "axis -1 is out of range"},
		{ops.FFT(z, ops.Axes(2)), tensor.ErrShape, "ops.FFT of (2, 1): bad shape: axis 2 is out of range"},
		{ops.FFT(z, ops.Axes(1, -1)), tensor.ErrShape, "twice"},
		{ops.FFT(z, ops.Keep), tensor.ErrArgument, "the option Keep does not apply"},
		{ops.FFT(z, ops.Length(2, 2)), tensor.ErrArgument, "Length has 2 values for 1 axes"},
		{ops.IFFT(z, ops.Length(-1)), tensor.ErrShape, "points, not -1"},
		{ops.RFFT[complex64](ones(3, 0)), tensor.ErrShape, "points, not 0"},
		{ops.RFFT[complex64](ones(3), ops.Axes()), tensor.ErrArgument, "Axes must name an axis"},
		{ops.IRFFT[float32](z), tensor.ErrShape, "points, not 0"},
		{ops.FFT(z, ops.Length(1<<29)), tensor.ErrShape, "ops.FFT of (2, 1)"},
		{ops.FFT(z, ops.Length(math.MaxInt)), tensor.ErrShape, "points"},
		{ops.RFFT[complex64](ones(3), ops.Length(math.MaxInt)), tensor.ErrShape, "points"},
		{ops.IRFFT[float32](z, ops.Axes(0, 1), ops.Length(math.MaxInt)), tensor.ErrShape, "points"},
	})
	assert.Error(t, ops.IRFFT[float32](tensor.Tensor[complex64]{}).Err())
	assert.Error(t, ops.RFFT[complex64](tensor.Tensor[float32]{}).Err())
}
