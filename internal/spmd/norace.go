//go:build !race

package spmd

func unseen(f func()) { f() }
