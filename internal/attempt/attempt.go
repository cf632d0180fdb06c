// Package attempt makes one attempt at a request: it waits for the rate limit, sends the
// bytes, reads the answer and judges it. It returns a value, and changes nothing of its caller's.
package attempt

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

// ErrNotBirds marks a 2xx that is empty, cut short or someone else's.
var ErrNotBirds = errors.New("the body is not the answer that Bird gives")

// Sender makes the attempts of one client. It is safe for concurrent use.
type Sender struct {
	client   http.Client
	describe Describer
	clock    birdsClock
}

// Describer makes the public error of an answer that is not the expected one. It must
// blank the API key and the query.
type Describer func(resp transport.Response, apiKey, rawQuery string) Unexpected

// Unexpected is an answer other than the expected one.
type Unexpected struct {
	Err             error
	Code, RequestID string
	RetryAfter      time.Duration
}

// NewSender returns a Sender that uses a copy of client, which may be nil.
func NewSender(client *http.Client, describe Describer) *Sender {
	return &Sender{client: withoutRedirects(client), describe: describe}
}

// Request is what stays the same over a call's attempts.
type Request struct {
	wire.Request
	Reading
	URL      *url.URL
	Route    channel.Route
	Settings *settings.Settings
	// Pacer has what the answers have said of the rate limits. Without one, nothing waits for them.
	Pacer *pace.Pacer
	// Conceal, if set, takes secrets out of any text that an error or a Response will show.
	Conceal func(string) string
}

// Reading says how a request's answers are read.
type Reading struct {
	Expect channel.Shape
	// Decode, if set, is given each answer with a status of success, and reports whether
	// it is JSON. What it made of one counts only if the attempt is accepted.
	Decode func(body []byte) bool
	// Download is set if the expected answer is a file, or a redirect to one.
	Download bool
	// Undecoded is set if nothing decodes the answer, so that it can have any number of values.
	Undecoded bool
	// Lookup is set for a read that searches for a send in doubt.
	Lookup bool
}

// Plan is what differs between a call's attempts.
type Plan struct {
	// Number counts from 1.
	Number int
	// Pause is the backoff before it.
	Pause time.Duration
	Place Place
	// DoubtSince is zero if the request is free of doubt.
	DoubtSince time.Time
	// CanRetry is set if another attempt may follow one whose answer is lost. AtMostOnce is
	// set if not even net/http may send the request again.
	CanRetry, AtMostOnce bool
	// Timeout replaces that of the settings, unless it is zero.
	Timeout time.Duration
	// Permit, if set, is asked at the last moment at which the request can be held back:
	// when its body is first read, or else when it has a connection.
	Permit func() error
}

// Obstacle says why no attempt may start now, if none may. It is asked after every wait,
// with [Place.Start] as it then is. hasTurn is set once the wait for the rate limit is over.
type Obstacle func(start time.Time, hasTurn bool) error

// Result is how an attempt ended.
type Result struct {
	Place Place
	// NotMade is why there was no attempt. Then only Place and RetryAt are set.
	NotMade error
	// RetryAt is when Bird's rate limit or Retry-After allows another, if either said.
	RetryAt time.Time

	Verdict verdict.Verdict
	// Response has no Status if there was no answer.
	Response   transport.Response
	Unexpected Unexpected
	// Declined is nil unless the expected answer says no.
	Declined *channel.Decline
	// Failure is what went wrong, apart from the answer's status.
	Failure      error
	Began, Ended time.Time
	// Resent means that net/http sent the request more than once, so the answer may not
	// be to its first copy.
	Resent bool
	// Mocked is set for a failure that is no timeout, from a transport that is not net/http's.
	Mocked bool
}

// Do makes one attempt, once it is the call's turn.
func (s *Sender) Do(ctx context.Context, r *Request, p Plan, obstacle Obstacle) Result {
	var result Result
	if p.Place, result.RetryAt, result.NotMade = awaitTurn(ctx, r, p, obstacle); result.NotMade != nil {
		result.Place = p.Place
		return result
	}
	if r.Settings.Observer == nil {
		return s.try(ctx, r, p, obstacle)
	}
	ctx, end := r.Settings.Observer.Attempt(ctx, r.Observed())
	result = s.try(ctx, r, p, obstacle)
	end(r.Report(p.Number, &result))
	return result
}

func (s *Sender) try(ctx context.Context, r *Request, p Plan, obstacle Obstacle) Result {
	began := time.Now()
	sent, apiKey := s.send(ctx, r, p, obstacle)
	result := Result{Began: began, Ended: time.Now(), Response: sent.Response, Failure: sent.err, Resent: sent.resent}
	result.Mocked = sent.untraced && ctx.Err() == nil && !isTimeout(sent.err)
	s.clock.note(result.Response.Header, result.Ended)
	answer := s.read(r, &result, r.keyOnTheWire(apiKey))
	result.Place = endTurn(r, p.Place, result.Response, result.Unexpected.RetryAfter)

	answer.Failure = kindOf(result.Failure, sent.unsent)
	if answer.ErrorStatus == http.StatusUnauthorized && !answer.Replayed {
		current, err := r.Settings.APIKey(ctx)
		answer.KeyRotated = err == nil && current != apiKey
	}
	result.Verdict = verdict.Judge(answer)
	return result
}

