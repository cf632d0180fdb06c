package e2e_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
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

// together makes n sends that are all in flight at once.
func together(t *testing.T, srv *birdtest.Server, client *bird.Client, n int) {
	t.Helper()
	var arrived, sends sync.WaitGroup
	arrived.Add(n)
	srv.SetFaults(func(birdtest.Request) birdtest.Fault {
		arrived.Done()
		arrived.Wait()
		return birdtest.Fault{}
	})
	for range n {
		sends.Go(func() {
			_, err := client.Email.Send(t.Context(), testkit.Welcome())
			assert.NoError(t, err)
		})
	}
	sends.Wait()
	srv.SetFaults(nil)
}

func TestTrap_TransportDoesNotResendOnIdleConnections(t *testing.T) {
	srv := birdtest.New(t)
	client := srv.Client(option.WithMaxRetries(0), option.WithoutLookup())
	together(t, srv, client, 10)
	srv.Inject(birdtest.DropAfter(), birdtest.RateLimited(0))
	_, err := client.Email.Send(t.Context(), testkit.Welcome())
	assert.Equal(t, unknown, bird.OutcomeOf(err))
	assert.Len(t, srv.Requests(), 11)
}

func TestTrap_ResendWithoutBodyIsBoundedAndInDoubt(t *testing.T) {
	srv := birdtest.New(t)
	client := srv.Client(option.WithMaxRetries(0))
	together(t, srv, client, 10)
	srv.Inject(birdtest.DropAfter())
	srv.SetFaults(func(birdtest.Request) birdtest.Fault { return birdtest.RateLimited(0) })
	err := client.Email.Cancel(t.Context(), srv.Emails()[0].ID)
	assert.Equal(t, unknown, bird.OutcomeOf(err), "the 429 is not the answer to the first copy")
	require.NotErrorIs(t, err, context.Canceled)

	srv.SetFaults(func(birdtest.Request) birdtest.Fault { return birdtest.DropBefore() })
	require.Error(t, client.Email.Cancel(t.Context(), srv.Emails()[0].ID))
	assert.LessOrEqual(t, len(srv.Requests()), 10+2+2)
}

// refuseStreams speaks just enough HTTP/2 to answer every request with frame.
func refuseStreams(conn net.Conn, requests *atomic.Int32, frame func(stream []byte) []byte) {
	defer conn.Close()
	const preface, settings, headers = 24, 4, 1
	_, _ = io.CopyN(io.Discard, conn, preface)
	_, _ = conn.Write([]byte{0, 0, 0, settings, 0, 0, 0, 0, 0})
	for head := make([]byte, 9); ; {
		if _, err := io.ReadFull(conn, head); err != nil {
			return
		}
		_, _ = io.CopyN(io.Discard, conn, int64(head[0])<<16|int64(head[1])<<8|int64(head[2]))
		if head[3] == headers {
			requests.Add(1)
			_, _ = conn.Write(frame(head[5:]))
		}
	}
}

func TestTrap_HTTP2RefusalsAreNotResentWithoutBound(t *testing.T) {
	for name, frame := range map[string]func([]byte) []byte{
		"GOAWAY":         func([]byte) []byte { return []byte{0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0} },
		"REFUSED_STREAM": func(stream []byte) []byte { return append(append([]byte{0, 0, 4, 3, 0}, stream...), 0, 0, 0, 7) },
	} {
		t.Run(name, func(t *testing.T) {
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
			require.NoError(t, err)
			defer listener.Close()
			var requests atomic.Int32
			go func() {
				for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
					context.AfterFunc(t.Context(), func() { conn.Close() }) // a dial can outlast its call
					go refuseStreams(conn, &requests, frame)
				}
			}()
			h2 := transport.NewHTTPTransport()
			h2.Protocols = new(http.Protocols)
			h2.Protocols.SetUnencryptedHTTP2(true)
			defer h2.CloseIdleConnections()
			client := newClient(t, "http://"+listener.Addr().String(), h2, testkit.Quick, option.WithMaxRetries(2), option.WithoutLookup())

			_, err = client.Email.Send(t.Context(), testkit.Welcome())
			assert.Equal(t, unknown, bird.OutcomeOf(err))
			assert.EqualValues(t, 3, requests.Swap(0))

			assert.Equal(t, unknown, bird.OutcomeOf(client.Email.Cancel(t.Context(), "em_1")))
			assert.LessOrEqual(t, requests.Load(), int32(6))
		})
	}
}

func TestTrap_DialErrorFromAWrapperProvesNothing(t *testing.T) {
	wrapper := transportFunc(func(*http.Request) (*http.Response, error) {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	})
	_, err := newClient(t, "http://127.0.0.1:1", wrapper, testkit.Quick).Email.Send(t.Context(), testkit.Welcome())
	assert.Equal(t, unknown, bird.OutcomeOf(err))
}

func TestTrap_RefusedConnectionDoesNotClearDoubt(t *testing.T) {
	srv := birdtest.New(t)
	srv.Inject(birdtest.DropAfter())
	goDown := option.WithAttemptHook(func(context.Context, bird.Attempt) { srv.Down(time.Hour) })
	_, err := srv.Client(testkit.Quick, goDown).Email.Send(t.Context(), testkit.Welcome())
	require.ErrorContains(t, err, "connection refused")
	assert.Equal(t, unknown, bird.OutcomeOf(err))
	assert.Len(t, srv.Emails(), 1)
}

