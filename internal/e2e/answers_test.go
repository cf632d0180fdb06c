package e2e_test

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/transport"
)

const (
	accepted    = bird.OutcomeAccepted
	rejected    = bird.OutcomeRejected
	conflict    = bird.OutcomeConflict
	notExecuted = bird.OutcomeNotExecuted
	unknown     = bird.OutcomeUnknown
)

// Each answer is given for ever, with two retries allowed: first on its own, and
// then after a lost response.
func TestSend_WhatEachAnswerMeans(t *testing.T) {
	replay := []string{"Idempotency-Replay", "true"}
	for name, row := range map[string]struct {
		answer            answer
		attempts          int
		alone, afterDoubt bird.Outcome
		sentinel          error
	}{
		"202":                 {answer{202, acceptedBody, nil}, 1, accepted, accepted, nil},
		"202 with odd fields": {answer{202, `{"created_at":"soon","to":7,"id":"em_1"}`, nil}, 1, accepted, accepted, nil},
		"202 empty":           {answer{202, "", nil}, 3, unknown, unknown, nil},
		"202 cut short":       {answer{202, `{"id":"em_1","sta`, nil}, 3, unknown, unknown, nil},
		"200 from a portal":   {answer{200, "<html>Sign in</html>", nil}, 3, unknown, unknown, nil},
		"200 without an id":   {answer{200, `{"data":[]}`, nil}, 3, unknown, unknown, nil},
		"204":                 {answer{204, "", nil}, 3, unknown, unknown, nil},
		"dropped":             {answer{}, 3, unknown, unknown, nil},
		"408":                 {answer{408, "", nil}, 3, unknown, unknown, nil},
		"499":                 {coded(499, "E09999"), 3, unknown, unknown, nil},
		"499 replayed":        {coded(499, "E09999", replay...), 1, unknown, unknown, nil},
		"500":                 {coded(500, "E09999"), 3, unknown, unknown, nil},
		"501":                 {coded(501, "E09999"), 3, unknown, unknown, nil},
		"503 from a proxy":    {answer{503, "busy", nil}, 3, unknown, unknown, nil},
		"503 E01033":          {coded(503, "E01033"), 3, notExecuted, unknown, bird.ErrIdempotencyUnavailable},
		"429":                 {coded(429, "E01003"), 3, notExecuted, unknown, bird.ErrRateLimited},
		"409 E01005":          {coded(409, "E01005"), 1, conflict, conflict, bird.ErrKeyReuse},
		"409 unreadable":      {answer{409, `{"error":{"co`, nil}, 3, unknown, unknown, nil},
		"409 other":           {coded(409, "E01028"), 1, rejected, unknown, nil},
		"422 replayed":        {coded(422, "E01001", replay...), 1, rejected, rejected, nil},
		"429 replayed":        {coded(429, "E01003", replay...), 1, rejected, rejected, bird.ErrRateLimited},
		"422":                 {coded(422, "E01001"), 1, rejected, unknown, nil},
		"401":                 {coded(401, "E09999"), 1, notExecuted, unknown, nil},
		"402":                 {coded(402, "E09999"), 1, notExecuted, unknown, nil},
		"402 replayed":        {coded(402, "E09999", replay...), 1, rejected, rejected, nil},
		"403":                 {coded(403, "E09999"), 1, notExecuted, unknown, nil},
		"421":                 {coded(421, "E01010"), 1, notExecuted, unknown, nil},
		"301":                 {answer{301, "", []string{"Location", "/v1/email/messages"}}, 1, unknown, unknown, nil},
		"302":                 {answer{302, "", []string{"Location", "/v1/email/messages"}}, 1, unknown, unknown, nil},
		"303":                 {answer{303, "", []string{"Location", "/v1/email/messages"}}, 1, unknown, unknown, nil},
		"307":                 {answer{307, "", []string{"Location", "/v1/email/messages"}}, 1, unknown, unknown, nil},
	} {
		t.Run(name, func(t *testing.T) {
			send := func(answers ...answer) (*script, bird.Response, error) {
				s := &script{answers: answers}
				var resp bird.Response
				_, err := served(t, s).Email.Send(t.Context(), testkit.Welcome(), option.WithMaxRetries(2), option.WithResponseInto(&resp))
				return s, resp, err
			}
			s, resp, err := send(row.answer)
			assert.Equal(t, row.alone, bird.OutcomeOf(err), "%v", err)
			assert.Equal(t, row.attempts, s.count())
			assert.Equal(t, row.attempts, resp.Attempts)
			assert.Equal(t, row.answer.status, resp.Status)
			assert.Equal(t, slices.Equal(row.answer.header, replay), resp.Replayed)
			if row.sentinel != nil {
				require.ErrorIs(t, err, row.sentinel)
			}

			s, _, err = send(answer{}, row.answer)
			assert.Equal(t, row.afterDoubt, bird.OutcomeOf(err), "%v", err)
			assert.Equal(t, min(row.attempts+1, 3), s.count())
		})
	}
}

