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
	// Nothing else stops net/http from resending a request without a body.
	if w.connected.Add(1) > 1 && w.bodyless {
		w.cancel()
		if w.atMostOnce { // the cancellation races with the write
			_ = info.Conn.Close()
		}
	}
}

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
