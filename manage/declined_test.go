package manage_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/manage"
)

// hasResult adapts a method's results to a table.
func hasResult[T any](result *T, err error) (bool, error) { return result != nil, err }

func importContacts(ctx context.Context, m *manage.Client) (bool, error) {
	return hasResult(m.Contacts.Batch(ctx, manage.ContactUpsertParams{}))
}

func optOut(ctx context.Context, m *manage.Client) (bool, error) {
	return hasResult(m.Preferences.Create(ctx, manage.PreferenceIndividualCreateParams{Handle: "ida@harbor.dev"}))
}

func TestAnswerThatSaysNo_IsAnErrorBesideTheResult(t *testing.T) {
	const created, failed = `{"status":"created"}`, `{"status":"failed","error":{"message":"is taken","param":"email"}}`
	for _, row := range []struct {
		call    func(context.Context, *manage.Client) (bool, error)
		yes, no string
		outcome bird.Outcome
		cause   string
	}{
		{optOut, `{"applied":true}`, `{"applied":false}`, bird.OutcomeRejected, "not applied"},
		{
			func(ctx context.Context, m *manage.Client) (bool, error) {
				return hasResult(m.Preferences.Delete(ctx, "prf_1"))
			},
			`{"applied":true}`, `{"applied": false}`, bird.OutcomeRejected, "not applied",
		},
		{
			func(ctx context.Context, m *manage.Client) (bool, error) {
				return hasResult(m.Email.Templates.Versions.Submit(ctx, "welcome", "emv_1", manage.EmailTemplateSubmitParams{}))
			},
			`{"valid":true}`, `{"valid":false,"errors":[{"language":"nl","field":"html","message":"is empty"}]}`, bird.OutcomeRejected, "not valid: [nl.html: is empty]",
		},
		{
			func(ctx context.Context, m *manage.Client) (bool, error) {
				return hasResult(m.Webhooks.Test(ctx, "whk_1", manage.WebhookTestParams{}))
			},
			`{"status":"delivered"}`, `{"status":"failed","response_status_code":500,"error":"it broke"}`, bird.OutcomeRejected, "answered 500: it broke",
		},
		{
			func(ctx context.Context, m *manage.Client) (bool, error) {
				return hasResult(m.Numbers.Orders.Create(ctx, manage.NumbersOrderCreateParams{}))
			},
			`{"id":"o","status":"pending"}`, `{"id":"o","status":"failed","failure_reason":"it is taken"}`, bird.OutcomeRejected, "order failed: it is taken",
		},
		{
			func(ctx context.Context, m *manage.Client) (bool, error) {
				return hasResult(m.Broadcasts.Send(ctx, "eb_1", manage.EmailBroadcastSendNowParams{}))
			},
			`{"id":"b","status":"failed","sent_count":3}`, `{"id":"b","status":"failed","failure_reason":"empty_audience"}`, bird.OutcomeRejected, "started: empty_audience",
		},
		{
			func(ctx context.Context, m *manage.Client) (bool, error) {
				return hasResult(m.Broadcasts.Validate(ctx, "eb_1", manage.EmailBroadcastValidationParams{}))
			},
			`{"ready_for_admission":true,"problems":[{"severity":"warning"}]}`,
			`{"ready_for_admission":false,"problems":[{"severity":"warning"},{"severity":"error","pointer":"/name","code":"missing"}]}`,
			bird.OutcomeRejected, "not ready to be sent: [/name: missing]",
		},
		{
			func(ctx context.Context, m *manage.Client) (bool, error) {
				return hasResult(m.WhatsApp.Templates.Versions.Submit(ctx, "welcome", "wav_1", manage.WhatsAppTemplateSubmitParams{}))
			},
			`{"valid":true}`, `{"valid":false,"errors":[{"language":"nl","field":null,"message":"has no body"}]}`, bird.OutcomeRejected, "not valid: [nl: has no body]",
		},
		{
			func(ctx context.Context, m *manage.Client) (bool, error) {
				return hasResult(m.Voice.VerifiedNumbers.Verify(ctx, "vn_1", manage.VoiceVerifiedNumberVerifyParams{}))
			},
			`{"id":"n","status":"pending"}`, `{"id":"n","status":"failed"}`, bird.OutcomeRejected, "create it again",
		},
		{importContacts, `{"data":[` + created + `]}`, `{"data":[` + failed + `]}`, bird.OutcomeRejected, "1 of 1 contacts failed"},
		{importContacts, `{"data":[]}`, `{"data":[` + created + `,` + failed + `]}`, bird.OutcomePartial, "1 of 2 contacts failed: [contacts[1].email: is taken]"},
	} {
		m, _ := answering(t, 200, row.yes)
		_, err := row.call(t.Context(), m)
		require.NoError(t, err)

		m, srv := answering(t, 200, row.no)
		got, err := row.call(t.Context(), m)
		assert.True(t, got, row.no)
		require.ErrorAs(t, err, new(*bird.DeclinedError))
		assert.ErrorContains(t, err, row.cause)
		assert.Equal(t, row.outcome, bird.OutcomeOf(err))
		assert.Len(t, srv.Requests(), 1)

		var again json.RawMessage
		assert.Equal(t, row.outcome, bird.OutcomeOf(srv.Client().Submit(t.Context(), testkit.Failure(t, err).Operation(), &again)))
		assert.JSONEq(t, row.no, string(again))
	}
}

func TestAnswerThatSaysNo_SettlesDoubtOnlyAsARefusalWould(t *testing.T) {
	for want, fault := range map[bird.Outcome]birdtest.Fault{bird.OutcomeRejected: birdtest.DropAfter(), bird.OutcomeUnknown: birdtest.StatusAfter(500)} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			srv.Handle("POST /v1/preferences", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"applied":false}`) }))
			srv.Inject(fault)
			_, err := optOut(t.Context(), manage.New(srv.Client()))
			assert.Equal(t, want, bird.OutcomeOf(err), "a forgotten first run may have been applied")
			assert.Len(t, srv.Requests(), 2)
		}, birdtest.WithWeakIdempotency())
	}
}

func TestAnswerThatSaysNo_GoesThroughTheRoundTripperAsItIs(t *testing.T) {
	_, srv := answering(t, 200, `{"applied":false}`)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, srv.URL+"/v1/preferences", bytes.NewReader([]byte("{}")))
	require.NoError(t, err)
	resp, err := srv.Client().RoundTripper().RoundTrip(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	assert.Equal(t, `{"applied":false}`, string(body))
}

func TestLookup_OfABadAddressIsAnAnswerAndNoError(t *testing.T) {
	m, _ := answering(t, 200, `{"email":"ida@harbor","valid":false}`)
	found, err := m.Lookup.Email(t.Context(), manage.EmailLookupParams{Email: "ida@harbor"})
	require.NoError(t, err)
	assert.False(t, found.Valid)
}
