package attempt

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"testing"

	"github.com/oncebird/bird/transport"
)

// withoutRedirects returns a copy of client, which may be nil, that is fit to send with.
func withoutRedirects(client *http.Client) (own http.Client) {
	if client != nil {
		own = *client
	}
	if own.Transport == nil {
		own.Transport = defaultTransport{}
	}
	// A followed redirect turns a POST into a GET of the list, which answers 200.
	own.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return own
}

// do is http.Client.Do. That copies each request for the redirects that we never follow,
// which is a twentieth of a small send, so it is only used for what else it can add.
func (s *Sender) do(req *http.Request) (*http.Response, error) {
	if s.client.Jar != nil || s.client.Timeout != 0 {
		return s.client.Do(req)
	}
	return s.transmit(req)
}

// transmit hands a request straight to the transport.
func (s *Sender) transmit(req *http.Request) (*http.Response, error) {
	resp, err := s.client.Transport.RoundTrip(req)
	if err != nil || resp == nil {
		return nil, &url.Error{Op: req.Method, URL: req.URL.String(), Err: cmp.Or(err, errNoResponse)}
	}
	if resp.Body == nil { // as with some mocks
		resp.Body = http.NoBody
	}
	return resp, nil
}

var errNoResponse = errors.New("the transport gave neither a response nor an error")

var (
	shared   = transport.NewHTTPTransport()
	stock, _ = http.DefaultTransport.(*http.Transport)
)

// defaultTransport is the shared transport, until a test replaces http.DefaultTransport.
// Mocking libraries do, and their users' tests must not reach Bird. Outside tests a
// replacement is not used: one that retries would make outcomes false.
type defaultTransport struct{}

func (defaultTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	return current().RoundTrip(req)
}

// CloseIdleConnections is called by http.Client's method of that name.
func (defaultTransport) CloseIdleConnections() {
	(&http.Client{Transport: current()}).CloseIdleConnections()
}

func current() http.RoundTripper {
	if t, ok := http.DefaultTransport.(*http.Transport); ok && t == stock || !testing.Testing() {
		return shared
	}
	return http.DefaultTransport
}
