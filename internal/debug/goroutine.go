package debug

import (
	"bytes"
	"runtime"
)

// Goroutine returns the start of the stack trace's first line, "goroutine 7". It is slow.
func Goroutine() string {
	var buffer [40]byte
	line, _, _ := bytes.Cut(buffer[:runtime.Stack(buffer[:], false)], []byte(" ["))
	return string(line)
}
