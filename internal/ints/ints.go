// Package ints is the arithmetic on sizes that templates lay out their work with.
package ints

// CeilDiv returns n/by rounded up, for an n that is not negative.
func CeilDiv(n, by int) int { return (n + by - 1) / by }

// RoundUp returns the least multiple of unit from n on.
func RoundUp(n, unit int) int { return CeilDiv(n, unit) * unit }

// Abs returns |n|.
func Abs(n int) int { return max(n, -n) }
