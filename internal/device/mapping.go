package device

// Mapping owns read-only host memory that the collector cannot see, such as a mapped file. The memory
// lasts as long as the Mapping is reachable, so no slice of it may outlive its storage.
type Mapping interface {
	// Evict says that part will not be read again soon.
	Evict(part []byte)
}

// OnMapping returns storage on a host device that is a part of a mapping. It is not borrowed.
func (d *Device) OnMapping(part []byte, m Mapping) *Storage {
	s := d.OnHost(part, false)
	s.mapping = m
	return s
}

// Evict says that a copy has taken the place of the contents. They stay readable.
func (s *Storage) Evict() {
	if s.mapping != nil {
		s.mapping.Evict(s.Memory.Host)
	}
}
