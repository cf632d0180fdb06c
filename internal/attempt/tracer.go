package attempt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// tracer watches what net/http does with one request, and cancels it where it must.
type tracer struct {
	trace  httptrace.ClientTrace
	body   bytes.Reader
	cancel context.CancelFunc
	// atMostOnce closes a connection sooner than let net/http resend on it.
	bodyless, atMostOnce bool
	// silence is nil unless a deadline is shared.
	silence *time.Timer
	// permit can be nil. denied has its error, once it has given one.
	permit func() error
	denied atomic.Pointer[error]

	// sought is the host and port to which a connection was sought, if one was.
	sought string
	mu     sync.Mutex

	asked     atomic.Bool
	connected atomic.Int32
	reused    atomic.Bool
	// gaveUp is set once the exchange has had its share of the deadline.
	gaveUp atomic.Bool
}

// watch returns the context for the request.
func (w *tracer) watch(ctx context.Context) context.Context {
	w.trace.GetConn, w.trace.GotConn = w.getConn, w.gotConn
	return httptrace.WithClientTrace(ctx, &w.trace)
}

func (w *tracer) getConn(address string) {
	w.asked.Store(true)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sought = address
}

func (w *tracer) firstHop() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sought
}

// nameProxy adds the proxy to the error of a request that got no connection through one.
// net/http gives just the status of a refused tunnel, which reads as if the server had said it.
func (w *tracer) nameProxy(err error, to *url.URL) error {
	hop := w.firstHop()
	direct := net.JoinHostPort(to.Hostname(), cmp.Or(to.Port(), defaultPorts[to.Scheme]))
	var failed *url.Error
	if hop == "" || strings.EqualFold(hop, direct) || w.connected.Load() > 0 || !errors.As(err, &failed) {
		return err
	}
	return &url.Error{Op: failed.Op, URL: failed.URL, Err: proxyError{hop, failed.Err}}
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func (w *tracer) gotConn(info httptrace.GotConnInfo) {
	if w.silence != nil {
		w.silence.Stop() // a slow upload is not silence
	}
	w.reused.Store(info.Reused)
	if w.bodyless && w.permit != nil && w.ask() != nil {
		w.cancel()
		_ = info.Conn.Close() // the cancellation races with the write
	}
	// Nothing else stops net/http from resending a request without a body.
	if w.connected.Add(1) > 1 && w.bodyless {
		w.cancel()
		if w.atMostOnce { // the cancellation races with the write
			_ = info.Conn.Close()
		}
	}
}

func (w *tracer) ask() error {
	err := w.permit()
	if err != nil {
		w.denied.Store(&err)
	}
	return err
}

// permittedBody gives the first of a request's bytes only if the tracer's permit allows it.
type permittedBody struct{ *tracer }

func (b permittedBody) Read(p []byte) (int, error) {
	if int64(b.body.Len()) == b.body.Size() {
		if err := b.ask(); err != nil {
			return 0, err
		}
	}
	return b.body.Read(p)
}

func (permittedBody) Close() error { return nil }

// leastShare is the shortest wait for an answer that a deadline imposes.
const leastShare = 3 * time.Second

// limitSilence gives the wait for a connection half of the time to a deadline, and the wait
// for the answer half of what is left once the body is written. So one silent connection
// leaves time for another.
func (w *tracer) limitSilence(deadline time.Time) {
	share := func() time.Duration { return max(time.Until(deadline)/2, leastShare) }
	w.silence = time.AfterFunc(share(), func() {
		if time.Now().Before(deadline) {
			w.gaveUp.Store(true)
			w.cancel()
		}
	})
	w.trace.WroteRequest = func(httptrace.WroteRequestInfo) { w.silence.Reset(share()) }
}
