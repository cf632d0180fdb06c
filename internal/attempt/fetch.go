package attempt

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/oncebird/bird/internal/redact"
)

// Fetch gets a file from another host than the API's, with no header and no cookie of
// the client's. It follows redirects. The timeout covers the wait for the answer, and
// not the reading of its body, which the caller closes. Zero is none.
func (s *Sender) Fetch(ctx context.Context, location *url.URL, timeout time.Duration) (*http.Response, error) {
	fetchCtx, cancel := context.WithCancelCause(ctx)
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() { cancel(ErrTimeout) }).Stop()
	}
	req := (&http.Request{Method: http.MethodGet, URL: location, Header: http.Header{}, Body: http.NoBody}).WithContext(fetchCtx)
	resp, err := (&http.Client{Transport: s.client.Transport}).Do(req)
	if err != nil {
		cancel(nil)
		if err = redact.Error(err, location.RawQuery); ctx.Err() == nil {
			err = disown(err, nil)
		}
		return nil, err
	}
	resp.Body = cancelOnClose{resp.Body, cancel}
	return resp, nil
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel(nil)
	return c.ReadCloser.Close()
}
