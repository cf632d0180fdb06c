package attempt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/oncebird/bird/internal/hostname"
	"github.com/oncebird/bird/internal/redact"
)

// ErrBadLocation is matched if a redirect is not followed. The location is never quoted, as it is signed.
var ErrBadLocation = errors.New("the file's location is refused")

const mostRedirects = 10

// Fetch gets a file from where an answer of the API points, with no header and no cookie of
// the client's. The timeout covers the wait for the answer, and not the reading of its body,
// which the caller closes. Zero is none. That of the user's http.Client covers both, as in net/http.
func (s *Sender) Fetch(ctx context.Context, api *url.URL, location string, timeout time.Duration) (*http.Response, error) {
	whole, end := withTimeout(ctx, s.client.Timeout)
	fetchCtx, cancel := context.WithCancelCause(whole)
	release := func() {
		cancel(nil)
		end()
	}
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() { cancel(ErrTimeout) }).Stop()
	}
	resp, err := s.follow(fetchCtx, api, location)
	if err != nil {
		release()
		if ctx.Err() == nil {
			err = disown(err, nil)
		}
		return nil, err
	}
	resp.Body = releasingBody{resp.Body, release}
	return resp, nil
}

// follow does without http.Client, which would hand each signed URL on as the Referer, and
// quote one in its errors.
func (s *Sender) follow(ctx context.Context, from *url.URL, location string) (*http.Response, error) {
	for range mostRedirects {
		to, err := from.Parse(location)
		if err != nil || !maySwitch(from, to) {
			return nil, fmt.Errorf("%w: it is not an HTTPS URL", ErrBadLocation)
		}
		w := new(tracer)
		resp, err := s.transmit((&http.Request{Method: http.MethodGet, URL: to, Header: http.Header{}, Body: http.NoBody}).WithContext(w.watch(ctx)))
		if err != nil {
			return nil, redact.Error(w.nameProxy(err, to), to.RawQuery)
		}
		if from, location = to, resp.Header.Get("Location"); resp.StatusCode/100 != 3 || location == "" {
			return resp, nil
		}
		resp.Body.Close()
	}
	return nil, fmt.Errorf("%w: it redirects over %d times", ErrBadLocation, mostRedirects)
}

// maySwitch allows http:// only for a stand-in: from http://, and to the same host or a local one.
func maySwitch(from, to *url.URL) bool {
	near := hostname.Same(from.Hostname(), to.Hostname()) || hostname.IsLocal(to.Hostname())
	return to.Scheme == "https" || from.Scheme == "http" && to.Scheme == "http" && near
}

// releasingBody ends its request's context when it is closed.
type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
