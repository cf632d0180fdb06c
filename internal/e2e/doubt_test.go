package e2e_test

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestStoredRefusal_OfASecondRunLeavesItUnknown(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.StatusAfter(500), birdtest.StoredRefusal(402))
		op := prepare(t, srv.Client(), testkit.Welcome())
		for range 2 {
			assert.Equal(t, unknown, bird.OutcomeOf(srv.Client(option.WithoutLookup()).Submit(t.Context(), op, nil)))
			assert.NotZero(t, op.InDoubtSince)
		}
		assert.True(t, srv.Requests()[2].Replayed)
		assert.Len(t, srv.Emails(), 1)
	}, birdtest.WithWeakIdempotency())
}

func TestStoredRefusal_SettlesDoubtOnlyWhereItCoversEveryRun(t *testing.T) {
	stored := func(status int, code string) answer { return coded(status, code, "Idempotency-Replay", "true") }
	lost, scheduled, template := answer{}, testkit.Welcome(), testkit.Welcome()
	scheduled.ScheduledAt, template.Template = testkit.Tomorrow, "welcome"
	for name, row := range map[string]struct {
		params  bird.EmailSendParams
		answers []answer
		want    bird.Outcome
	}{
		"one run":               {scheduled, []answer{lost, coded(503, "E01033"), stored(402, "E09999")}, rejected},
		"two runs":              {testkit.Welcome(), []answer{lost, lost, stored(402, "E09999")}, unknown},
		"a refusal in between":  {testkit.Welcome(), []answer{lost, coded(429, "E01003"), stored(429, "E01003")}, unknown},
		"invalid bytes":         {testkit.Welcome(), []answer{lost, lost, stored(422, "E01001")}, rejected},
		"too many bytes":        {testkit.Welcome(), []answer{lost, lost, stored(413, "E09999")}, rejected},
		"another 422":           {testkit.Welcome(), []answer{lost, lost, stored(422, "E04009")}, unknown},
		"a time that can pass":  {scheduled, []answer{lost, lost, stored(422, "E01001")}, unknown},
		"a template to be edit": {template, []answer{lost, lost, stored(422, "E01001")}, unknown},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := mocked(t, row.answers...)
			_, err := client.Email.Send(t.Context(), row.params)
			assert.Equal(t, row.want, bird.OutcomeOf(err), name)
			client, _ = mocked(t, row.answers...)
			_, err = client.Email.SendBatch(t.Context(), bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{testkit.Welcome(), row.params}})
			assert.Equal(t, row.want, bird.OutcomeOf(err), name)
		})
	}
}

func TestDoubt_IsRaisedByACopyThatTheTransportResent(t *testing.T) {
	s := &script{answers: []answer{coded(401, "E09999")}}
	client := newClient(t, "http://127.0.0.1:1", transportFunc(func(r *http.Request) (*http.Response, error) {
		for range 2 {
			httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{})
		}
		return s.RoundTrip(r)
	}))
	_, err := client.Email.Send(t.Context(), testkit.Welcome())
	assert.Equal(t, unknown, bird.OutcomeOf(err))
	assert.Equal(t, 1, s.count())
}

func TestDoubt_CutsOffAnAttemptWhenItsKeyEnds(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.StallBefore())
		since := time.Now().Add(-170 * time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err := srv.Client().Email.Send(ctx, testkit.Welcome(), option.WithTimeout(0), option.WithIdempotencyKey("k"), option.WithInDoubtSince(since))
		require.ErrorIs(t, err, bird.ErrKeyExpired)
		assert.WithinDuration(t, since.Add(3*time.Hour), time.Now(), 2*time.Second, "with a last look")
	})
}

// The line's own forecast is in time here: the turn is late because a probe is slow.
func TestDoubt_IsCheckedAgainAfterTheWaitForATurn(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		spend(t, client)
		srv.Inject(birdtest.StallBefore())
		go func() { _, _ = client.Email.Send(t.Context(), testkit.Welcome()) }()
		synctest.Wait()

		expiresIn := time.Minute + 500*time.Millisecond
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey("late"), option.WithInDoubtSince(time.Now().Add(expiresIn-175*time.Minute)))
		require.ErrorIs(t, err, bird.ErrKeyExpired)
		assert.Len(t, posts(srv), 11)
	}, tenAMinute)
}

func TestStoredRefusal_DoesNotSettleAnotherProcessesDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, s := mocked(t, answer{}, coded(422, "E04009", "Idempotency-Replay", "true"))
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey("k"), option.WithInDoubtSince(time.Now().Add(-time.Minute)))
		assert.Equal(t, unknown, bird.OutcomeOf(err), "the other process's run may have taken effect")
		assert.Equal(t, 2, s.count())
	})
}

func TestDoubt_APanicIsNotRememberedAsAnAcceptance(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client, key := srv.Client(), option.WithIdempotencyKey("welcome/1")
		broken := option.WithGuard(func(context.Context, guard.Message) error { panic("broken") })
		assert.Panics(t, func() { _, _ = client.Email.Send(t.Context(), testkit.Welcome(), key, broken) })

		srv.Inject(birdtest.DropBefore())
		msg := testkit.Send(t, client, testkit.Welcome(), key)
		require.Len(t, srv.Emails(), 1)
		assert.Equal(t, srv.Emails()[0].ID, msg.ID)
	})
}
