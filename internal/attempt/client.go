package attempt

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/oncebird/bird/transport"
)

// withoutRedirects returns a copy of client, which may be nil, that is fit to send with.
func withoutRedirects(client *http.Client) (own http.Client) {
	if client != nil {
		own = *client
	}
	if own.Transport == nil {
		own.Transport = defaultTransport{shared}
	}
	// A followed redirect turns a POST into a GET of the list, which answers 200.
	own.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return own
}

// WithCertificate returns a copy of client, which may be nil, that shows a certificate to the servers that ask.
func WithCertificate(client *http.Client, certificate func() *tls.Certificate) (*http.Client, error) {
	own := withoutRedirects(client)
	showing := func(t *http.Transport) *http.Transport {
		t = t.Clone()
		t.TLSClientConfig = cmp.Or(t.TLSClientConfig, new(tls.Config))
		// The copy of a plain transport offers HTTP/2, and would not speak it.
		t.ForceAttemptHTTP2 = t.ForceAttemptHTTP2 || slices.Contains(t.TLSClientConfig.NextProtos, "h2")
		t.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate(), nil }
		return t
	}
	switch t := own.Transport.(type) {
	case defaultTransport:
		own.Transport = defaultTransport{showing(t.ours)}
	case *http.Transport:
		own.Transport = showing(t)
	default:
		return nil, fmt.Errorf("option.WithMutualTLS needs an *http.Transport, and not a %T; give that one the certificate yourself, and the host with option.WithBaseURL", t)
	}
	return &own, nil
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
	if err != nil && isPlainHTTP(err) {
		err = http.ErrSchemeMismatch
	}
	if err != nil || resp == nil {
		return nil, &url.Error{Op: req.Method, URL: req.URL.String(), Err: cmp.Or(err, errNoResponse)}
	}
	if resp.Body == nil { // as with some mocks
		resp.Body = http.NoBody
	}
	return resp, nil
}

// isPlainHTTP reports whether a handshake was answered in HTTP, which http.Client looks out for too.
func isPlainHTTP(err error) bool {
	var record tls.RecordHeaderError
	return errors.As(err, &record) && string(record.RecordHeader[:]) == "HTTP/"
}

var errNoResponse = errors.New("the transport gave neither a response nor an error")

var (
	shared   = transport.NewHTTPTransport()
	stock, _ = http.DefaultTransport.(*http.Transport)
)

// defaultTransport is one of ours, until a test replaces http.DefaultTransport.
// Mocking libraries do, and their users' tests must not reach Bird. Outside tests a
// replacement is not used: one that retries would make outcomes false.
type defaultTransport struct{ ours *http.Transport }

func (d defaultTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	return d.current().RoundTrip(req)
}

// CloseIdleConnections is called by http.Client's method of that name.
func (d defaultTransport) CloseIdleConnections() {
	(&http.Client{Transport: d.current()}).CloseIdleConnections()
}

func (d defaultTransport) current() http.RoundTripper {
	if t, ok := http.DefaultTransport.(*http.Transport); ok && t == stock || !testing.Testing() {
		return d.ours
	}
	return http.DefaultTransport
}
