package vulkan

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/conformance"
	"github.com/weft/weft/internal/testenv"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// Debian's lavapipe has no cooperative matrices, so WEFT_TEST_MATRIX_ICD may name a driver that has.
// The loader reads its environment once, so that takes another process.
func TestProductsOnCooperativeMatrices(t *testing.T) {
	d, err := backends.Open("vulkan", backends.Require(backends.Matrices))
	if err != nil {
		icd := os.Getenv("WEFT_TEST_MATRIX_ICD")
		if icd == "" {
			testenv.Missing(t, err.Error())
		}
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
		again.Env = append(os.Environ(), "VK_DRIVER_FILES="+icd, "WEFT_TEST_MATRIX_ICD=", "WEFT_CI=1")
		out, err := again.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	defer d.Close()
	x := tensor.From(make([]float16.Float16, 64*64), 64, 64).To(d)
	require.Contains(t, tensor.Explain(ops.MatMul(x, x)).String(), "matmul_matrices")
	ran := 0
	for _, c := range conformance.Cases() {
		if c.Name == "template/aligned/float16" || strings.HasPrefix(c.Name, "template/matmul/float16/131") {
			assert.NoError(t, c.Run(d), c.Name)
			ran++
		}
	}
	assert.Positive(t, ran)
}
