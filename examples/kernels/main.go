// Kernels runs five custom kernels, which are written in Go.
package main

//go:generate go run github.com/weft/weft/cmd/weft gen

func main() {}
