//go:build !(((linux && !android) || darwin) && (amd64 || arm64))

package native

// KeepSignals does nothing, since no library can take Go's signals on this system.
func KeepSignals() (restore func()) { return func() {} }
