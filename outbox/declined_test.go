package outbox_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/internal/wire"
	"github.com/oncebird/bird/manage"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
)

func postOf(key, path, body string) *bird.Operation {
	return &bird.Operation{Key: key, Method: http.MethodPost, Path: path, ContentType: wire.JSON, Body: []byte(body)}
}

func TestCheckOfACode_IsRejectedAndNeverSent(t *testing.T) {
	const path, body = "/v1/verify/verifications/check", `{"to":{"email":"ida@harbor.dev"},"code":"481516"}`
	each(t, func(t *testing.T, r *rig) {
		r.add(outbox.Message{Params: postOf("new", path, body)}, outbox.Message{Params: postOf("old", "/v1/things", body)})
		// As an earlier release would have stored it.
		old := wire.Request{Key: "old", Method: http.MethodPost, Path: path, ContentType: wire.JSON, Body: []byte(body)}
		r.db.Exec("UPDATE @bird_outbox_entries SET path = '" + path + "', digest = '" + old.Digest() + "' WHERE key = 'old'")

		assert.Equal(t, outbox.Counts{Rejected: 2}, r.Settle(t))
		for _, key := range []string{"new", "old"} {
			assert.Contains(t, r.Entry(t, key).Failure.Message, "Verify.Check")
		}
		assert.Empty(t, r.posts())
	})
}

func TestAnswerThatSaysNo_RejectsItsEntryAndHoldsNoLane(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.srv.Handle("POST /v1/preferences", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(w, request.Body)
		}))
		r.add(outbox.Message{Params: postOf("no", "/v1/preferences", `{"applied":false}`)}, outbox.Message{Params: postOf("yes", "/v1/preferences", `{"applied":true}`)})
		assert.Equal(t, outbox.Counts{Accepted: 1, Rejected: 1}, r.Settle(t))
		assert.Contains(t, r.Entry(t, "no").Failure.Message, "not applied")
		assert.Len(t, r.posts(), 2)
	})
}

func TestOperationWithCredentials_IsNotStored(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.srv.Inject(birdtest.Unavailable())
		_, err := manage.New(r.client).Webhooks.Create(t.Context(), manage.WebhookEndpointCreateParams{Destination: manage.WebhookDestinationCreateParams{
			Connector: manage.WebhookConnectorSetupParams{Credentials: map[string]manage.Secret{"token": manage.NewSecret("hunter2")}},
		}}, option.WithMaxRetries(0))
		_, err = r.Add(t.Context(), outbox.Message{Params: testkit.Failure(t, err).Operation()})
		require.ErrorContains(t, err, "credentials")
		assert.Equal(t, outbox.Counts{}, r.Count(t))
	})
}
