//go:build ((linux && !android) || darwin) && (amd64 || arm64)

package native

import (
	"sync"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
)

// action has room for any system's struct sigaction, each of which starts with the handler.
type action struct {
	handler uintptr
	_       [31]uintptr
}

const (
	lastSignal = 31
	sigIgn     = 1 // the handler that ignores; 0 is the default one
)

var signals struct {
	sync.Mutex
	sigaction Function
	goHandler uintptr
	keepers   int // calls of KeepSignals that have not ended
	saved     [lastSignal + 1]action
}

// KeepSignals notes the process's signal handlers, and returns a function that puts back those that
// a library has replaced meanwhile:
//
//	defer native.KeepSignals()()
//
// LLVM, which is inside PoCL and lavapipe, installs its own when it starts or first compiles. Go then
// cannot recover from a nil dereference, and os/signal misses signals.
//
// SIGFPE is left to the library. Go tests its divisors itself, and PoCL needs the signal to carry on
// when a kernel divides by zero.
func KeepSignals() (restore func()) {
	signals.Lock()
	defer signals.Unlock()
	if signals.sigaction.Address == 0 {
		signals.sigaction.Address = symbol(purego.RTLD_DEFAULT, "sigaction")
		signals.goHandler = actionOf(syscall.SIGURG).handler
	}
	// While another call is under way, the handlers may be the library's already.
	if signals.keepers++; signals.keepers == 1 {
		for s := syscall.Signal(1); s <= lastSignal; s++ {
			signals.saved[s] = actionOf(s)
		}
	}
	return restoreSignals
}

func restoreSignals() {
	signals.Lock()
	defer signals.Unlock()
	signals.keepers--
	for s := syscall.Signal(1); s <= lastSignal; s++ {
		switch now := actionOf(s); {
		case s == syscall.SIGFPE || now.handler == signals.saved[s].handler:
		case now.handler <= sigIgn || now.handler == signals.goHandler: // the work of os/signal
			signals.saved[s] = now
		default:
			signals.sigaction.Call(uintptr(s), uintptr(unsafe.Pointer(&signals.saved[s])), 0)
		}
	}
}

func actionOf(s syscall.Signal) (a action) {
	signals.sigaction.Call(uintptr(s), 0, uintptr(unsafe.Pointer(&a)))
	return a
}
