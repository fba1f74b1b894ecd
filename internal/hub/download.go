package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// download adds a file to the cache, and returns its path.
func download(ctx context.Context, c cache, repo, name string, progress io.Writer) (string, error) {
	patience := timeout()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(patience, func() {
		cancel(fmt.Errorf("nothing came for %v (HF_HUB_DOWNLOAD_TIMEOUT): %w", patience, os.ErrDeadlineExceeded))
	})
	defer stall.Stop()

	// Keep to the commit of the files so far, so that a model's files agree with each other.
	pinned := c.commit()
	r, err := get(ctx, repo, cmp.Or(pinned, "main"), name)
	if pinned != "" && errors.Is(err, fs.ErrNotExist) {
		r, err = get(ctx, repo, "main", name)
	}
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	defer r.body.Close()
	return c.add(r.commit, r.etag, name, func(w io.Writer) error {
		bar := newBar(progress, name, r.size)
		defer bar.finish()
		err := r.copyTo(io.MultiWriter(w, onWrite(func(n int) {
			stall.Reset(patience)
			bar.add(n)
		})))
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		return nil
	})
}

func timeout() time.Duration {
	if d, err := time.ParseDuration(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT") + "s"); err == nil && d > 0 {
		return d
	}
	return 10 * time.Second
}

// onWrite is a writer that only reports how much is written.
type onWrite func(n int)

func (f onWrite) Write(p []byte) (int, error) {
	f(len(p))
	return len(p), nil
}

// remote is a file that has started to arrive.
type remote struct {
	commit, etag string
	size         int64 // or -1
	body         io.ReadCloser
}

func get(ctx context.Context, repo, revision, name string) (*remote, error) {
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	path := url.URL{Path: "/" + repo + "/resolve/" + revision + "/" + name}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+path.EscapedPath(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "weft")
	request.Header.Set("Accept-Encoding", "identity") // so that the length is the file's
	if token := strings.TrimSpace(os.Getenv("HF_TOKEN")); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Client{CheckRedirect: keepTokenHome}).Do(request)
	if err != nil {
		return nil, err
	}
	r, err := describe(response)
	if err != nil {
		_ = response.Body.Close()
	}
	return r, err
}

// keepTokenHome is stricter than package http, which passes credentials to subdomains and other ports.
func keepTokenHome(next *http.Request, via []*http.Request) error {
	if home := via[0].URL; next.URL.Scheme != home.Scheme || next.URL.Host != home.Host {
		next.Header.Del("Authorization")
	}
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	return nil
}

func describe(response *http.Response) (*remote, error) {
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return nil, fmt.Errorf("%s: %w", response.Status, fs.ErrNotExist)
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s: there is no such folder or model, or it needs an HF_TOKEN that may read it", response.Status)
	default:
		return nil, errors.New(response.Status)
	}
	// The hub describes a large file as it redirects to a store, so the earliest answer counts.
	header := func(key string) (value string) {
		for r := response; r != nil; r = r.Request.Response {
			value = cmp.Or(r.Header.Get(key), value)
		}
		return value
	}
	r := &remote{commit: header("X-Repo-Commit"), size: response.ContentLength, body: response.Body}
	r.etag = strings.Trim(strings.TrimPrefix(cmp.Or(header("X-Linked-Etag"), response.Header.Get("Etag")), "W/"), `"`)
	if size, err := strconv.ParseInt(header("X-Linked-Size"), 10, 64); err == nil {
		r.size = size
	}
	if !identifier.MatchString(r.commit) || !identifier.MatchString(r.etag) {
		return nil, fmt.Errorf("the answer is not a hub's: its commit is %q, and its ETag %q", r.commit, r.etag)
	}
	return r, nil
}

// copyTo checks the size, and the SHA-256 digest that is a large file's ETag.
func (r *remote) copyTo(w io.Writer) error {
	digest := sha256.New()
	n, err := io.Copy(io.MultiWriter(w, digest), r.body)
	switch sum := hex.EncodeToString(digest.Sum(nil)); {
	case err != nil:
		return fmt.Errorf("after %d bytes: %w", n, err)
	case r.size >= 0 && n != r.size:
		return fmt.Errorf("%d bytes came, but the file has %d", n, r.size)
	case len(r.etag) == len(sum) && !strings.EqualFold(r.etag, sum):
		return fmt.Errorf("what came has the digest %s, but the file has %s", sum, r.etag)
	}
	return nil
}
