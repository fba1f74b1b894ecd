package backends

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/driver"
)

var registered = driver.Backends // tests have their own

// Devices lists the devices that Open can open, in the order in which "auto" tries them. A card
// that several drivers reach is listed once, under the best. The list is never empty. The error
// says, for each imported back end that has no device, why not and what to install.
func Devices() ([]Info, error) {
	all, err := discover()
	var cards []Info
	for _, info := range all {
		i := slices.IndexFunc(cards, func(card Info) bool { return card.UUID == info.UUID })
		if i >= 0 && info.UUID != (UUID{}) {
			cards[i].OtherIDs = append(cards[i].OtherIDs, info.ID)
		} else {
			cards = append(cards, info)
		}
	}
	return cards, err
}

// Platform is an installed driver.
type Platform struct {
	Backend string
	Name    string // with its version
	Devices []Info
}

// Platforms lists the drivers that have devices, the best first. A card is under each driver that
// reaches it, with the limits and capabilities that it has there. The error is that of Devices.
func Platforms() ([]Platform, error) {
	all, err := discover()
	var platforms []Platform
	for _, info := range all {
		i := slices.IndexFunc(platforms, func(p Platform) bool { return p.Backend == info.Backend && p.Name == info.Platform })
		if i < 0 {
			i, platforms = len(platforms), append(platforms, Platform{Backend: info.Backend, Name: info.Platform})
		}
		platforms[i].Devices = append(platforms[i].Devices, info)
	}
	return platforms, err
}

func discover() ([]Info, error) {
	var infos []Info
	var missing []error
	for c, err := range candidates {
		if err != nil {
			missing = append(missing, err)
		} else {
			infos = append(infos, describe(c.info))
		}
	}
	return infos, errors.Join(missing...)
}

type candidate struct {
	backend driver.Backend
	info    driver.Info
}

// candidates yields the GPUs by their back ends' rank, then the CPU, then the software devices, and
// an error for each back end that has none. It loads a driver only when it comes to it.
func candidates(yield func(candidate, error) bool) {
	var software []candidate
	for _, b := range registered() {
		infos, err := b.List()
		if err != nil && !yield(candidate{}, fmt.Errorf("%s: %w", b.Name, err)) {
			return
		}
		for _, info := range infos {
			if info.Software {
				software = append(software, candidate{b, info})
			} else if !yield(candidate{b, info}, nil) {
				return
			}
		}
	}
	for _, c := range software {
		if !yield(c, nil) {
			return
		}
	}
}
