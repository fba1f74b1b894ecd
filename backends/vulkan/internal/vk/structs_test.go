package vk

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/testenv"
)

const header = "/usr/include/vulkan/vulkan_core.h"

// declared returns the binding's structures and constants.
func declared(t *testing.T) *types.Scope {
	t.Helper()
	set := token.NewFileSet()
	var files []*ast.File
	for name, source := range map[string]any{
		"structs.go": nil, "structs_query.go": nil, "constants.go": nil,
		"others.go": `package vk; type (Range struct{}; Buffer = uintptr; Memory = uintptr; Semaphore = uintptr; CommandPool = uintptr
			shaderModule = uintptr; PipelineLayout = uintptr; DescriptorSetLayout = uintptr; DescriptorSet = uintptr; descriptorPool = uintptr)`,
	} {
		file, err := parser.ParseFile(set, name, source, 0)
		require.NoError(t, err)
		files = append(files, file)
	}
	p, err := (&types.Config{Importer: importer.Default()}).Check("vk", set, files, nil)
	require.NoError(t, err)
	return p.Scope()
}

// plain is what a name in C and its name here have in common.
func plain(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// layoutChecks returns C's assertions that a structure is laid out as its twin here.
func layoutChecks(name string, s *types.Struct) []string {
	sizes, fields := types.SizesFor("gc", "amd64"), slices.Collect(s.Fields())
	checks := []string{fmt.Sprintf("sizeof(%s) == %d && _Alignof(%[1]s) == %[3]d", name, sizes.Sizeof(s), sizes.Alignof(s))}
	for i, offset := range sizes.Offsetsof(fields) {
		member := fields[i].Name()
		if member == "kind" {
			member = "type"
		}
		if member != "_" {
			checks = append(checks, fmt.Sprintf("offsetof(%s, %s) == %d && sizeof(((%[1]s*)0)->%[2]s) == %[4]d",
				name, member, offset, sizes.Sizeof(fields[i].Type())))
		}
	}
	return checks
}

func TestStructuresAndConstantsMatchTheHeader(t *testing.T) {
	compiler := testenv.Tool(t, "cc")
	text, err := os.ReadFile(header)
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	inC := map[string]string{}
	for _, match := range regexp.MustCompile(`\b(?:VK_|Vk)(\w+)(?: =| \{)`).FindAllSubmatch(text, -1) {
		inC[plain(string(match[1]))] = strings.TrimRight(string(match[0]), " ={")
	}
	scope := declared(t)
	var checks []string
	for _, name := range scope.Names() {
		object, cName := scope.Lookup(name), inC[plain(name)]
		constant, isConstant := object.(*types.Const)
		structure, isStructure := object.Type().Underlying().(*types.Struct)
		switch {
		case cName == "" && (isConstant || isStructure):
			assert.Regexp(t, `(?i)^Range$|cooperativeMatrix|scopeSubgroup`, name, "only these may be newer than the header")
		case isConstant:
			checks = append(checks, fmt.Sprintf("%s == %s", cName, constant.Val()))
		case isStructure:
			checks = append(checks, layoutChecks(cName, structure)...)
		}
	}
	for code, failure := range failures {
		checks = append(checks, fmt.Sprintf("%s == %d", failure.name, code))
	}
	require.Greater(t, len(checks), 400)

	source := "#include <stddef.h>\n#include <" + header + ">\n"
	for _, check := range checks {
		source += fmt.Sprintf("_Static_assert(%s, %[1]q);\n", check)
	}
	compile := exec.CommandContext(t.Context(), compiler, "-fsyntax-only", "-x", "c", "-")
	compile.Stdin = strings.NewReader(source)
	out, err := compile.CombinedOutput()
	assert.NoError(t, err, "%s", out)
}