func TestSend_EveryFaultEndsInOneEmail(t *testing.T) {
	for _, protocol := range [][]birdtest.Option{nil, {birdtest.WithHTTP2()}} {
		for _, fault := range []birdtest.Fault{
			birdtest.DropBefore(), birdtest.DropAfter(), birdtest.CutBody(), birdtest.StallBefore(), birdtest.StallAfter(),
			birdtest.StatusBefore(502), birdtest.StatusAfter(500), birdtest.StatusAfter(200), birdtest.Unavailable(),
			birdtest.RateLimited(0), birdtest.Slow(600 * time.Millisecond),
		} {
			t.Run(fault.String(), func(t *testing.T) {
				t.Parallel()
				srv := birdtest.New(t, protocol...)
				srv.Inject(fault)
				client := srv.Client(option.WithBackoff(10*time.Millisecond, 50*time.Millisecond), option.WithTimeout(400*time.Millisecond))
				msg, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithMaxElapsed(4*time.Second)) // which halves the waits
				require.NoError(t, err)
				require.Len(t, srv.Emails(), 1)
				assert.Equal(t, srv.Emails()[0].ID, msg.ID)

				requests := posts(srv)
				assert.Equal(t, uuid.Version(4), uuid.MustParse(requests[0].Key).Version())
				for _, r := range requests {
					assert.Equal(t, requests[0].Key, r.Key)
					assert.Equal(t, requests[0].Body, r.Body)
				}
			})
		}
	}
}

func TestWithoutLookup_LostResponseIsReplayed(t *testing.T) {
	srv := birdtest.New(t)
	srv.Inject(birdtest.DropAfter())
	var resp bird.Response
	_, err := srv.Client(testkit.Quick, option.WithoutLookup()).Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey("welcome/1"), option.WithResponseInto(&resp))
	require.NoError(t, err)
	assert.True(t, resp.Replayed)
	assert.Equal(t, "welcome/1", resp.IdempotencyKey)
	assert.Equal(t, 2, resp.Attempts)
	assert.Regexp(t, "^req_", resp.RequestID)
	assert.Len(t, srv.Requests(), 2)
	require.Len(t, srv.Emails(), 1)
	assert.Empty(t, srv.Emails()[0].Reference)
}

func closedPort(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	return server.URL
}

func TestSend_NoConnectionIsNotExecuted(t *testing.T) {
	_, err := newClient(t, closedPort(t), transport.NewHTTPTransport(), testkit.Quick).Email.Send(t.Context(), testkit.Welcome())
	assert.Equal(t, notExecuted, bird.OutcomeOf(err))
	assert.Equal(t, 6, testkit.Failure(t, err).Attempts)
	assert.Zero(t, testkit.Failure(t, err).Operation().InDoubtSince)
	var dial *net.OpError
	assert.ErrorAs(t, err, &dial)
}

