package fourier

import "slices"

// DFT returns the discrete Fourier transform of x, as straight-line code. It suits lengths up to
// about 64 with small prime factors.
func DFT(x []Complex) []Complex {
	y := make([]Complex, len(x))
	Butterfly(len(x), func(j int) Complex { return x[j] }, func(k int, v Complex) { y[k] = v })
	return y
}

// Butterfly is the [DFT] of n values, for a target that keeps instructions in order and has few
// registers. It asks for each input once and as late as it can, and gives each output as soon as it
// is known, which is after the last input.
func Butterfly(n int, in func(j int) Complex, out func(k int, y Complex)) {
	switch factors := primes(n); {
	case n == 1:
		out(0, in(0))
	case n == 2:
		a, b := in(0), in(1)
		out(0, a.Add(b))
		out(1, a.Sub(b))
	case len(factors) == 1:
		oddPrime(n, in, out)
	case n%16 == 0 && n&(n-1) == 0:
		composite(n/4, 4, in, out)
	case factors[0] == factors[len(factors)-1]:
		composite(n/factors[0], factors[0], in, out)
	default:
		power := 1
		for n%(power*factors[0]) == 0 {
			power *= factors[0]
		}
		coprime(n/power, power, in, out)
	}
}

// composite is Cooley and Tukey's step: q transforms of length p, twiddles, and p of length q.
func composite(p, q int, in func(int) Complex, out func(int, Complex)) {
	parts := make([]Complex, p*q)
	for j := range q {
		Butterfly(p, func(i int) Complex { return in(i*q + j) }, func(k int, y Complex) { parts[k*q+j] = y })
	}
	for k := range p {
		Butterfly(q, func(j int) Complex { return parts[k*q+j].Rotate(j*k, p*q) }, func(i int, y Complex) { out(i*p+k, y) })
	}
}

// coprime is Good and Thomas's step, whose numbering needs no twiddles.
func coprime(p, q int, in func(int) Complex, out func(int, Complex)) {
	parts := make([]Complex, p*q)
	for j := range q {
		Butterfly(p, func(i int) Complex { return in((i*q + j*p) % (p * q)) }, func(k int, y Complex) { parts[k*q+j] = y })
	}
	for k := range p {
		Butterfly(q, func(j int) Complex { return parts[k*q+j] }, func(i int, y Complex) {
			at := k
			for at%q != i {
				at += p
			}
			out(at, y)
		})
	}
}

// oddPrime pairs input j with n−j, whose roots are conjugate, and likewise the outputs.
func oddPrime(n int, in func(int) Complex, out func(int, Complex)) {
	sums, differences := make([]Complex, n/2), make([]Complex, n/2)
	first := in(0)
	total := first
	for j := range sums {
		a, b := in(j+1), in(n-1-j)
		sums[j], differences[j] = a.Add(b), a.Sub(b)
		total = total.Add(sums[j])
	}
	out(0, total)
	for k := 1; k <= n/2; k++ {
		even, odd := first, Complex{}
		for j := range sums {
			sin, cos := sincos((j+1)*k, n)
			even = sums[j].scaleAdd(cos, even)
			if j == 0 {
				odd = differences[j].scale(sin)
			} else {
				odd = differences[j].scaleAdd(sin, odd)
			}
		}
		out(k, even.Add(odd.Rotate(1, 4)))
		out(n-k, even.Sub(odd.Rotate(1, 4)))
	}
}

// primes returns the prime factors of n, the least first.
func primes(n int) (factors []int) {
	for p := 2; n > 1; p++ {
		for ; n%p == 0; n /= p {
			factors = append(factors, p)
		}
	}
	return factors
}

// Radices returns the fewest factors of n that are each at most limit, as even as they can be and the
// greatest first. It returns none for 1. No prime factor of n may exceed limit.
func Radices(n, limit int) []int {
	for count := 0; ; count++ {
		if radices, ok := factor(n, limit, count); ok {
			slices.Reverse(radices)
			return radices
		}
	}
}

// factor writes n as count factors of at most limit, in rising order, with the least last one.
func factor(n, limit, count int) ([]int, bool) {
	reach := 1
	for i := 0; i < count && reach < n; i++ {
		reach *= limit
	}
	if n == 1 || reach < n {
		return nil, n == 1
	}
	for radix := 2; radix <= min(limit, n); radix++ {
		if n%radix != 0 {
			continue
		}
		if rest, ok := factor(n/radix, radix, count-1); ok {
			return append(rest, radix), true
		}
	}
	return nil, false
}
