package attempt_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/channel"
	"github.com/oncebird/bird/internal/pace"
	"github.com/oncebird/bird/internal/settings"
	"github.com/oncebird/bird/internal/verdict"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/transport"
)

const apiKey = "bk_us1_secret"

type mock func(*http.Request) (*http.Response, error)

func (m mock) RoundTrip(r *http.Request) (*http.Response, error) { return m(r) }

func answering(status int, body string, header http.Header) mock {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

// failing fires the hooks that net/http does before it has a connection, and for each that it gets.
func failing(connections int) mock {
	return func(r *http.Request) (*http.Response, error) {
		trace := httptrace.ContextClientTrace(r.Context())
		trace.GetConn("")
		for range connections {
			trace.GotConn(httptrace.GotConnInfo{})
		}
		return nil, io.ErrUnexpectedEOF
	}
}

func silent(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func email() *attempt.Request {
	s := settings.Default()
	s.APIKey = func(context.Context) (string, error) { return apiKey, nil }
	request := wire.Request{Key: "k", Method: http.MethodPost, Path: "/v1/email/messages", ContentType: wire.JSON, Body: []byte(`{"to":["a"]}`)}
	return &attempt.Request{
		Request: request, Reading: attempt.Reading{Expect: channel.Item}, Route: channel.RouteOf(request), Settings: s,
		URL: &url.URL{Scheme: "http", Host: "127.0.0.1:1", Path: request.Path},
	}
}

func do(ctx context.Context, to mock, r *attempt.Request, p attempt.Plan, obstacle error) attempt.Result {
	describe := func(transport.Response, string, string) attempt.Unexpected { return attempt.Unexpected{} }
	return attempt.NewSender(&http.Client{Transport: to}, describe).Do(ctx, r, p, func(time.Time, bool) error { return obstacle })
}

func TestDo_SendsTheBytesOnceUnderTheKey(t *testing.T) {
	r := email()
	result := do(t.Context(), func(sent *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(sent.Body)
		assert.Equal(t, r.Body, body)
		assert.Equal(t, []string{"k", "Bearer " + apiKey}, []string{sent.Header.Get(wire.KeyHeader), sent.Header.Get("Authorization")})
		assert.Nil(t, sent.GetBody, "or net/http would resend it")
		return answering(202, `{"id":"em_1"}`, nil)(sent)
	}, r, attempt.Plan{}, nil)
	assert.Equal(t, verdict.Accepted, result.Verdict.Effect)
}

func TestDo_SaysWhatMayHaveRun(t *testing.T) {
	for name, row := range map[string]struct {
		to     mock
		want   verdict.Effect
		mocked bool
	}{
		"not Bird's answer":   {to: answering(200, "<html>", nil), want: verdict.Maybe},
		"a redirect":          {to: answering(302, "", http.Header{"Location": {"/"}}), want: verdict.Maybe},
		"a refusal":           {to: answering(422, "{}", nil), want: verdict.Refused},
		"no connection":       {to: failing(0), want: verdict.Nothing},
		"a broken connection": {to: failing(1), want: verdict.Maybe},
		"silence":             {to: silent, want: verdict.Maybe},
		"no hook fired":       {func(*http.Request) (*http.Response, error) { return nil, errors.New("no responder for " + apiKey) }, verdict.Maybe, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			result := do(t.Context(), row.to, email(), attempt.Plan{}, nil)
			assert.Equal(t, row.want, result.Verdict.Effect, name)
			assert.Equal(t, row.mocked, result.Mocked, name)
			if result.Failure != nil {
				assert.NotContains(t, result.Failure.Error(), "secret", name)
			}
		})
	}
}

func TestDo_EndsASilentAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lasts := func(p attempt.Plan) time.Duration {
			result := do(t.Context(), silent, email(), p, nil)
			require.ErrorIs(t, result.Failure, attempt.ErrTimeout)
			return result.Ended.Sub(result.Began)
		}
		assert.Equal(t, time.Minute, lasts(attempt.Plan{}))
		assert.Equal(t, 3*time.Second, lasts(attempt.Plan{Timeout: 3 * time.Second}))
		assert.Equal(t, time.Second, lasts(attempt.Plan{DoubtSince: time.Now().Add(time.Second - wire.KeyLifetime)}), "with its key")
	})
}

func TestDo_WaitsAndThenAsksWhetherItMayGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start, barred := email(), time.Now(), errors.New("barred")
		r.Pacer = new(pace.Pacer)
		spent := answering(202, `{"id":"em_1"}`, http.Header{"Ratelimit": {`"send";r=0;t=20`}})
		assert.Equal(t, barred, do(t.Context(), nil, r, attempt.Plan{Pause: time.Second}, barred).NotMade)
		assert.Equal(t, start.Add(time.Second), do(t.Context(), spent, r, attempt.Plan{}, nil).Began)

		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		late := do(ctx, nil, r, attempt.Plan{}, nil)
		require.ErrorIs(t, late.NotMade, attempt.ErrRateLimited)
		assert.Equal(t, start.Add(21*time.Second), late.RetryAt)
		assert.Equal(t, late.RetryAt, do(t.Context(), spent, r, attempt.Plan{Place: attempt.Place{Start: start}}, nil).Began)

		r.Pacer = nil
		assert.Equal(t, late.RetryAt, do(t.Context(), spent, r, attempt.Plan{}, nil).Began, "without a pacer nothing waits")
	})
}
