package opencl

import (
	"flag"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/backends/internal/kerneltest"
	"github.com/weft/weft/internal/conformance"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/ir/irtest"
	"github.com/weft/weft/internal/testenv"
)

var (
	shares = flag.Uint("shares", 0, "split the kernels into so many shares, and run one (default 1, but 48 on a software device)")
	share  = flag.Uint("share", 0, "the share to run, from 0")
)

// inShare reports whether to run the case of a name. PoCL takes a third of a second over any kernel.
func inShare(software bool, name string) bool {
	n := *shares
	if n == 0 && software {
		n = 48
	}
	return n == 0 || uint(crc32.ChecksumIEEE([]byte(name)))%n == *share%n
}

func TestKernelsMatchTheInterpreter(t *testing.T) {
	d, err := open(0, driver.Options{})
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	info := d.Info()
	if info.LooseDivision || info.FlushesSubnormals || !info.Capabilities.Has(driver.Float64) {
		t.Skip("the device's floats are not all that the IR asks")
	}
	// These are where C would not do as the IR does.
	always := []string{
		"op/div/int32", "op/rem/int64", "op/max/float32", "op/uncontracted/float32", "op/fma/float32", "narrow/float32", "memory/alias/uint32",
	}
	cases := kerneltest.Cases(irtest.Target{VectorBytes: 32, Threads: 64, Subgroup: info.Limits.SubgroupSize})
	kerneltest.Check(t, d, slices.DeleteFunc(cases, func(c irtest.Case) bool {
		return !inShare(info.Software, c.Name) && !slices.Contains(always, c.Name)
	}))
}

// TestOclgrindReportsNothing runs the templates on a simulator that finds races, stray accesses,
// barriers that not all threads reach, and uses of undefined values.
func TestOclgrindReportsNothing(t *testing.T) {
	if os.Getenv("OCLGRIND_LOG") == "" {
		rerunOnOclgrind(t)
		return
	}
	runtime.LockOSThread() // the check of undefined values works only on the thread that made the context
	d, err := backends.Open("opencl")
	require.NoError(t, err)
	require.Contains(t, d.Info().Name, "Oclgrind")
	for _, c := range conformance.Cases() {
		if !c.Large && inShare(true, c.Name) {
			t.Log(c.Name)
			assert.NoError(t, c.Run(d), c.Name)
		}
	}
	assert.NoError(t, d.Close())
}

// rerunOnOclgrind runs the test in a process whose loader has that driver alone. The oclgrind command
// would preload a library instead, which a loader opened by name does not see.
func rerunOnOclgrind(t *testing.T) {
	t.Helper()
	prefix := filepath.Dir(filepath.Dir(testenv.Tool(t, "oclgrind")))
	libraries, _ := filepath.Glob(filepath.Join(prefix, "lib*", "oclgrind", "liboclgrind-rt-icd.so"))
	if len(libraries) == 0 {
		testenv.Missing(t, "there is no liboclgrind-rt-icd.so under "+prefix)
	}
	log := filepath.Join(t.TempDir(), "log")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v",
		"-shares="+flag.Lookup("shares").Value.String(), "-share="+flag.Lookup("share").Value.String())
	child.Env = append(os.Environ(), "OCL_ICD_VENDORS="+libraries[0], "WEFT_CACHE="+t.TempDir(),
		"OCLGRIND_LOG="+log, "OCLGRIND_DATA_RACES=1", "OCLGRIND_UNINITIALIZED=1", "OCLGRIND_CHECK_API=1")
	output, err := child.CombinedOutput()
	require.NoError(t, err, string(output))
	report, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Empty(t, strings.TrimSpace(string(report)))
}
