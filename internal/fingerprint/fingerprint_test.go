package fingerprint

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADigestFollowsMeaningAndNotLayout(t *testing.T) {
	const text = "// f adds.\n//\n//weft:kernel const=a\nfunc f(a, b int) int { return a + b*2 }"
	of := func(declaration string) string {
		source := "package p\n\nconst n = 1\n\n" + declaration + "\n"
		all, err := Declarations([]byte(source))
		require.NoError(t, err)
		require.Len(t, all, 2)
		assert.Equal(t, declaration, source[all[1].Start:all[1].End])
		return all[1].Digest
	}
	for _, edit := range [][2]string{{"adds", "sums"}, {"{ ", "{ // why\n\t"}, {" }", "\n}"}, {"b int)", "b int,\n)"}, {"\n", "\r\n"}} {
		assert.Equal(t, of(text), of(strings.ReplaceAll(text, edit[0], edit[1])), edit)
	}
	for _, edit := range [][2]string{{"const=a", "const=b"}, {"+", "-"}, {"2", "3"}, {"a, b", "b, a"}} {
		assert.NotEqual(t, of(text), of(strings.ReplaceAll(text, edit[0], edit[1])), edit)
	}
	_, err := Declarations([]byte("package p\nfunc {"))
	assert.Error(t, err)
}