// send makes the request, and returns the API key that it used.
func (s *Sender) send(ctx context.Context, r *Request, p Plan, obstacle Obstacle) (_ exchanged, apiKey string) {
	apiKey, err := r.Settings.APIKey(ctx)
	if err == nil && r.Settings.RotatingKey { // getting it can have taken any time
		err = obstacle(p.Place.Start, true)
	}
	if err != nil {
		return exchanged{err: noAPIKey{err}, unsent: true}, ""
	}
	limits := patience{timeout: cmp.Or(p.Timeout, r.Settings.Timeout), permit: p.Permit, atMostOnce: p.AtMostOnce}
	if p.CanRetry && !r.Settings.FixedTimeout {
		limits.shareOf, _ = ctx.Deadline()
	}
	if !p.DoubtSince.IsZero() { // not even a slow attempt may outlive the key
		limits.timeout = min(cmp.Or(limits.timeout, wire.KeyLifetime), wire.KeyLifetime-wire.Age(p.DoubtSince, time.Now()))
	}
	return s.exchange(ctx, r, r.header(apiKey), limits), apiKey
}

// UserAgent is the one that requests have by default.
const UserAgent = "oncebird-bird (Go)"

func (r *Request) header(apiKey string) http.Header {
	values := []string{"Bearer " + apiKey, wire.JSON, UserAgent, r.ContentType, r.Key} // in one allocation
	h := http.Header{"Authorization": values[0:1:1], "Accept": values[1:2:2], "User-Agent": values[2:3:3]}
	if r.Download {
		h["Accept"][0] = "*/*"
	}
	if id := r.Settings.WorkspaceID; id != "" {
		h["X-Workspace-Id"] = []string{id}
	}
	maps.Copy(h, r.Settings.Header)
	if r.Lookup {
		h["User-Agent"] = []string{h.Get("User-Agent") + wire.LookupAgent}
	}
	if r.ContentType != "" {
		h["Content-Type"] = values[3:4:4]
	}
	if r.Key != "" {
		h[wire.KeyHeader] = values[4:]
	}
	return h
}

// keyOnTheWire returns the API key that the request carries, which through RoundTripper can be its own.
func (r *Request) keyOnTheWire(clients string) string {
	if own := r.Settings.Header["Authorization"]; len(own) > 0 {
		return own[0][strings.LastIndexByte(own[0], ' ')+1:]
	}
	return clients
}

// noAPIKey is why an attempt had no key to send. Its cause is the user's own
// error, and must not pass for the end of the call's context.
type noAPIKey struct{ cause error }

func (e noAPIKey) Error() string { return "getting the API key: " + e.cause.Error() }

func (e noAPIKey) Is(target error) bool {
	return target != context.Canceled && target != context.DeadlineExceeded && errors.Is(e.cause, target)
}

// read checks the result's answer against the expected one, and describes any other.
func (s *Sender) read(r *Request, result *Result, apiKey string) verdict.Answer {
	resp := &result.Response
	answer := verdict.Answer{Replayed: resp.Replayed, UnconfirmedConflicts: r.Route.UnconfirmedConflicts()}
	switch success := resp.Status/100 == 2 || r.Download && r.Expect(channel.Answer{Response: *resp}); {
	case !success:
		answer.ErrorStatus = resp.Status
	case result.Failure == nil:
		if result.Failure = r.check(*resp); result.Failure == nil {
			result.Declined = r.declined(resp.Body)
			answer.Declined = result.Declined != nil
		}
	}
	if result.Failure != nil {
		result.Failure = redact.With(result.Failure, func(text string) string { return redact.APIKey(text, apiKey) })
	}
	if r.Conceal != nil && result.Failure != nil {
		result.Failure = redact.With(result.Failure, r.Conceal)
	}
	if answer.ErrorStatus == 0 && !errors.Is(result.Failure, ErrNotBirds) {
		return answer
	}

	if r.Conceal != nil {
		resp.Body = []byte(r.Conceal(string(resp.Body)))
	}
	result.Unexpected = s.describe(*resp, apiKey, r.URL.RawQuery)
	resp.RequestID, answer.Code = result.Unexpected.RequestID, result.Unexpected.Code
	if wait := result.Unexpected.RetryAfter; wait > 0 {
		result.RetryAt = time.Now().Add(wait)
	}
	return answer
}

// check refuses a whole answer with a status of success, unless it is Bird's.
func (r *Request) check(resp transport.Response) error {
	if !r.Undecoded {
		if err := jsondec.CheckSize(resp.Body); err != nil {
			return err
		}
	}
	answer := channel.Answer{Response: resp}
	if r.Decode == nil && jsondec.Valid(resp.Body) || r.Decode != nil && r.Decode(resp.Body) {
		answer.JSON = resp.Body
	}
	if !r.Expect(answer) {
		return ErrNotBirds
	}
	return nil
}

func (r *Request) declined(body []byte) *channel.Decline {
	if !r.Route.CanDecline() {
		return nil
	}
	decline := r.Route.Declined(body)
	if decline == nil || r.Conceal == nil {
		return decline
	}
	return r.Route.Declined([]byte(r.Conceal(string(body))))
}

func kindOf(failure error, unsent bool) verdict.Failure {
	switch {
	case failure == nil:
		return verdict.NoFailure
	case unsent && errors.As(failure, new(*tls.CertificateVerificationError)), unsent && isCertificateRefused(failure):
		return verdict.BadCertificate
	case unsent && errors.As(failure, new(noAPIKey)):
		return verdict.NoAPIKey
	case unsent:
		return verdict.NoConnection
	case errors.Is(failure, wire.ErrTooLarge):
		return verdict.TooLarge
	case errors.Is(failure, ErrNotBirds):
		return verdict.NotBirds
	case errors.Is(failure, ErrTimeout):
		return verdict.TimedOut
	case errors.Is(failure, context.Canceled), errors.Is(failure, context.DeadlineExceeded):
		return verdict.Canceled
	}
	return verdict.Broken
}
