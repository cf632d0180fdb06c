package bird

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/oncebird/bird/internal/apipath"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/option"
)

// Media is a file that is being downloaded. Read it, and close it. The call's context
// bounds the reading, and nothing bounds its size but Bird: a document can be 100 MB.
type Media struct {
	io.ReadCloser
	ContentType string
	// Size is -1 if it is not known.
	Size int64
}

// locationReader takes a redirect as the expected answer.
type locationReader struct {
	base, location *url.URL
}

func (r *locationReader) read(resp Response) (err error) {
	if !isRedirect(resp.Status) || resp.Header.Get("Location") == "" {
		return errUnexpectedBody
	}
	r.location, err = r.base.Parse(resp.Header.Get("Location"))
	if err != nil || r.location.Scheme != "https" && r.location.Scheme != r.base.Scheme {
		return errors.New("the file's location is not an HTTPS URL") // which is not quoted, as it is signed
	}
	return nil
}

func isRedirect(status int) bool {
	return status == http.StatusFound || status == http.StatusSeeOther || status == http.StatusTemporaryRedirect
}

// download asks Bird where a message's file is, and fetches it from there. That host
// is not Bird's API, so it gets neither the API key nor any header of the client's.
func (c *Client) download(ctx context.Context, collection, id, mediaID string, opts []option.RequestOption) (*Media, error) {
	r := itemRequest(http.MethodGet, collection, id, "/media")
	if path, err := apipath.Item(r.path, mediaID); r.err == nil {
		r.path, r.err = cmp.Or(path, r.path), err
	}
	op, s, err := c.freeze(settings.Call, r, opts)
	if err != nil {
		return nil, err
	}
	where := &locationReader{base: c.settings.BaseURL}
	if err := c.run(ctx, op, s, where); err != nil {
		return nil, err
	}

	waits := newBackoff(s)
	for attempts := 1; ; attempts++ {
		resp, err := c.sender.Fetch(ctx, where.location, s.Timeout)
		if err == nil && resp.StatusCode == http.StatusOK {
			return &Media{ReadCloser: resp.Body, ContentType: resp.Header.Get("Content-Type"), Size: resp.ContentLength}, nil
		}
		again := err != nil || resp.StatusCode >= http.StatusInternalServerError
		if err == nil {
			resp.Body.Close()
			err = &APIError{StatusCode: resp.StatusCode}
		}
		if again && attempts <= s.MaxRetries {
			if sleep(ctx, nextWait(waits, s)); ctx.Err() == nil {
				continue
			}
		}
		failed := newError(op, fmt.Errorf("fetching the file from its host: %w", err), contextError(ctx))
		failed.Attempts = attempts
		return nil, failed
	}
}
