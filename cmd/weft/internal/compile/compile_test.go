package compile

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/cmd/weft/internal/load"
	"github.com/weft/weft/internal/testenv"
)

// The lowerings recognise patterns, so plain code must give plain trees.
func TestTreesAreSimple(t *testing.T) {
	testenv.Tool(t, "go")
	loader := load.New("testdata/simple")
	listed, err := loader.Match(nil)
	require.NoError(t, err)
	p, err := loader.Source(listed[0].ImportPath)
	require.NoError(t, err)
	kernels, mistakes := Package(loader, p)
	require.Empty(t, mistakes)
	var got string
	for _, k := range kernels {
		got += k.Instances[0].Program.String()
	}
	want, err := os.ReadFile("testdata/simple.txt")
	require.NoError(t, err)
	assert.Equal(t, strings.ReplaceAll(string(want), "\r", ""), got)
}
