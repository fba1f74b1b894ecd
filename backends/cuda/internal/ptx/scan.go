package ptx

import (
	"regexp"
	"strconv"
	"strings"
)

// Declarations is what some PTX says of itself, and the driver does not tell.
type Declarations struct {
	Exact  bool              // as in Module
	Blocks map[string][3]int // by name, of the kernels that require one size of block
}

// Scan reads PTX from elsewhere. Whether that is valid is for the driver to say.
func Scan(source string) Declarations {
	// These are compiled here, so that a program with no PTX of its own does not pay for them.
	comment := regexp.MustCompile(`"[^"\n]*"|//.*|(?s:/\*.*?\*/)`)
	exact := regexp.MustCompile(`\.target\s+sm_\d+[af]`)
	required := regexp.MustCompile(`\.entry\s+([\w$%]+)[^{;]*\.reqntid\s+(\w+(?:\s*,\s*\w+){0,2})`)

	source = comment.ReplaceAllString(source, " ")
	d := Declarations{Exact: exact.MatchString(source), Blocks: map[string][3]int{}}
	for _, match := range required.FindAllStringSubmatch(source, -1) {
		block := [3]int{1, 1, 1}
		for axis, text := range strings.Split(match[2], ",") {
			n, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), "U"), 0, 32)
			block[axis] = int(n)
		}
		d.Blocks[match[1]] = block
	}
	return d
}
