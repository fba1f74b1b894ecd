package programs

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/ir"
)

var errBad = errors.New("no good")

// named returns a set whose programs are their kernels, and whose handles are their names.
func named(freed *[]string) *Set[ir.Kernel, string] {
	return New(func(k *ir.Kernel) (*ir.Kernel, string, error) {
		if k.Name == "bad" {
			return nil, "", errBad
		}
		return new(*k), k.Name, nil
	}, func(handles []string) error {
		*freed = append(*freed, handles...)
		return nil
	})
}

func TestEachHandleIsFreedOnce(t *testing.T) {
	var freed []string
	s := named(&freed)
	programs, err := s.Compile([]*ir.Kernel{{Name: "kept"}, {Name: "dropped"}})
	require.NoError(t, err)
	assert.Equal(t, "kept", programs[0].(*ir.Kernel).Name)
	programs[1] = nil
	require.Eventually(t, func() bool {
		runtime.GC()
		_, err := s.Compile(nil)
		return err == nil && s.Len() == 1
	}, 10*time.Second, time.Millisecond)
	assert.Equal(t, []string{"dropped"}, freed)

	require.NoError(t, s.Close())
	runtime.KeepAlive(programs)
	s.drop("kept")
	require.NoError(t, s.Close())
	assert.Equal(t, []string{"dropped", "kept"}, freed)
}

func TestAFailureNamesItsKernelAndLeaksNothing(t *testing.T) {
	var freed []string
	s := named(&freed)
	_, err := s.Compile([]*ir.Kernel{{Name: "good"}, {Name: "bad"}})
	assert.ErrorIs(t, err, errBad)
	assert.ErrorContains(t, err, "compiling kernel bad")
	require.NoError(t, s.Close())
	assert.Equal(t, []string{"good"}, freed)
}
