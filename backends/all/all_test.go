package all_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	_ "github.com/weft/weft/backends/all"
	"github.com/weft/weft/internal/driver"
)

func TestEveryGPUBackEndIsRegistered(t *testing.T) {
	var names []string
	for _, backend := range driver.Backends() {
		names = append(names, backend.Name)
	}
	assert.Contains(t, names, "cuda")
}
