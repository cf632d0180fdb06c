package manage_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/manage"
	"github.com/oncebird/bird/option"
)

// answering returns a client of a server that gives one answer to everything.
func answering(t *testing.T, status int, body string) (*manage.Client, *birdtest.Server) {
	t.Helper()
	srv := birdtest.New(t)
	srv.Handle("/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}))
	return manage.New(srv.Client(option.WithMaxRetries(0))), srv
}

func TestUpdate_LeavesAloneSetsOrClears(t *testing.T) {
	m, srv := answering(t, 200, `{"id":"x"}`)
	last := func() string { return string(srv.Requests()[len(srv.Requests())-1].Body) }
	for want, params := range map[string]manage.ContactUpdateParams{
		`{}`:                                 {},
		`{"first_name":"","last_name":null}`: {FirstName: manage.Set(""), LastName: manage.Clear[string]()},
		`{"data":{}}`:                        {Data: manage.Set[map[string]any](nil)},
		`{"data":{"a":null,"b":"<é>"}}`:      {Data: manage.Set(map[string]any{"b": "<é>", "a": nil})},
	} {
		var stored manage.ContactUpdateParams
		require.NoError(t, json.Unmarshal(contracttest.Encode(t, params), &stored))
		for _, params := range []manage.ContactUpdateParams{params, stored} {
			_, err := m.Contacts.Update(t.Context(), "con_1", params)
			require.NoError(t, err)
			assert.Equal(t, want, last())
		}
	}
	_, err := m.Domains.Update(t.Context(), "dom_1", manage.DomainUpdateParams{Settings: manage.Set(manage.DomainSettingsParams{OpenTracking: manage.Set(false)})})
	require.NoError(t, err)
	assert.Equal(t, `{"settings":{"open_tracking":false}}`, last())

	config := map[string]manage.Field[string]{"gone": manage.Clear[string](), "kept": {}}
	_, err = m.Webhooks.Update(t.Context(), "whk_1", manage.WebhookEndpointUpdateParams{
		Destination: manage.Set(manage.WebhookDestinationUpdateParams{Connector: manage.Set(manage.WebhookConnectorSetupUpdateParams{Config: manage.Set(config)})}),
	})
	require.NoError(t, err)
	assert.Equal(t, `{"destination":{"connector":{"config":{"gone":null}}}}`, last())
}

func TestMutation_IsNotAcceptedOnSomeoneElsesAnswer(t *testing.T) {
	for _, body := range []string{"", "{}", `{"ok":true}`, `{"id":""}`, `{"id":7}`, "[]", "null", "<html>"} {
		m, _ := answering(t, 200, body)
		_, err := m.Domains.Create(t.Context(), manage.DomainCreateParams{Domain: "harbor.dev"})
		assert.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(err), body)
		assert.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(m.Domains.Delete(t.Context(), "dom_1")), body)
	}
}

func TestBadArguments_SendNothing(t *testing.T) {
	m, srv := answering(t, 204, "")
	for _, id := range []string{"", " ", "..", "a/b", "a?b", "\xff"} {
		err := m.Audiences.RemoveContact(t.Context(), "aud_1", id)
		assert.ErrorContains(t, err, "contact_id")
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
	}
	_, err := m.Contacts.Update(t.Context(), "con_1", manage.ContactUpdateParams{FirstName: manage.Set("\xff")})
	assert.ErrorContains(t, err, "first_name")
	_, err = m.Contacts.ListPage(t.Context(), manage.ContactListParams{Email: "\xff"})
	assert.ErrorContains(t, err, "UTF-8")
	loop := map[string]any{}
	loop["self"] = loop
	_, err = m.Contacts.Create(t.Context(), manage.ContactCreateParams{Data: loop})
	assert.ErrorContains(t, err, "contains itself")
	assert.Empty(t, srv.Requests())
}

func TestAnswers_KeepWhatIsNewOrOdd(t *testing.T) {
	const novel = `{"type":"queue","connector":7,"arn":"a"}`
	m, _ := answering(t, 200, `{"id":"whk_1","created_at":"yesterday","status":"napping","events":7,"new":1,"destination":`+novel+`}`)
	endpoint, err := m.Webhooks.Get(t.Context(), "whk_1")
	require.NoError(t, err)
	assert.Equal(t, &manage.WebhookEndpoint{ID: "whk_1", Status: "napping", Destination: &manage.WebhookDestination{Type: "queue", Unknown: []byte(novel)}}, endpoint)
	assert.Equal(t, novel, string(contracttest.Encode(t, endpoint.Destination)))
}

