package attempt

import (
	"bytes"
	"context"
	"net/http/httptrace"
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

	asked     atomic.Bool
	connected atomic.Int32
	reused    atomic.Bool
	// gaveUp is set once the exchange has had its share of the deadline.
	gaveUp atomic.Bool
}

func (w *tracer) getConn(string) { w.asked.Store(true) }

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
