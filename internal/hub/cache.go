package hub

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/weft/weft/internal/atomicfile"
)

// cache is the folder of one repository:
//
//	refs/main              the commit that the main branch was at
//	blobs/ETAG             the contents of a file
//	snapshots/COMMIT/NAME  a link to its blob
//
// Each appears whole or not at all, so processes share it without locks.
type cache string

// identifier matches the commits and ETags that are safe as the name of a file.
var identifier = regexp.MustCompile(`^\w[\w-]*$`)

func cacheOf(repo string) (cache, error) {
	if !repoName.MatchString(repo) || strings.Contains(repo, "--") {
		return "", fmt.Errorf("%q is neither a folder nor a repository's name, such as owner/model: %w", repo, fs.ErrNotExist)
	}
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface"))
	root := filepath.Clean(cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub")))
	if rest, ok := strings.CutPrefix(root, "~"+string(filepath.Separator)); ok {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is no place for the cache, so set HF_HOME: %w", err)
		}
		root = filepath.Join(user, rest)
	}
	return cache(filepath.Join(root, "models--"+strings.ReplaceAll(repo, "/", "--"))), nil
}

func (c cache) path(parts ...string) string { return filepath.Join(string(c), filepath.Join(parts...)) }

// commit returns the commit of the files so far, or "".
func (c cache) commit() string {
	text, _ := os.ReadFile(c.path("refs", "main")) // one that cannot be read is written again
	return identifier.FindString(strings.TrimSpace(string(text)))
}

func (c cache) find(name string) (path string, ok bool) {
	if commit := c.commit(); commit != "" {
		if path := c.path("snapshots", commit, name); isFile(path) {
			return path, true
		}
	}
	return "", false
}

// add stores a file, and returns its path. It calls write unless it has the contents already.
func (c cache) add(commit, etag, name string, write func(io.Writer) error) (string, error) {
	ref, blob, path := c.path("refs", "main"), c.path("blobs", etag), c.path("snapshots", commit, name)
	for _, file := range []string{ref, blob, path} {
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return "", err
		}
	}
	if !isFile(blob) {
		if err := atomicfile.Write(blob, write); err != nil {
			return "", err
		}
	}
	target := filepath.Join(strings.Repeat("../", 2+strings.Count(name, "/")), "blobs", etag)
	if os.Symlink(target, path) != nil && !isFile(path) { // on Windows, links need a privilege
		if err := os.Rename(blob, path); err != nil && !isFile(path) {
			return "", err
		}
	}
	if c.commit() == commit {
		return path, nil
	}
	return path, atomicfile.Write(ref, func(w io.Writer) error {
		_, err := io.WriteString(w, commit)
		return err
	})
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
