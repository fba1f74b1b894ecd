// Package cache is a bounded map that forgets what has not been used lately.
package cache

import "sync"

// Cache keeps two generations of entries. A hit moves an entry to the young one; when that is full,
// the old one is dropped. So it holds at most twice its limit, and a hit is one map lookup.
type Cache[V any] struct {
	mu            sync.Mutex
	young, old    map[string]entry[V]
	weight, limit int
}

type entry[V any] struct {
	value  V
	weight int
}

// New returns a cache whose generations each hold entries of the given total weight.
func New[V any](limit int) *Cache[V] { return &Cache[V]{young: map[string]entry[V]{}, limit: limit} }

// Get returns the value of key, if there is one.
func (c *Cache[V]) Get(key []byte) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.young[string(key)]
	if !ok {
		if e, ok = c.old[string(key)]; ok {
			delete(c.old, string(key))
			c.put(key, e)
		}
	}
	return e.value, ok
}

// Put sets the value of key.
func (c *Cache[V]) Put(key []byte, value V, weight int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(key, entry[V]{value, weight})
}

func (c *Cache[V]) put(key []byte, e entry[V]) {
	c.weight -= c.young[string(key)].weight
	if c.weight+e.weight > c.limit {
		c.young, c.old, c.weight = map[string]entry[V]{}, c.young, 0
	}
	c.young[string(key)] = e
	c.weight += e.weight
}

// Len returns the number of entries.
func (c *Cache[V]) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.young) + len(c.old)
}

// Clear drops every entry.
func (c *Cache[V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.young, c.old, c.weight = map[string]entry[V]{}, nil, 0
}
