//go:build race

package spmd

import "runtime"

// unseen calls f, whose synchronisation the race detector ignores.
func unseen(f func()) {
	runtime.RaceDisable()
	defer runtime.RaceEnable()
	f()
}