func TestTrap_RedirectIsNotFollowedAndTheCallersClientIsUntouched(t *testing.T) {
	srv := birdtest.New(t)
	srv.Inject(birdtest.StatusBefore(302))
	own := srv.HTTPClient()
	_, err := srv.Client(option.WithHTTPClient(own), option.WithoutLookup()).Email.Send(t.Context(), testkit.Welcome())
	assert.Equal(t, unknown, bird.OutcomeOf(err))
	assert.Len(t, srv.Requests(), 1)
	assert.Nil(t, own.CheckRedirect)
}

// deadConn swallows what is written once it is dead, as a lost route does.
type deadConn struct {
	net.Conn
	dead *atomic.Bool
}

func (c deadConn) Write(p []byte) (int, error) {
	if c.dead.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestTrap_DeadHTTP2ConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	srv := birdtest.New(t, birdtest.WithHTTP2())
	h2 := transport.NewHTTPTransport()
	defer h2.CloseIdleConnections()
	require.Less(t, h2.HTTP2.SendPingTimeout+h2.HTTP2.PingTimeout, time.Minute, "within one attempt")
	h2.HTTP2.SendPingTimeout /= 50
	h2.HTTP2.PingTimeout /= 10
	h2.TLSClientConfig = srv.HTTPClient().Transport.(*http.Transport).TLSClientConfig.Clone()
	var first atomic.Pointer[atomic.Bool]
	h2.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		dead := new(atomic.Bool)
		first.CompareAndSwap(nil, dead)
		return deadConn{conn, dead}, err
	}
	client := srv.Client(testkit.Quick, option.WithHTTPClient(&http.Client{Transport: h2}))
	_, err := client.Email.Send(t.Context(), testkit.Welcome())
	require.NoError(t, err)

	first.Load().Store(true)
	var resp bird.Response
	_, err = client.Email.Send(t.Context(), testkit.Welcome(), option.WithResponseInto(&resp))
	require.NoError(t, err)
	assert.Equal(t, 2, resp.Attempts)
	assert.Len(t, srv.Emails(), 2)
}

func TestTrap_BurstsReuseTheirConnections(t *testing.T) {
	srv := birdtest.New(t)
	var connections atomic.Int32
	front := httptest.NewUnstartedServer(srv)
	front.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	front.Start()
	defer front.Close()
	client, err := bird.NewClient(option.WithAPIKey(secretKey), option.WithBaseURL(front.URL))
	require.NoError(t, err)
	for range 10 {
		together(t, srv, client, 64)
	}
	assert.LessOrEqual(t, connections.Load(), int32(100))
}

func TestTrap_HTTPMockIsNotEscaped(t *testing.T) {
	base := closedPort(t)
	build := func() *bird.Client {
		client, err := bird.NewClient(option.WithAPIKey(secretKey), option.WithBaseURL(base), option.WithMaxRetries(0))
		require.NoError(t, err)
		return client
	}
	before := build()
	httpmock.Activate(t)
	httpmock.RegisterResponder(http.MethodPost, base+"/v1/email/messages", httpmock.NewStringResponder(202, acceptedBody))
	for _, client := range []*bird.Client{before, build()} {
		_, err := client.Email.Send(t.Context(), testkit.Welcome())
		require.NoError(t, err)
	}
	assert.Equal(t, 2, httpmock.GetTotalCallCount())
}

func TestTrap_BodyStaysIntactAfterTheCall(t *testing.T) {
	var bodies []io.Reader
	early := transportFunc(func(r *http.Request) (*http.Response, error) {
		bodies = append(bodies, r.Body)
		return &http.Response{StatusCode: http.StatusAccepted, Body: io.NopCloser(strings.NewReader(acceptedBody))}, nil
	})
	client := newClient(t, "http://127.0.0.1:1", early)
	recipients := []string{"first@acme.dev", "other@acme.dev"}
	for _, to := range recipients {
		_, err := client.Email.Send(t.Context(), testkit.WelcomeTo(to))
		require.NoError(t, err)
	}
	for i, to := range recipients {
		body, err := io.ReadAll(bodies[i])
		require.NoError(t, err)
		assert.Contains(t, string(body), to)
	}
}

// staleConn fails on its next write once it is stale, as one that a firewall has forgotten does.
type staleConn struct {
	net.Conn
	stale *atomic.Bool
}

func (c staleConn) Write(p []byte) (int, error) {
	if c.stale.Load() {
		return 0, errors.New("connection reset by peer")
	}
	return c.Conn.Write(p)
}

func TestTrap_StaleConnectionsDoNotUseUpTheRetries(t *testing.T) {
	t.Parallel()
	srv, pool := birdtest.New(t), transport.NewHTTPTransport()
	defer pool.CloseIdleConnections()
	var generation atomic.Pointer[atomic.Bool]
	generation.Store(new(atomic.Bool))
	pool.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return staleConn{conn, generation.Load()}, err
	}
	client := srv.Client(testkit.Quick, option.WithHTTPClient(&http.Client{Transport: pool}))
	together(t, srv, client, 50)
	generation.Swap(new(atomic.Bool)).Store(true)
	for range 10 {
		testkit.Send(t, client, testkit.Welcome())
	}
	assert.Equal(t, 60, len(srv.Emails()))
}