func TestSend_BadCertificateIsNotRetried(t *testing.T) {
	s := &script{answers: []answer{{202, acceptedBody, nil}}}
	server := httptest.NewUnstartedServer(s)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := newClient(t, server.URL, transport.NewHTTPTransport(), testkit.Quick).Email.Send(t.Context(), testkit.Welcome())
	assert.Equal(t, notExecuted, bird.OutcomeOf(err))
	assert.Equal(t, 1, testkit.Failure(t, err).Attempts)
	assert.Zero(t, s.count())
}

func TestCreateCall_UnknownConflictIsInDoubt(t *testing.T) {
	s := &script{answers: []answer{coded(409, "E09999")}}
	_, err := served(t, s).Voice.Calls.Create(t.Context(), testkit.Reminder())
	assert.Equal(t, unknown, bird.OutcomeOf(err))
	assert.Equal(t, 1, s.count())
}

func TestSend_WithoutKeyIsNeverRepeatedAfterMaybe(t *testing.T) {
	srv := birdtest.New(t)
	srv.Inject(birdtest.Unavailable(), birdtest.DropAfter())
	_, err := srv.Client(testkit.Quick).Email.Send(t.Context(), testkit.Welcome(), option.WithoutIdempotencyKey())
	assert.Equal(t, unknown, bird.OutcomeOf(err))
	require.Len(t, srv.Requests(), 2)
	assert.NotContains(t, srv.Requests()[1].Header, "Idempotency-Key")

	require.Error(t, srv.Client().Submit(t.Context(), testkit.Failure(t, err).Operation(), nil))
	assert.Len(t, srv.Emails(), 1)
}

func TestRead_IsRetriedWithoutKeyAndFailsAsNotExecuted(t *testing.T) {
	s := &script{answers: []answer{coded(500, "E09999"), {200, "", nil}, coded(404, "E09999")}}
	_, err := served(t, s).Email.Get(t.Context(), "em_1", option.WithIdempotencyKey("ignored"))
	assert.Equal(t, notExecuted, bird.OutcomeOf(err))
	assert.Equal(t, 404, testkit.APIError(t, err).StatusCode)
	require.Equal(t, 3, s.count())
	assert.NotContains(t, s.requests[0].Header, "Idempotency-Key")
}

func TestError_MatchesContextErrorsOnlyForTheCallersContext(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.SetFaults(func(birdtest.Request) birdtest.Fault { return birdtest.StallAfter() })
		_, err := srv.Client().Email.Send(t.Context(), testkit.Welcome(), option.WithTimeout(time.Second))
		require.ErrorIs(t, err, bird.ErrAttemptTimeout)
		require.NotErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, unknown, bird.OutcomeOf(err))

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = srv.Client().Email.Send(ctx, testkit.Welcome())
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.NotErrorIs(t, err, bird.ErrAttemptTimeout)
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.Equal(t, 1, testkit.Failure(t, err).Attempts)

		_, err = srv.Client().Email.Send(ctx, testkit.Welcome())
		assert.Equal(t, notExecuted, bird.OutcomeOf(err), "the context had ended before the call")
		assert.Len(t, srv.Emails(), 2)
	})
}

func TestError_SaysWhatHappenedAndWhatToDo(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, _ *birdtest.Server) {
		client, _ := mocked(t, answer{}, coded(503, "E01033"))
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey("receipt/ord_1"))
		assert.EqualError(t, err, `bird: POST /v1/email/messages: outcome unknown after 6 attempts `+
			`(key "receipt/ord_1"; resend it unchanged before 02:55 UTC): 503 E01033 Canned (req_1)`)
	})
}

func TestOutcome_OfForeignErrorsAndAsText(t *testing.T) {
	assert.Equal(t, unknown, bird.OutcomeOf(errors.New("other")))
	for outcome, want := range map[bird.Outcome]string{
		0: "unknown", accepted: "accepted", rejected: "rejected", conflict: "conflict", notExecuted: "not_executed",
	} {
		assert.Equal(t, want, outcome.String())
		var back bird.Outcome
		require.NoError(t, back.UnmarshalText([]byte(want)))
		assert.Equal(t, outcome, back)
	}
}