func TestSecrets_AreSentAndNeverPrinted(t *testing.T) {
	params := manage.WebhookEndpointCreateParams{Destination: manage.WebhookDestinationCreateParams{
		Type:      manage.WebhookDestinationTypeConnector,
		Connector: manage.WebhookConnectorSetupParams{Credentials: map[string]manage.Secret{"token": manage.NewSecret("hunter2")}},
	}}
	m, srv := answering(t, 201, `{"id":"whk_1","secret":"whsec_hunter2"}`)
	created, err := m.Webhooks.Create(t.Context(), params)
	require.NoError(t, err)
	assert.Equal(t, "whsec_hunter2", created.Secret.Reveal())
	assert.Contains(t, string(srv.Requests()[0].Body), `"credentials":{"token":"hunter2"}`)

	m, _ = answering(t, 201, `{"secret":"whsec_hunter2","id`)
	_, cut := m.Webhooks.Create(t.Context(), params)
	m, _ = answering(t, 422, `{"error":{"code":"E01001","message":"hunter2 is wrong"}}`)
	_, refused := m.Webhooks.Create(t.Context(), params)
	assert.ErrorContains(t, refused, "is wrong")

	var out strings.Builder
	for _, value := range []any{params, created, manage.Set(params.Destination.Connector.Credentials), cut, refused} {
		fmt.Fprintf(&out, "%v %+[1]v %#[1]v %[1]s %[1]d", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
	}
	assert.NotContains(t, out.String(), "hunter2")
	assert.Error(t, json.Unmarshal(contracttest.Encode(t, params), &params), "a hidden secret must not pass for the real one")
}

func TestSecrets_AreNotInAnErrorsOperationOrInTheResponse(t *testing.T) {
	params := manage.WebhookEndpointCreateParams{Destination: manage.WebhookDestinationCreateParams{
		Type:      manage.WebhookDestinationTypeConnector,
		Connector: manage.WebhookConnectorSetupParams{Credentials: map[string]manage.Secret{"token": manage.NewSecret(`hunter2"`)}},
	}}
	m, srv := answering(t, 201, `{"id":"whk_1","secret":"hunter3","description":"hunter2\""}`)
	srv.Inject(birdtest.DropAfter())
	_, err := m.Webhooks.Create(t.Context(), params)
	require.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(err))
	op := testkit.Failure(t, err).Operation()
	assert.Empty(t, op.Body)
	_, err = json.Marshal(op)
	require.ErrorContains(t, err, "credentials")

	var (
		created            manage.WebhookEndpointCreated
		submitted, rotated bird.Response
	)
	require.NoError(t, srv.Client().Submit(t.Context(), op, &created, option.WithResponseInto(&submitted)))
	assert.True(t, submitted.Replayed, "the same bytes went again")
	again, err := m.Webhooks.RotateSecret(t.Context(), "whk_1", option.WithResponseInto(&rotated))
	require.NoError(t, err)
	assert.Equal(t, []string{"hunter3", "hunter3"}, []string{created.Secret.Reveal(), again.Secret.Reveal()})
	assert.JSONEq(t, `{"id":"whk_1","secret":"[hidden]","description":"[hidden]"}`, string(submitted.Body))
	assert.NotContains(t, string(rotated.Body), "hunter3")
}

func TestList_FollowsCursorsPastAnEmptyPageAndStopsAtALoop(t *testing.T) {
	srv := birdtest.New(t)
	srv.Handle("GET /v1/contacts", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"": `{"data":[{"id":"1"}],"next_cursor":"a"}`, "a": `{"data":[],"next_cursor":"b"}`, "b": `{"data":[{"id":"2"}],"next_cursor":null}`,
			"loop": `{"data":[],"next_cursor":"loop"}`,
		}[r.URL.Query().Get("starting_after")])
	}))
	m := manage.New(srv.Client())
	var ids []string
	for contact, err := range m.Contacts.List(t.Context(), manage.ContactListParams{Search: "a&b"}) {
		require.NoError(t, err)
		ids = append(ids, contact.ID)
	}
	assert.Equal(t, []string{"1", "2"}, ids)
	assert.Equal(t, "/v1/contacts?q=a%26b&starting_after=b", srv.Requests()[2].Path)

	var last error
	for _, last = range m.Contacts.List(t.Context(), manage.ContactListParams{StartingAfter: "loop"}) { //nolint:revive // only the last counts
	}
	assert.ErrorContains(t, last, "repeats")
}

func TestRequiredField_IsNeverClearedByLeavingItOut(t *testing.T) {
	m, srv := answering(t, 200, `{"id":"x"}`)
	var stored manage.VoiceVerifiedNumberUpdateParams
	require.NoError(t, json.Unmarshal(contracttest.Encode(t, stored), &stored))
	_, err := m.Voice.VerifiedNumbers.Update(t.Context(), "vn_1", stored)
	require.ErrorContains(t, err, "name: is required; give manage.Set or manage.Clear")
	_, err = m.Voice.Settings.Update(t.Context(), manage.VoiceSettingsUpdateParams{DailySpendLimit: manage.Set(manage.VoiceDailySpendLimitUpdateParams{})})
	require.ErrorContains(t, err, "daily_spend_limit.workspace_limit: is required")

	_, err = m.Voice.VerifiedNumbers.Update(t.Context(), "vn_1", manage.VoiceVerifiedNumberUpdateParams{Name: manage.Clear[string]()})
	require.NoError(t, err)
	require.Len(t, srv.Requests(), 1)
	assert.Equal(t, `{"name":null}`, string(srv.Requests()[0].Body))
}

func TestBreakdown_ReachesRowsPastTheFirstPage(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Handle("GET /v1/email/stats/tags", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "2026-03-01", r.URL.Query().Get("from"))
			page := map[string]string{
				"":  `"data":[{"tag":"a"}],"next_cursor":"c"`,
				"c": `"data":[],"next_cursor":"d"`,
				"d": `"data":[{"tag":"b"}],"next_cursor":null`,
			}[r.URL.Query().Get("starting_after")]
			fmt.Fprintf(w, `{"period":{},"total":2,%s}`, page)
		}))
		stats, params := manage.New(srv.Client()).Email.Stats, manage.EmailStatsByTagParams{From: "2026-03-01"}
		first, err := stats.ByTag(t.Context(), params)
		require.NoError(t, err)
		assert.Equal(t, 2, first.Total)
		assert.Equal(t, "c", first.NextCursor)
		all := testkit.Collect(t, stats.ByTagAll(t.Context(), params))
		require.Len(t, all, 2)
		assert.Equal(t, "b", all[1].Tag)
	})
}
