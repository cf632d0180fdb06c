package attempt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

var (
	// ErrTimeout means that an attempt ran out of time while its context went on.
	ErrTimeout = errors.New("attempt timed out")

	errSilent = fmt.Errorf("%w: it had no answer in half of the time that was left", ErrTimeout)
	errResent = errors.New("the connection broke, and net/http began to resend the request")
)

// patience bounds one exchange.
type patience struct {
	// timeout covers reading the reply too. Zero is none.
	timeout time.Duration
	// shareOf is a deadline that the exchange must not use all of, if it is not zero.
	shareOf time.Time
	// These are the [Plan]'s.
	permit     func() error
	atMostOnce bool
}

// exchanged is how an exchange ended. It has both a Status and an err if the reply's
// body could not be read to its end.
type exchanged struct {
	transport.Response
	// err matches a context error only if the caller's context ended.
	err error
	// unsent is proof that no server has read the request, and resent means that it left more than once.
	unsent, resent bool
	// untraced is set if it failed with no answer, and no hook of net/http's fired.
	untraced bool
}

// exchange sends the bytes once. They must never change afterwards: net/http can go on
// reading them when the attempt is over.
func (s *Sender) exchange(ctx context.Context, r *Request, header http.Header, limits patience) exchanged {
	attemptCtx, cancel := withTimeout(ctx, limits.timeout)
	defer cancel()

	w := &tracer{cancel: cancel, permit: limits.permit, bodyless: len(r.Body) == 0, atMostOnce: limits.atMostOnce}
	if !limits.shareOf.IsZero() {
		w.limitSilence(limits.shareOf)
		defer w.silence.Stop()
	}

	// With GetBody set, net/http would resend a keyed POST by itself, and one
	// that took effect could then surface as a harmless dial error.
	req := (&http.Request{
		Method: r.Method, URL: r.URL, Host: r.URL.Host, Header: header,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Body: http.NoBody,
	}).WithContext(w.watch(attemptCtx))
	if !w.bodyless {
		w.body.Reset(r.Body)
		req.Body, req.ContentLength = io.NopCloser(&w.body), int64(len(r.Body))
		if w.permit != nil {
			req.Body = permittedBody{w}
		}
	}

	var result exchanged
	result.Response, result.err = s.roundTrip(req)
	connections := w.connected.Load()
	result.resent = connections > 1
	if result.err == nil {
		return result
	}
	if denied := w.denied.Load(); denied != nil && result.Status == 0 {
		// Without its body, a request is none.
		return exchanged{err: *denied, unsent: !w.bodyless}
	}
	if w.reused.Load() && result.Status == 0 && ctx.Err() == nil {
		// What broke this pooled connection, such as a restarted proxy, has
		// probably broken the others. Each would cost a retry.
		s.client.CloseIdleConnections()
	}
	result.err = redact.Error(w.nameProxy(result.err, r.URL), r.URL.RawQuery)
	// If no hook fired, the transport is not net/http's and proves nothing.
	asked := w.asked.Load()
	result.untraced = result.Status == 0 && !asked && connections == 0
	result.unsent = result.Status == 0 && asked && connections == 0 && w.body.Len() == len(r.Body)
	// After a pooled connection, the refusal can be that of net/http's own second try.
	if result.Status == 0 && connections == 1 && !w.reused.Load() && isCertificateRefused(result.err) {
		result.unsent = true
	}
	switch {
	case ctx.Err() != nil:
	case w.gaveUp.Load():
		result.err = errSilent
	case result.resent && errors.Is(result.err, context.Canceled):
		result.err = errResent
	default:
		result.err = disown(result.err, attemptCtx.Err())
	}
	return result
}

func withTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	if d == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, d)
}

func (s *Sender) roundTrip(req *http.Request) (transport.Response, error) {
	resp, err := s.do(req)
	if err != nil {
		return transport.Response{}, err
	}
	defer resp.Body.Close()

	answer := transport.Response{
		Status:    resp.StatusCode,
		Header:    resp.Header,
		RequestID: wire.HeaderValue(resp.Header, "X-Request-Id"),
		Replayed:  strings.EqualFold(wire.HeaderValue(resp.Header, "Idempotency-Replay"), "true"),
	}
	if resp.ContentLength > wire.MaxBody && req.Method != http.MethodHead {
		return answer, errReplyTooLarge
	}
	answer.Body, err = wire.ReadBody(resp.Body, resp.ContentLength)
	if len(answer.Body) > wire.MaxBody {
		answer.Body, err = nil, errReplyTooLarge
	}
	return answer, err
}
