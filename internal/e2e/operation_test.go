package e2e_test

import (
	"encoding/json"
	"errors"
	"os"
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

func isExpired(err error) bool { return errors.Is(err, bird.ErrKeyExpired) }

func prepare(t *testing.T, client *bird.Client, params bird.EmailSendParams, opts ...option.RequestOption) *bird.Operation {
	t.Helper()
	op, err := client.Email.PrepareSend(params, opts...)
	require.NoError(t, err)
	return op
}

// reloaded passes op through a store that sorts and indents JSON.
func reloaded(t *testing.T, op *bird.Operation) *bird.Operation {
	t.Helper()
	data, err := json.Marshal(op)
	require.NoError(t, err)
	assert.NotContains(t, string(data), birdtest.APIKey)
	var members map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(data, &members))
	data, err = json.MarshalIndent(members, "", "\t")
	require.NoError(t, err)
	var back bird.Operation
	require.NoError(t, json.Unmarshal(data, &back))
	return &back
}

func TestSubmit_FinishesAStoredOperationInAnotherClient(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		op := prepare(t, srv.Client(), testkit.EveryField())
		stored := reloaded(t, op)
		assert.Zero(t, op.InDoubtSince)
		assert.Equal(t, op.CreatedAt, stored.InDoubtSince)

		time.Sleep(time.Minute)
		srv.Inject(birdtest.DropAfter())
		err := srv.Client().Submit(t.Context(), op, nil, option.WithMaxRetries(0), option.WithoutLookup())
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		assert.Equal(t, time.Now().UTC(), reloaded(t, op).InDoubtSince)

		time.Sleep(2 * time.Hour)
		var msg bird.EmailMessage
		require.NoError(t, srv.Client().Submit(t.Context(), stored, &msg))
		require.Len(t, srv.Emails(), 1)
		assert.Equal(t, srv.Emails()[0].ID, msg.ID)
	})
}

func TestSubmit_SendsNothingPastTheWindow(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		sent, neverSent := prepare(t, client, testkit.Welcome()), prepare(t, client, testkit.Welcome())
		require.NoError(t, client.Submit(t.Context(), sent, nil))
		time.Sleep(175 * time.Minute)

		_, told := client.Email.Send(t.Context(), testkit.Welcome(), option.WithIdempotencyKey("k"), option.WithInDoubtSince(sent.CreatedAt))
		for _, err := range []error{client.Submit(t.Context(), reloaded(t, neverSent), nil), told} {
			require.ErrorIs(t, err, bird.ErrKeyExpired)
			assert.Equal(t, unknown, bird.OutcomeOf(err))
		}
		assert.NoError(t, client.Submit(t.Context(), sent, nil), "the list has proof")
		assert.Len(t, posts(srv), 1)
		assert.NoError(t, client.Submit(t.Context(), neverSent, nil), "without doubt nothing expires")
	})
}

func TestInDoubtSince_OutlivesRefusals(t *testing.T) {
	client, s := mocked(t, coded(401, "E09999"))
	key, doubt := option.WithIdempotencyKey("k"), option.WithInDoubtSince(time.Now())
	_, refused := client.Email.Send(t.Context(), testkit.Welcome(), key, doubt)
	_, invalid := client.Email.Send(t.Context(), bird.EmailSendParams{}, key, doubt)
	_, keyless := client.Email.Send(t.Context(), testkit.Welcome(), doubt)
	for _, err := range []error{refused, invalid, keyless} {
		assert.Equal(t, unknown, bird.OutcomeOf(err))
	}
	assert.Equal(t, 1, s.count())
}

func TestPrepareAndSubmit_RefuseEachOthersOptions(t *testing.T) {
	client, s := mocked(t)
	_, err := client.Prepare("POST", "/v1/things", nil, option.WithHeader("X-A", "b"))
	require.ErrorContains(t, err, "cannot be stored")
	err = client.Submit(t.Context(), prepare(t, client, testkit.Welcome()), nil, option.WithIdempotencyKey("other"))
	require.ErrorContains(t, err, "would change a frozen operation")
	require.ErrorContains(t, client.Submit(t.Context(), nil, nil), "nil")
	assert.Zero(t, s.count())
}

func fixtureV1(tb testing.TB) string {
	tb.Helper()
	data, err := os.ReadFile("../../testdata/operation-v1.json")
	require.NoError(tb, err)
	return string(data)
}

