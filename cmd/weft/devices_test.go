package main

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/internal/driver"
)

// Two drivers reach one card, and a third is not installed. They rank below the CPU, so that "auto" leaves them.
func init() {
	register := func(name string, missing error, infos ...driver.Info) {
		driver.Register(driver.Backend{Name: name, Rank: -1, List: func() ([]driver.Info, error) { return infos, missing }})
	}
	card := driver.Info{Backend: "first", Name: "Card", UUID: [16]byte{0xab, 15: 1}, Memory: 3 << 29, Capabilities: driver.Float64 | driver.Images}
	register("first", nil, card)
	card.Backend, card.Platform, card.Limits.SharedBytes, card.LooseDivision = "second", "Driver 2.0", 48<<10, true
	register("second", nil, card, driver.Info{Backend: "second", Index: 1, Name: "Emulator", Software: true})
	register("third", errors.New("install its driver"))
}

func TestDevices(t *testing.T) {
	status, stdout, _ := weft("devices")
	assert.Zero(t, status)
	assert.Regexp(t, `(?m)^first:0 +Card +1\.5 GiB, also second:0$`, stdout)
	assert.Regexp(t, `(?m)^second:1 +Emulator +software$`, stdout)
	assert.NotRegexp(t, `(?m)^second:0`, stdout)
	assert.Regexp(t, `(?s)Not available:.*\n  third: install its driver\n`, stdout)

	status, stdout, _ = weft("devices -v")
	assert.Zero(t, status)
	assert.Contains(t, stdout, `
second:0: Card
  platform       Driver 2.0
  UUID           ab000000-0000-0000-0000-000000000001
  memory         1.5 GiB
  shared memory  48 KiB
  capabilities   float64, images
  division       within 3 ULP in float32, as are square roots
`)
	assert.Contains(t, stdout, "third: install its driver")
}
