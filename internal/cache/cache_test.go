package cache

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func key(i int) []byte { return strconv.AppendInt(nil, int64(i), 10) }

func has(c *Cache[int], i int) bool {
	value, ok := c.Get(key(i))
	return ok && value == i
}

func TestItIsBoundedAndKeepsWhatIsUsed(t *testing.T) {
	c := New[int](20)
	for i := range 1000 {
		c.Put(key(i), i, 2)
		assert.True(t, has(c, 0))
		assert.LessOrEqual(t, c.Len(), 20)
	}
	assert.True(t, has(c, 995))
	assert.False(t, has(c, 1))
	c.Clear()
	assert.Zero(t, c.Len())
}

func TestReplacingAValueEvictsNothing(t *testing.T) {
	c := New[int](2)
	c.Put(key(0), 0, 1)
	for i := range 10 {
		c.Put(key(9), i, 1)
	}
	assert.Equal(t, 2, c.Len())
	assert.True(t, has(c, 0) && has(c, 9))
}

func TestAnEntryOverTheLimitIsKeptForAWhile(t *testing.T) {
	c := New[int](2)
	for i := range 3 {
		c.Put(key(i), i, 100)
		assert.True(t, has(c, i))
	}
	assert.False(t, has(c, 0))
}
