package debug

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryNameIsItsSwitch(t *testing.T) {
	for list, want := range map[string]Flags{
		"plan": Plan, "ir": IR, "code": Code, "time": Time, "verify": Verify, "nofuse": NoFuse, "nocse": NoCSE,
		"noreuse": NoReuse, "nocache": NoCache, "nofold": NoFold, "nomoments": NoMoments, "noavx512": NoAVX512, "nojit": NoJIT,
		"nozen": NoZen, "": 0, "Plan, IR,,time": Plan | IR | Time,
	} {
		flags, err := Parse(list)
		assert.NoError(t, err)
		assert.Equal(t, want, flags, list)
	}
}

func TestAnUnknownNameIsReportedAndTheRestKept(t *testing.T) {
	flags, err := Parse("plan,fast,ir")
	assert.Equal(t, Plan|IR, flags)
	assert.ErrorContains(t, err, `unknown switch "fast"; the switches are plan, ir, code`)
}

func TestSetReturnsThePreviousSwitches(t *testing.T) {
	defer Set(Set(Plan))
	assert.True(t, On(Plan|IR))
	assert.False(t, On(IR))
	assert.Equal(t, Plan, Set(IR))
}
