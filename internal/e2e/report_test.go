package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestAttempts_AreReportedWithoutSecrets(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		var attempts []bird.Attempt
		var log bytes.Buffer
		client := srv.Client(option.WithTimeout(time.Second), option.WithoutLookup(),
			option.WithAttemptHook(func(_ context.Context, a bird.Attempt) { attempts = append(attempts, a) }),
			option.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		srv.Inject(birdtest.StallAfter(), birdtest.RateLimited(3*time.Second))
		testkit.Send(t, client, testkit.Welcome())

		require.Len(t, attempts, 3)
		assert.Equal(t, time.Second, attempts[0].Duration)
		require.ErrorIs(t, attempts[0].Err, bird.ErrAttemptTimeout)
		assert.Equal(t, bird.Attempt{
			Number: 2, Method: "POST", Path: "/v1/email/messages", IdempotencyKey: srv.Emails()[0].Key, Status: 429, Code: "E01003",
			RequestID: testkit.APIError(t, attempts[1].Err).RequestID, Err: attempts[1].Err, Retry: true, Wait: 3 * time.Second, Reason: "rate limited",
		}, attempts[1])
		assert.True(t, attempts[2].Replayed)

		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		require.Len(t, lines, 3)
		assert.Regexp(t, `WARN.* attempt=2 status=429 code=E01003 request_id=req_.* duration=0s retry=true wait=3s reason="rate limited"`, lines[1])

		srv.Inject(birdtest.Outage(time.Second))
		testkit.Collect(t, client.Email.List(t.Context(), bird.EmailListParams{To: "delivered@messagebird.dev"}))
		assert.NotRegexp(t, "standin|Welcome|messagebird", log.String())
	})
}

func TestQuery_IsInNoHookLogOrError(t *testing.T) {
	quoting := func(status int, format string) http.RoundTripper {
		return transportFunc(func(r *http.Request) (*http.Response, error) {
			text := fmt.Sprintf(format, r.URL, r.URL.Query().Get("to"))
			if status == 0 {
				return nil, errors.New(text)
			}
			return (&script{answers: []answer{{status, text, nil}}}).RoundTrip(r)
		})
	}
	for _, transport := range []http.RoundTripper{
		&script{answers: []answer{{}}}, quoting(0, "no responder for %s (%s)"), quoting(502, "cannot get %s for %s"),
		quoting(422, `{"error":{"code":"E01001","message":"%s","details":[{"message":"%s"}]}}`),
	} {
		var seen bytes.Buffer
		client := newClient(t, "http://127.0.0.1:1", transport, testkit.Quick, option.WithLogger(slog.New(slog.NewTextHandler(&seen, nil))),
			option.WithAttemptHook(func(_ context.Context, a bird.Attempt) { fmt.Fprintf(&seen, "%+v", a) }))
		_, err := client.Email.ListPage(t.Context(), bird.EmailListParams{To: "ida@harbor.dev"})
		fmt.Fprint(&seen, err, client.Get(t.Context(), "/v1/a b?to=ida@harbor.dev", nil), client.Get(t.Context(), "/v1/%zz?to=ida@harbor.dev", nil))
		assert.Contains(t, seen.String(), "/v1/email/messages")
		assert.NotContains(t, seen.String(), "harbor")
	}
}
