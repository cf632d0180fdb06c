package birdtest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/inbox"
)

// maxRequest is Bird's 20 MB, by the more generous reading of MB.
const maxRequest = 20 << 20

// exchange is one request on its way through the server.
type exchange struct {
	*http.Request
	body      []byte
	id        string
	key       string
	workspace string
	fault     Fault
	record    *Request
	// header has what the answer carries besides its own, such as RateLimit.
	header http.Header
	// gone closes when the client leaves.
	gone <-chan struct{}

	// The rest is for the inbox, and noted is nil without one.
	noted *inbox.Request
	// result is the answer before any fault has spoiled it. It can be that of an earlier request, or itself a fault's.
	result                 reply
	isRecalled, isInjected bool
	// atFault has the places in a batch of the messages that it was refused for.
	atFault                      []int
	inOutage, refusedAConnection bool
}

type exchangeKey struct{}

// ServeHTTP serves the API, for a test that brings its own listener.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.answersTo(r) {
		http.Error(w, strangeHostRefusal, http.StatusForbidden)
		return
	}
	if s.isForThePage(r) {
		s.page.ServeHTTP(w, r)
		return
	}
	if s.config.memoryLimit > 0 && (r.ContentLength < 0 || r.ContentLength > 1<<20) {
		s.uploads <- struct{}{}
		defer func() { <-s.uploads }()
	}
	x := &exchange{Request: r, id: newID("req"), key: r.Header.Get("Idempotency-Key"), header: w.Header(), gone: r.Context().Done()}
	var err error
	x.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	var tooLarge *http.MaxBytesError
	if err != nil && !errors.As(err, &tooLarge) {
		hangUp() // half a request is none
	}
	if isAside(r) {
		x.record, x.fault = new(Request), s.outage()
	} else {
		x.fault, x.inOutage = s.nextFault(s.arrive(x))
		s.begin(x)
	}
	x.header.Set("X-Request-Id", x.id)

	switch {
	case tooLarge != nil:
		_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, maxRequest)) // or the client may miss the answer
		x.result = x.refusal(http.StatusRequestEntityTooLarge, "The request is over 20 MB.")
	case x.fault.after, x.fault.kind == "", x.fault.kind == faultSlow, x.fault.kind == faultStored:
		x.result = s.answer(x)
	}
	s.respond(w, x)
}

// respond sends the answer, or what the fault makes of it.
func (s *Server) respond(w http.ResponseWriter, x *exchange) {
	answer, silent := x.result, false
	switch x.fault.kind {
	case faultOutage:
		s.Down(x.fault.wait)
		silent = true
	case faultDrop, faultStall:
		silent = true
	case faultCut:
		silent = len(answer.body) == 0
	case faultStatus:
		answer = x.statusReply(x.fault.status)
	case faultUnavailable:
		answer = x.failure(errUnavailable, "Deduplication is down; this attempt did not run.").reply()
	case faultLimited:
		answer = x.rateLimited(x.fault.wait).reply()
	default:
	}
	if silent {
		answer = reply{}
	}
	s.depart(x, answer)
	if x.fault.kind == faultStall {
		select {
		case <-x.gone:
		case <-s.life.Done():
		}
	}
	if answer.status == 0 {
		hangUp()
	}

	maps.Copy(x.header, answer.header)
	x.header.Set("Date", s.Now().Format(http.TimeFormat))
	if answer.replayed {
		x.header.Set("Idempotency-Replay", "true")
	}
	if len(answer.body) > 0 {
		x.header.Set("Content-Length", strconv.Itoa(len(answer.body)))
	}
	w.WriteHeader(answer.status)
	if x.fault.kind == faultCut {
		_, _ = w.Write(answer.body[:len(answer.body)/2])
		_ = http.NewResponseController(w).Flush()
		hangUp()
	}
	_, _ = w.Write(answer.body)
}

// hangUp closes the connection, or resets the stream on HTTP/2.
func hangUp() { panic(http.ErrAbortHandler) }

func (s *Server) answer(x *exchange) reply {
	if strings.HasPrefix(x.URL.Path, filesPath) && x.URL.Query().Has("signature") {
		return s.serveFile(x)
	}
	if refusal, ok := s.authenticate(x); !ok {
		return refusal
	}
	if refusal, over := s.charge(x); over {
		return refusal
	}
	if x.key == "" || isRead(x.Method) {
		return s.execute(x, func() (reply, bool) { return reply{}, false })
	}
	return s.executeOnce(x)
}

// execute runs the endpoint, unless done has a result by the time it is due.
func (s *Server) execute(x *exchange, done func() (reply, bool)) reply {
	if x.fault.kind == faultSlow && !s.sleepUntil(s.Now().Add(x.fault.wait), nil) {
		return reply{}
	}
	if result, ok := done(); ok {
		return result
	}
	if x.fault.kind == faultStored {
		x.isInjected = true
		return x.statusReply(x.fault.status)
	}
	r := x.WithContext(context.WithValue(context.WithoutCancel(x.Context()), exchangeKey{}, x))
	r.Body = io.NopCloser(bytes.NewReader(x.body))
	x.Request = r
	recorder := httptest.NewRecorder()
	s.muxFor(r).ServeHTTP(recorder, r)

	s.mu.Lock()
	defer s.mu.Unlock()
	x.record.Executed = recorder.Code/100 == 2 && !isRead(x.Method)
	return reply{status: recorder.Code, header: recorder.Header(), body: recorder.Body.Bytes()}
}

func isRead(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// seconds rounds up, as a header has to.
func seconds(d time.Duration) string { return strconv.Itoa(int((d + time.Second - 1) / time.Second)) }
