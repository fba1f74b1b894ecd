package vulkan

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/conformance"
	"github.com/weft/weft/internal/testenv"
)

// inValidation is set for the process that TestValidationLayerReportsNothing starts.
const inValidation = "WEFT_TEST_VALIDATED"

// validated returns what tests print under the validation layer. That takes another process, since the
// layer belongs to the instance.
func validated(t *testing.T, d *device, flags ...string) (string, error) {
	t.Helper()
	tests := exec.CommandContext(t.Context(), os.Args[0], flags...)
	tests.Env = append(os.Environ(), inValidation+"=1", "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation",
		"VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT")
	if d.gpu.Features.Has(vk.Matrices) {
		// A layer that is older than cooperative matrices says that it does not know their structure.
		tests.Env = append(tests.Env, "VK_LAYER_MESSAGE_ID_FILTER=VUID-VkDeviceCreateInfo-pNext-pNext")
	}
	out, err := tests.CombinedOutput()
	return string(out), err
}

func TestValidationLayerReportsNothing(t *testing.T) {
	d := openDevice(t)
	if out, _ := validated(t, d, "-test.run", "^TestValidationSeesAHazard$"); !strings.Contains(out, "SYNC-HAZARD") {
		testenv.Missing(t, "Vulkan's validation layer is not installed, or missed a hazard: "+out)
	}
	// The tests of kernels are slow, and spirv-val checks those.
	out, err := validated(t, d, "-test.skip", "^TestValidation|Kernels|Matrices")
	require.NoError(t, err, out)
	assert.NotRegexp(t, `Validation|VUID|SYNC-HAZARD`, out)
}

func needValidation(t *testing.T) {
	t.Helper()
	if os.Getenv(inValidation) == "" {
		t.Skip("TestValidationLayerReportsNothing runs this")
	}
}

// This shows that the layer is listening.
func TestValidationSeesAHazard(t *testing.T) {
	needValidation(t)
	d := openDevice(t)
	c := copying(devicetest.Alloc(t, d, 64), devicetest.Alloc(t, d, 64))
	_, err := d.main.submit(func(b *batch) error {
		require.NoError(t, d.copy(b, c))
		return d.copy(b, c)
	})
	assert.NoError(t, err)
}

func TestAShareOfTheConformanceSuite(t *testing.T) {
	needValidation(t)
	d, err := backends.Open(backendName)
	require.NoError(t, err)
	share := regexp.MustCompile(`^catalogue/(sigmoid|softmax|matmul|transpose)`)
	if os.Getenv("WEFT_CI") != "" {
		share = regexp.MustCompile(`^catalogue/|^primitive/.*/float16$`)
	}
	for _, c := range conformance.Cases() {
		if !c.Large && share.MatchString(c.Name) {
			t.Run(c.Name, func(t *testing.T) {
				if err := c.Run(d); !conformance.Unsupported(err) {
					assert.NoError(t, err)
				}
			})
		}
	}
	assert.NoError(t, conformance.RandomGraph(d, 6))
	assert.NoError(t, d.Close())
}
