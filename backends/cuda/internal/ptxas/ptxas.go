// Package ptxas runs NVIDIA's assembler for tests, which can so check PTX without a GPU.
package ptxas

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/internal/testenv"
)

// Assembler is the path of the program.
type Assembler string

// Find returns the assembler, or calls testenv.Missing.
func Find(t testing.TB) Assembler {
	t.Helper()
	return Assembler(testenv.Tool(t, "ptxas"))
}

// Knows reports whether a can assemble for an architecture. New versions drop old ones.
func (a Assembler) Knows(t testing.TB, arch ptx.Arch) bool {
	t.Helper()
	return strings.Contains(a.run(t, "--help"), fmt.Sprintf("'sm_%d'", arch))
}

// Assemble returns the messages from assembling m, and fails the test if that fails.
func (a Assembler) Assemble(t testing.TB, arch ptx.Arch, m *ptx.Module, flags ...string) string {
	t.Helper()
	path, target := filepath.Join(t.TempDir(), "kernels.ptx"), fmt.Sprint("-arch=sm_", arch)
	if m.Exact {
		target += "a"
	}
	require.NoError(t, os.WriteFile(path, []byte(m.Source), 0o600))
	return a.run(t, append([]string{target, "-o", path + ".cubin", path}, flags...)...)
}

func (a Assembler) run(t testing.TB, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), string(a), args...).CombinedOutput()
	require.NoError(t, err, "%.4000s", out)
	return string(out)
}
