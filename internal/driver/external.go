package driver

// Sharer is a Commander that shares memory and binary semaphores with other APIs and processes on
// the same card, by opaque file descriptors. Its capabilities say which of the methods work. An
// import leaves the descriptor open, and the caller's to close.
type Sharer interface {
	// ImportBuffer returns the first bytes of an exported allocation of the given size.
	ImportBuffer(fd uintptr, allocation, bytes int) (Buffer, error)
	// NewSemaphore returns a semaphore that is not signalled, and is an Exporter.
	NewSemaphore() (Semaphore, error)
	ImportSemaphore(fd uintptr) (Semaphore, error)
}

// Exporter is a Buffer or a Semaphore that can be shared.
type Exporter interface {
	// Export returns a new descriptor, which is the caller's to close, and for a buffer the size of its
	// whole allocation. That is not a dedicated one, and the buffer is at its start.
	Export() (fd uintptr, allocation int, err error)
}

// Semaphore is a binary semaphore.
type Semaphore interface {
	Native() Handles
	Free() error
}

// Handover takes an exported or imported buffer from the other API, or gives it back.
type Handover struct {
	Buffer  Buffer
	Release bool
}

// Signal signals a semaphore, or waits for a signal that has been submitted, and consumes it.
type Signal struct {
	Semaphore Semaphore
	Wait      bool
}

func (Handover) command() {}
func (Signal) command()   {}
