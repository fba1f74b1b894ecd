package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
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
	r, err := locate(ctx, repo, cmp.Or(pinned, "main"), name)
	if pinned != "" && errors.Is(err, fs.ErrNotExist) {
		r, err = locate(ctx, repo, "main", name)
	}
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	return c.add(r.commit, r.etag, name, func(w io.Writer) error {
		stall.Reset(patience)
		bar := newBar(progress, name, r.size)
		defer bar.finish()
		err := r.copyTo(ctx, io.MultiWriter(w, onWrite(func(n int) {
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
