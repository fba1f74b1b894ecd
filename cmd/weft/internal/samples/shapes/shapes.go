// Package shapes has helpers for the kernels of another package.
package shapes

// Scale is a constant of another package.
const Scale = 3

// Pair is a generic struct with methods.
type Pair[T int32 | int] struct{ A, B T }

// Swapped returns p the other way round.
func (p Pair[T]) Swapped() Pair[T] { return Pair[T]{p.B, p.A} }

// Grow changes p.
func (p *Pair[T]) Grow(by T) { p.A, p.B = p.B+by, p.A*Scale }

// Area is a type's own idea of its size.
type Area interface{ Area() int }

// Total calls a method of its caller's type.
func Total[S Area](all []S) (sum int) {
	for _, s := range all {
		sum += s.Area()
	}
	return sum
}
