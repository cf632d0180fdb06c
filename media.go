package bird

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/option"
)

// Media is a file that is being downloaded. Read it, and close it. The call's context bounds the
// reading, as does the Timeout of your own http.Client. A document can be 100 MB.
type Media struct {
	io.ReadCloser
	ContentType string
	// Size is -1 if it is not known.
	Size int64
}

// mediaRequest asks where a message's file is.
func mediaRequest(collection, id, mediaID string) request {
	r := itemRequest(http.MethodGet, collection, id, "/media")
	if path, err := apipath.Item(r.Path, mediaID); r.Err == nil {
		r.Path, r.Err = cmp.Or(path, r.Path), err
	}
	r.Expect = channel.Redirect
	return r
}

// download gets the file that Bird answers with, or fetches it from where Bird points. That host
// is not Bird's API, so it gets neither the API key nor any header of the client's.
func (c *Client) download(ctx context.Context, r request, opts []option.RequestOption) (*Media, error) {
	op, s, err := c.freeze(settings.Call, r, opts)
	if err != nil {
		return nil, err
	}
	done, err := c.run(ctx, op, s, attempt.Reading{Expect: r.Expect, Download: true, Undecoded: true})
	if err != nil {
		return nil, err
	}
	if answer := done.answer; answer.Status == http.StatusOK {
		file := io.NopCloser(bytes.NewReader(answer.Body))
		return &Media{ReadCloser: file, ContentType: answer.Header.Get("Content-Type"), Size: int64(len(answer.Body))}, nil
	}

	waits := backoffOf(s)
	for attempts := 1; ; attempts++ {
		resp, err := c.sender.Fetch(ctx, s.BaseURL, done.answer.Header.Get("Location"), s.Timeout)
		if err == nil && resp.StatusCode == http.StatusOK {
			return &Media{ReadCloser: resp.Body, ContentType: resp.Header.Get("Content-Type"), Size: resp.ContentLength}, nil
		}
		again := !errors.Is(err, attempt.ErrBadLocation)
		if err == nil {
			resp.Body.Close()
			again, err = resp.StatusCode >= http.StatusInternalServerError, &APIError{StatusCode: resp.StatusCode}
		}
		if again && attempts <= s.MaxRetries {
			if pace.Sleep(ctx, waits.Next()); ctx.Err() == nil {
				continue
			}
		}
		failed := newError(op, fmt.Errorf("fetching the file from its host: %w", err), contextError(ctx))
		failed.Attempts = attempts
		return nil, failed
	}
}
