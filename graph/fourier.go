package graph

import "slices"

// longestFFT leaves a kernel room to number a row in 32 bits.
const longestFFT = 1 << 30

// Smooth reports whether n is a length that [FFT] takes: one with no prime factor above 7.
func Smooth(n int) bool {
	for _, prime := range []int{2, 3, 5, 7} {
		for n > 1 && n%prime == 0 {
			n /= prime
		}
	}
	return n == 1
}

// FFT returns the discrete Fourier transform of each row of re + i·im, which are [B, N] of float32 or
// float64. The result is [2, B, N]: the real parts, and then the imaginary ones. Element k is the sum of
// x[j]·exp(−2πi·jk/N), and is not scaled. The inverse is this with the two parts swapped, going in and
// coming out. N is [Smooth], and at least 2; other lengths are compositions.
func FFT(re, im *Node) *Node {
	operands := []*Node{re, im}
	if bad := Failed(re, im); bad != nil {
		return bad
	}
	if bad := checkDTypes(OpFFT, re, im); bad != nil {
		return bad
	}
	switch {
	case re.dtype.Size() < 4:
		return Failf(ErrDType, operands, "a transform takes float32 or float64, not %v", re.dtype)
	case len(re.shape) != 2 || !slices.Equal(re.shape, im.shape):
		return Failf(ErrShape, operands, "the two parts must be matrices of one shape")
	case re.shape[1] < 2 || re.shape[1] > longestFFT || !Smooth(re.shape[1]):
		return Failf(ErrShape, operands, "there is no direct transform of length %d", re.shape[1])
	}
	return derive(re.dtype, Shape{2, re.shape[0], re.shape[1]}, &Expr{Op: OpFFT}, re, im)
}
