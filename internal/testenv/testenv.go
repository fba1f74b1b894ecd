// Package testenv skips the tests whose tools are missing, except in CI, which installs them.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test, or fails it if WEFT_CI is set. It is not for hardware, which CI may lack.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("WEFT_CI") != "" {
		t.Fatalf("CI must install what this test needs: %s", reason)
	}
	t.Skip(reason)
}

// Tool returns the path of a program, or calls Missing.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not on the PATH")
	}
	return path
}
