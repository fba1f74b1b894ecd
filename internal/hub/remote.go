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
)

// remote is a file at the hub.
type remote struct {
	url, commit, etag string
	size              int64 // or -1
}

// locate asks the hub about a file. It takes a request of its own, since some mirrors describe a file
// only in answer to HEAD.
func locate(ctx context.Context, repo, revision, name string) (*remote, error) {
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	path := url.URL{Path: "/" + repo + "/resolve/" + revision + "/" + name}
	r := &remote{url: endpoint + path.EscapedPath(), size: -1}
	response, err := send(ctx, http.MethodHead, r.url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	header := response.Header
	r.commit = header.Get("X-Repo-Commit")
	r.etag = strings.Trim(strings.TrimPrefix(cmp.Or(header.Get("X-Linked-Etag"), header.Get("Etag")), "W/"), `"`)
	if size, err := strconv.ParseInt(header.Get("X-Linked-Size"), 10, 64); err == nil {
		r.size = size
	} else if response.StatusCode == http.StatusOK {
		r.size = response.ContentLength
	}
	if !identifier.MatchString(r.commit) || !identifier.MatchString(r.etag) {
		return nil, fmt.Errorf("the answer is not a hub's: its commit is %q, and its ETag %q", r.commit, r.etag)
	}
	return r, nil
}

// copyTo checks the size, and the SHA-256 digest that is a large file's ETag.
func (r *remote) copyTo(ctx context.Context, w io.Writer) error {
	response, err := send(ctx, http.MethodGet, r.url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	digest := sha256.New()
	n, err := io.Copy(io.MultiWriter(w, digest), response.Body)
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

// send returns the answer to a request, unless that is a failure.
func send(ctx context.Context, method, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "weft")
	request.Header.Set("Accept-Encoding", "identity") // so that the length is the file's
	if token := strings.TrimSpace(os.Getenv("HF_TOKEN")); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Client{CheckRedirect: redirect}).Do(request)
	if err != nil {
		return nil, err
	}
	code := response.StatusCode
	if code == http.StatusOK || code/100 == 3 && method == http.MethodHead {
		return response, nil
	}
	defer response.Body.Close()
	switch code {
	case http.StatusNotFound:
		return nil, fmt.Errorf("%s: %w", response.Status, fs.ErrNotExist)
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s: there is no such folder or model, or it needs an HF_TOKEN that may read it", response.Status)
	}
	return nil, errors.New(response.Status)
}

func redirect(next *http.Request, via []*http.Request) error {
	home := via[0].URL
	away := next.URL.Scheme != home.Scheme || next.URL.Host != home.Host
	switch {
	case len(via) >= 10:
		return errors.New("too many redirects")
	case next.Method == http.MethodHead && next.Response.Header.Get("X-Linked-Size") != "",
		next.Method == http.MethodHead && away && next.Response.Header.Get("X-Repo-Commit") != "":
		return http.ErrUseLastResponse // the hub describes a file as it redirects to the store that has it
	case away:
		next.Header.Del("Authorization") // package http would pass it to subdomains and other ports
	}
	return nil
}
