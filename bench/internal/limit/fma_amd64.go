package limit

import "golang.org/x/sys/cpu"

// chains is the number of independent sums in a round: more than ports × latency.
const chains = 12

// multiplyAdds returns a loop, and the float32 lanes that a round of it multiplies and adds.
func multiplyAdds() (loop func(rounds int), lanes int) {
	switch {
	case cpu.X86.HasAVX512F:
		return loop512, chains * 16
	case cpu.X86.HasAVX2 && cpu.X86.HasFMA:
		return loop256, chains * 8
	}
	return nil, 0
}

func loop256(rounds int)
func loop512(rounds int)
