package e2e_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jarcoal/httpmock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/transport"
)

func TestSend_HTTPSToAPlainPortIsASchemeMismatch(t *testing.T) {
	srv := birdtest.New(t)
	_, err := srv.Client(testkit.Quick, option.WithBaseURL("https"+srv.URL[len("http"):])).Email.Send(t.Context(), testkit.Welcome())
	require.ErrorIs(t, err, http.ErrSchemeMismatch)
	assert.Equal(t, notExecuted, bird.OutcomeOf(err))
}

func TestRefusedTunnel_NamesTheProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer proxy.Close()
	host, beyond := proxy.Listener.Addr().String(), "https"+closedPort(t)[len("http"):]
	own := &http.Transport{Proxy: func(r *http.Request) (*url.URL, error) {
		if r.URL.Scheme == "http" {
			return nil, nil //nolint:nilnil // That is how net/http is told to use none.
		}
		return &url.URL{Scheme: "http", User: url.UserPassword("ops", "hunter2"), Host: host}, nil
	}}
	srv := birdtest.New(t)
	srv.Handle("GET /v1/sms/messages/sms_1/media/med_1", http.RedirectHandler(beyond, http.StatusFound))

	for _, timeout := range []time.Duration{0, time.Minute} {
		through := option.WithHTTPClient(&http.Client{Transport: own, Timeout: timeout})
		_, sending := srv.Client(testkit.Quick, through, option.WithBaseURL(beyond)).Email.Send(t.Context(), testkit.Welcome())
		_, downloading := srv.Client(testkit.Quick, through).SMS.Media(t.Context(), "sms_1", "med_1")
		for _, err := range []error{sending, downloading} {
			require.ErrorContains(t, err, "no connection through the proxy "+host+": Forbidden")
			assert.NotContains(t, err.Error(), "hunter2")
			assert.Equal(t, notExecuted, bird.OutcomeOf(err))
		}
	}
	_, err := newClient(t, closedPort(t), own, testkit.Quick).Email.Send(t.Context(), testkit.Welcome())
	assert.NotContains(t, err.Error(), "proxy")
}

func newCertificate(t *testing.T, expires time.Time) tls.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: expires, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

// behindMutualTLS returns the options that lead to srv through a front which takes only some certificates.
func behindMutualTLS(t *testing.T, srv *birdtest.Server, http2 bool, known ...tls.Certificate) []option.RequestOption {
	t.Helper()
	front := httptest.NewUnstartedServer(srv)
	front.Config.ErrorLog, front.EnableHTTP2 = log.New(io.Discard, "", 0), http2
	front.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	for _, certificate := range known {
		front.TLS.ClientCAs.AddCert(certificate.Leaf)
	}
	front.StartTLS()
	t.Cleanup(front.Close)
	return []option.RequestOption{option.WithBaseURL(front.URL), option.WithHTTPClient(front.Client()), testkit.Quick}
}

func TestMutualTLS_ShowsTheCertificate(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		srv, ours := birdtest.New(t), newCertificate(t, time.Now().Add(time.Hour))
		front := behindMutualTLS(t, srv, http2, ours)
		testkit.Send(t, srv.Client(append([]option.RequestOption{option.WithMutualTLS(ours)}, front...)...), testkit.Welcome())

		_, err := srv.Client(front...).Email.Send(t.Context(), testkit.Welcome())
		require.Error(t, err, "the user's own transport is left as it was")
		assert.Len(t, srv.Emails(), 1)
	}
}

func TestMutualTLS_ARefusedCertificateLeavesNoDoubt(t *testing.T) {
	expired, strangers := newCertificate(t, time.Now().Add(-time.Hour)), newCertificate(t, time.Now().Add(time.Hour))
	for _, http2 := range []bool{false, true} {
		srv := birdtest.New(t)
		front := behindMutualTLS(t, srv, http2, expired)
		for _, certificate := range []option.RequestOption{nil, option.WithMutualTLS(expired), option.WithMutualTLS(strangers)} {
			// The connection can break before the server's reason is read, and that proves nothing.
			var err error
			for try := 0; try < 100 && !strings.Contains(fmt.Sprint(err), "1 attempt"); try++ {
				_, err = srv.Client(append(front, certificate)...).Email.Send(t.Context(), testkit.Welcome())
			}
			require.ErrorContains(t, err, "remote error: tls: ")
			assert.Equal(t, notExecuted, bird.OutcomeOf(err))
		}
		assert.Empty(t, srv.Requests())
	}
}

func TestMutualTLS_GoesToItsOwnHost(t *testing.T) {
	t.Setenv("BIRD_BASE_URL", "")
	nowhere := &http.Transport{DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
		return nil, errors.New("not dialling " + address)
	}}
	client, err := bird.NewClient(option.WithAPIKey("bk_zz9_test"), option.WithHTTPClient(&http.Client{Transport: nowhere}),
		option.WithMutualTLS(newCertificate(t, time.Now().Add(time.Hour))))
	require.NoError(t, err)
	err = client.Get(t.Context(), "/v1/workspace", nil, option.WithMaxRetries(0))
	assert.ErrorContains(t, err, "not dialling mtls.zz9.platform.bird.com:443")
}

func TestMutualTLS_StaysUnderAMock(t *testing.T) {
	httpmock.Activate(t)
	httpmock.RegisterResponder(http.MethodGet, "https://127.0.0.1:1/v1/workspace", httpmock.NewStringResponder(200, `{}`))
	client, err := bird.NewClient(option.WithAPIKey("bk_zz9_test"), option.WithBaseURL("https://127.0.0.1:1"),
		option.WithMutualTLS(newCertificate(t, time.Now().Add(time.Hour))))
	require.NoError(t, err)
	assert.NoError(t, client.Get(t.Context(), "/v1/workspace", nil))
}

func TestMutualTLS_IsRefusedByItsCause(t *testing.T) {
	ours := option.WithMutualTLS(newCertificate(t, time.Now().Add(time.Hour)))
	for cause, opts := range map[string][]option.RequestOption{
		"lacks its chain or its private key": {option.WithMutualTLS(tls.Certificate{})},
		"not a *httpmock.MockTransport":      {ours, option.WithHTTPClient(&http.Client{Transport: httpmock.NewMockTransport()})},
		"":                                   {ours, option.WithHTTPClient(&http.Client{Transport: transport.NewHTTPTransport()})},
	} {
		_, err := bird.NewClient(append(opts, option.WithAPIKey("bk_zz9_test"), option.WithBaseURL("https://127.0.0.1:1"))...)
		if cause == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, cause)
		}
	}
}
