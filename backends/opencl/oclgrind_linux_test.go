package opencl

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/conformance"
	managed "github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/testenv"
)

// quickCases share memory between threads, and take a second each. WEFT_OCLGRIND gives another pattern.
const quickCases = `^template/(scan/\(1, 5,|sort/\[7 )|^catalogue/(transpose|reduce_max)$`

// unpooled gives each allocation a buffer of its exact size, and never uses one again. Oclgrind knows
// only a buffer's bounds, and forgets what is defined in one when the host writes a part of it.
type unpooled struct{ *device }

func (d unpooled) Alloc(bytes int) (driver.Memory, error) {
	mem, err := d.context.NewBuffer(bytes)
	return driver.Memory{Address: d.addresses.add(mem, bytes), Size: bytes}, err
}

func (unpooled) Free(driver.Memory) {}

// TestOclgrindReportsNothing runs conformance cases on a simulator that finds races, stray accesses,
// barriers that not all threads reach, and uses of undefined values.
func TestOclgrindReportsNothing(t *testing.T) {
	// The oclgrind command preloads a library, which a loader that is opened by name does not see.
	prefix := filepath.Dir(filepath.Dir(testenv.Tool(t, "oclgrind")))
	drivers, _ := filepath.Glob(filepath.Join(prefix, "lib*", "oclgrind", "liboclgrind-rt-icd.so"))
	if len(drivers) == 0 {
		testenv.Missing(t, "there is no liboclgrind-rt-icd.so under "+prefix)
	}
	if !inNewProcess(t, "OCL_ICD_VENDORS="+drivers[0], "OCLGRIND_LOG="+filepath.Join(t.TempDir(), "log"),
		"OCLGRIND_DATA_RACES=1", "OCLGRIND_UNINITIALIZED=1", "OCLGRIND_CHECK_API=1", "OCLGRIND_MAX_ERRORS=4",
		"OCLGRIND_BUILD_OPTIONS=-cl-opt-disable", // it cannot run the freeze instruction that LLVM would add
		"GOMAXPROCS=1",                           // it builds one program at a time
	) {
		return
	}
	runtime.LockOSThread() // it keeps what is defined in storage of the thread that made the context
	d := (*backends.Device)(managed.New(unpooled{openDevice(t)}))
	require.Contains(t, d.Info().Name, "Oclgrind")

	chosen, ran := regexp.MustCompile(cmp.Or(os.Getenv("WEFT_OCLGRIND"), quickCases)), 0
	for _, c := range conformance.Cases() {
		if c.Large || !chosen.MatchString(c.Name) {
			continue
		}
		t.Log(c.Name)
		assert.NoError(t, c.Run(d), c.Name)
		report, err := os.ReadFile(os.Getenv("OCLGRIND_LOG"))
		require.NoError(t, err)
		require.Empty(t, string(report), c.Name)
		ran++
	}
	require.NotZero(t, ran)
}
