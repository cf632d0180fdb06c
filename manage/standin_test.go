package manage_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/manage"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/webhook"
)

var receipt = bird.EmailSendParams{From: "shop@harbor.dev", To: []string{"Ada@harbor.dev"}, Subject: "Receipt", Text: "Thanks."}

func TestSuppressions_RejectSendsUntilTheyAreLifted(t *testing.T) {
	ctx, srv := t.Context(), birdtest.New(t, birdtest.WithDeliveryTime(0))
	client := srv.Client()
	m := manage.New(client)
	fate := func(client *bird.Client) string {
		sent, err := client.Email.Send(ctx, receipt)
		require.NoError(t, err)
		read, err := client.Email.Get(ctx, sent.ID)
		require.NoError(t, err)
		return string(read.Status)
	}
	for range 2 {
		_, err := m.Suppressions.Add(ctx, manage.SuppressionCreateParams{Email: "ada@harbor.dev"})
		require.NoError(t, err)
	}
	assert.Equal(t, "rejected", fate(client))
	assert.Equal(t, "delivered", fate(srv.Client(option.WithAPIKey("bk_us1_another00000"))))
	found, err := m.Suppressions.ListPage(ctx, manage.SuppressionListParams{Email: "ada@harbor.dev"})
	require.NoError(t, err)
	require.Len(t, found.Data, 1)
	require.NoError(t, m.Suppressions.Remove(ctx, found.Data[0].ID))
	assert.Equal(t, "delivered", fate(client))

	text := bird.SMSSendParams{From: "+12025550100", To: "+12025550178", Text: "Hi", Category: bird.CategoryTransactional}
	block, err := m.SMSSuppressions.Add(ctx, manage.SMSSuppressionCreateParams{Destination: text.To, Originator: text.From})
	require.NoError(t, err)
	_, err = client.SMS.Send(ctx, text)
	assert.ErrorContains(t, err, "E12077")
	require.NoError(t, m.SMSSuppressions.Remove(ctx, block.ID))
	_, err = client.SMS.Send(ctx, text)
	require.NoError(t, err)
	assert.Len(t, srv.SMS(), 1)
}

func TestEndpoints_GetTheirEventsUnderTheirCurrentSecret(t *testing.T) {
	type post struct {
		path   string
		header http.Header
		body   []byte
	}
	posts := make(chan post, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- post{r.URL.Path, r.Header, body}
	}))
	defer receiver.Close()
	ctx, client := t.Context(), birdtest.New(t, birdtest.WithDeliveryTime(0)).Client()
	m := manage.New(client)
	create := func(path string) *manage.WebhookEndpointCreated {
		created, err := m.Webhooks.Create(ctx, manage.WebhookEndpointCreateParams{URL: receiver.URL + path, Events: []manage.WebhookEventType{manage.WebhookEventTypeEmailDelivered}})
		require.NoError(t, err)
		return created
	}
	expectEvent := func(secret manage.Secret) {
		sent, err := client.Email.Send(ctx, receipt)
		require.NoError(t, err)
		verifier, err := webhook.NewVerifier(secret.Reveal())
		require.NoError(t, err)
		select {
		case p := <-posts:
			assert.Equal(t, "/live", p.path)
			event, err := verifier.Verify(p.body, p.header)
			require.NoError(t, err)
			assert.Equal(t, webhook.EventType("email.delivered"), event.Type)
			assert.Equal(t, sent.ID, event.Email.EmailID)
		case <-time.After(time.Minute):
			t.Fatal("no event came")
		}
	}

	require.NoError(t, m.Webhooks.Delete(ctx, create("/deleted").ID))
	_, err := m.Webhooks.Update(ctx, create("/paused").ID, manage.WebhookEndpointUpdateParams{Status: manage.Set(manage.WebhookEndpointUpdateStatusPaused)})
	require.NoError(t, err)
	live := create("/live")
	expectEvent(live.Secret)
	rotated, err := m.Webhooks.RotateSecret(ctx, live.ID)
	require.NoError(t, err)
	assert.NotEqual(t, live.Secret.Reveal(), rotated.Secret.Reveal())
	expectEvent(rotated.Secret)
}

func TestStandIn_AnswersAsDescribed(t *testing.T) {
	client := birdtest.New(t).Client()
	for schema, request := range map[string][2]string{
		"Suppression":            {"/v1/email/suppressions", `{"email":"ada@harbor.dev"}`},
		"SMSSuppression":         {"/v1/sms/suppressions", `{"destination":"+12025550178","originator":"Harbor"}`},
		"WebhookEndpointCreated": {"/v1/webhooks", `{"url":"http://127.0.0.1:1/","events":["email.bounced"]}`},
	} {
		var answer bird.RawBody
		require.NoError(t, client.Post(t.Context(), request[0], []byte(request[1]), &answer))
		assert.NoError(t, contracttest.CheckSurface(t, schema, answer.Data))
		assert.ErrorContains(t, client.Post(t.Context(), request[0], []byte(`{}`), nil), "is required")
	}
}
