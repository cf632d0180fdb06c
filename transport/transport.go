// Package transport makes one HTTP attempt: it sends the bytes, reads a bounded
// reply, and says whether the request can have left the machine.
//
// Programs use package bird, and need this one only for [NewHTTPTransport].
package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/wire"
)

var (
	// ErrTimeout means that an attempt ran out of time while its context went on.
	ErrTimeout = errors.New("attempt timed out")

	errResent = errors.New("the connection broke, and net/http began to resend the request")
)

// Request is what one attempt sends. Body must never change afterwards:
// net/http can go on reading it when the attempt is over.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Timeout covers reading the reply too. Zero is none.
	Timeout time.Duration
	// AtMostOnce closes a connection sooner than let net/http resend on it.
	AtMostOnce bool
}

// Result is how an attempt ended. It has both a Status and an Err if the
// reply's body could not be read to its end.
type Result struct {
	Response
	// Err matches a context error only if the caller's context ended.
	Err error
	// Unsent is proof that nothing left the machine.
	Unsent bool
	// Resent means that the request went out more than once, so the answer
	// may not be to its first copy.
	Resent bool
}

// Sender makes attempts for package bird. It is not for applications: it has no
// keys, retries or outcomes. It is safe for concurrent use.
type Sender struct {
	client http.Client
}

// NewSender returns a Sender that uses a copy of client, which may be nil.
func NewSender(client *http.Client) *Sender {
	var s Sender
	if client != nil {
		s.client = *client
	}
	if s.client.Transport == nil {
		s.client.Transport = defaultTransport{}
	}
	// A followed redirect turns a POST into a GET of the list, which answers 200.
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &s
}

// witness watches what net/http does with one request.
type witness struct {
	trace     httptrace.ClientTrace
	body      bytes.Reader
	asked     atomic.Bool
	connected atomic.Int32
	reused    atomic.Bool
}

// Send makes one attempt.
func (s *Sender) Send(ctx context.Context, r Request) Result {
	attemptCtx, cancel := withTimeout(ctx, r.Timeout)
	defer cancel()

	w, bodyless := new(witness), len(r.Body) == 0
	w.trace.GetConn = func(string) { w.asked.Store(true) }
	w.trace.GotConn = func(info httptrace.GotConnInfo) {
		w.reused.Store(info.Reused)
		// Nothing else stops net/http from resending a request without a body.
		if w.connected.Add(1) > 1 && bodyless {
			cancel()
			if r.AtMostOnce { // the cancellation races with the write
				_ = info.Conn.Close()
			}
		}
	}

	// With GetBody set, net/http would resend a keyed POST by itself, and one
	// that took effect could then surface as a harmless dial error.
	req := (&http.Request{
		Method: r.Method, URL: r.URL, Host: r.URL.Host, Header: r.Header,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Body: http.NoBody,
	}).WithContext(httptrace.WithClientTrace(attemptCtx, &w.trace))
	if !bodyless {
		w.body.Reset(r.Body)
		req.Body, req.ContentLength = io.NopCloser(&w.body), int64(len(r.Body))
	}

	var result Result
	result.Response, result.Err = s.exchange(req)
	connections := w.connected.Load()
	result.Resent = connections > 1
	if result.Err == nil {
		return result
	}
	if w.reused.Load() && result.Status == 0 && ctx.Err() == nil {
		// What broke this pooled connection, such as a restarted proxy, has
		// probably broken the others. Each would cost a retry.
		s.client.CloseIdleConnections()
	}
	result.Err = redact.Error(result.Err, r.URL.RawQuery)
	// If no hook fired, the transport is not net/http's and proves nothing.
	result.Unsent = result.Status == 0 && w.asked.Load() && connections == 0 && w.body.Len() == len(r.Body)
	switch {
	case ctx.Err() != nil:
	case result.Resent && errors.Is(result.Err, context.Canceled):
		result.Err = errResent
	default:
		result.Err = disown(result.Err, attemptCtx.Err())
	}
	return result
}

func withTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	if d == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, d)
}

func (s *Sender) exchange(req *http.Request) (Response, error) {
	resp, err := s.client.Do(req)
	if err != nil {
		return Response{}, err
	}
	defer resp.Body.Close()

	answer := Response{
		Status:    resp.StatusCode,
		Header:    resp.Header,
		RequestID: resp.Header.Get("X-Request-Id"),
		Replayed:  strings.EqualFold(resp.Header.Get("Idempotency-Replay"), "true"),
	}
	if resp.ContentLength > wire.MaxBody && req.Method != http.MethodHead {
		return answer, errReplyTooLarge
	}
	answer.Body, err = io.ReadAll(io.LimitReader(resp.Body, wire.MaxBody+1))
	if len(answer.Body) > wire.MaxBody {
		answer.Body, err = nil, errReplyTooLarge
	}
	return answer, err
}
