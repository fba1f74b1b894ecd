//go:build !unix && !windows

package execmem

import "errors"

func allocate(int) ([]byte, error) { return nil, errors.ErrUnsupported }

func seal([]byte) error { return errors.ErrUnsupported }

func release([]byte) error { return errors.ErrUnsupported }