func TestStoredOperation_Version1StillOpens(t *testing.T) {
	var op bird.Operation
	require.NoError(t, json.Unmarshal([]byte(fixtureV1(t)), &op))
	assert.EqualExportedValues(t, bird.Operation{
		Key: "receipt/ord_1", Method: "POST", Path: "/v1/email/messages", ContentType: "application/json",
		Body:      []byte(`{"from":"shop@acme.dev","to":["jo@acme.dev"],"subject":"Café","text":"<paid>"}`),
		CreatedAt: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), InDoubtSince: time.Date(2000, 1, 1, 0, 0, 1, 5e8, time.UTC),
	}, op)
	again, err := json.Marshal(op)
	require.NoError(t, err)
	assert.JSONEq(t, fixtureV1(t), string(again))
}

func TestStoredOperation_NewerOrDamagedIsRefusedByName(t *testing.T) {
	for edit, want := range map[[2]string]error{
		{`"version": 1`, `"version": 2`}:             bird.ErrOperationTooNew,
		{`"version": 1`, `"version": 2, "body": {}`}: bird.ErrOperationTooNew,
		{`"version": 1,`, ``}:                        bird.ErrOperationDamaged,
		{`ord_1`, `ord_2`}:                           bird.ErrOperationDamaged,
		{`"body": "eyJm`, `"body": "`}:               bird.ErrOperationDamaged,
		{`"body": "`, `"body": "!`}:                  bird.ErrOperationDamaged,
		{`"/v1`, `"//127.0.0.2/v1`}:                  bird.ErrOperationDamaged,
		{`created_at`, `made_at`}:                    bird.ErrOperationDamaged,
	} {
		var op bird.Operation
		require.ErrorIs(t, json.Unmarshal([]byte(strings.Replace(fixtureV1(t), edit[0], edit[1], 1)), &op), want, edit)
		assert.Zero(t, op)
	}
}

func FuzzStoredOperation(f *testing.F) {
	for _, seed := range []string{fixtureV1(f), "null", "[]", `{"version":1}`, `{"version":9e99}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var op bird.Operation
		if err := op.UnmarshalJSON(data); err != nil {
			assert.True(t, errors.Is(err, bird.ErrOperationDamaged) || errors.Is(err, bird.ErrOperationTooNew), "%v", err)
			return
		}
		assert.NotZero(t, op.InDoubtSince)
		assert.Equal(t, op.Body, reloaded(t, &op).Body)
	})
}

func TestStoredOperation_Version1KeepsItsLastAttempt(t *testing.T) {
	fixture, err := os.ReadFile("../../testdata/operation-v1-attempted.json")
	require.NoError(t, err)
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		var op bird.Operation
		require.NoError(t, json.Unmarshal(fixture, &op))
		again, err := json.Marshal(op)
		require.NoError(t, err)
		assert.JSONEq(t, string(fixture), string(again))

		start := time.Now()
		time.Sleep(10 * time.Second)
		require.NoError(t, srv.Client().Submit(t.Context(), &op, nil))
		assert.Equal(t, 36500*time.Millisecond, posts(srv)[0].Time.Sub(start), "5 s after Bird must have finished it")
	})
}

func TestStoredOperation_IsFoundAlthoughTheClockWasWrongAtItsAttempt(t *testing.T) {
	for _, wrong := range []time.Duration{10 * time.Second, time.Hour} {
		forgetful(t, time.Minute, func(t *testing.T, srv *birdtest.Server) {
			op, err := srv.Client().Email.PrepareSend(testkit.Welcome(), option.WithIdempotencyKey("welcome"))
			require.NoError(t, err)
			srv.Inject(birdtest.StatusAfter(500))
			require.Equal(t, unknown, bird.OutcomeOf(srv.Client(option.WithMaxRetries(0)).Submit(t.Context(), op, nil)))
			stored, err := json.Marshal(op)
			require.NoError(t, err)

			time.Sleep(5 * time.Minute)
			srv.Advance(wrong) // so the two clocks agree
			var again bird.Operation
			require.NoError(t, json.Unmarshal(stored, &again))
			require.NoError(t, srv.Client().Submit(t.Context(), &again, nil))
			assert.Len(t, srv.Emails(), 1)
		}, birdtest.WithClockOffset(-wrong))
	}
}
