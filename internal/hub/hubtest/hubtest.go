// Package hubtest gives tests the files of real models.
package hubtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft/internal/hub"
	"github.com/weft/weft/internal/testenv"
)

// File returns the path of a repository's file. It looks for OWNER/MODEL/NAME in the folder that
// WEFT_TEST_MODELS names, and then in the hub's cache. It downloads only if WEFT_TEST_DOWNLOAD or
// WEFT_CI is set, and otherwise skips the test.
func File(t testing.TB, repo, name string) string {
	t.Helper()
	if folder := os.Getenv("WEFT_TEST_MODELS"); folder != "" {
		path := filepath.Join(folder, repo, name)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	if path, ok := hub.Cached(repo, name); ok {
		return path
	}
	if os.Getenv("WEFT_TEST_DOWNLOAD") == "" && os.Getenv("WEFT_CI") == "" {
		testenv.Missing(t, name+" of "+repo+" is not in the hub's cache; WEFT_TEST_DOWNLOAD=1 downloads it")
	}
	path, err := hub.File(t.Context(), repo, name, nil)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
