//go:build !amd64

package limit

func multiplyAdds() (loop func(rounds int), lanes int) { return nil, 0 }
