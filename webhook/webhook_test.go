package webhook_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/webhook"
)

const (
	oldSecret = "whsec_b2xkIHNlY3JldCBvbGQgc2VjcmV0"
	newSecret = "whsec_bmV3IHNlY3JldCBuZXcgc2VjcmV0"
	delivered = `{"type":"email.delivered","data":{"email_id":"em_1","metadata":{"n":9007199254740993}}}`
)

func verifier(t *testing.T, secrets ...string) *webhook.Verifier {
	t.Helper()
	v, err := webhook.NewVerifier(secrets...)
	require.NoError(t, err)
	return v
}

func signed(t *testing.T, secret, body string, at time.Time) http.Header {
	t.Helper()
	signer, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	signature, err := signer.Sign("msg_1", at, []byte(body))
	require.NoError(t, err)
	return http.Header{"Webhook-Id": {"msg_1"}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {"v1,c3RhbGU= " + signature}}
}

func decoded(t *testing.T, body string) *webhook.Event {
	t.Helper()
	event, err := verifier(t, newSecret).Verify([]byte(body), signed(t, newSecret, body, time.Now()))
	require.NoError(t, err)
	return event
}

func TestVerify_PassesTheContractsVector(t *testing.T) {
	var vector struct {
		Secret  string `json:"secret_without_prefix"`
		Headers map[string]string
		Body    string
	}
	require.NoError(t, json.Unmarshal(contracttest.Example(t, "webhook-signature-vector.json"), &vector))
	header := http.Header{}
	for name, value := range vector.Headers {
		header.Set(name, value)
	}
	at, err := strconv.ParseInt(header.Get("Webhook-Timestamp"), 10, 64)
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Unix(at, 0)))
		for _, secret := range []string{vector.Secret, "whsec_" + vector.Secret + "\r\n"} {
			event, err := verifier(t, secret).Verify([]byte(vector.Body), header)
			require.NoError(t, err)
			assert.Equal(t, header.Get("Webhook-Id"), event.ID)
			assert.NotEmpty(t, event.Email.Reference)
		}
	})
}

func TestVerify_DecodesTheContractsEventsWithNoFieldLost(t *testing.T) {
	for _, name := range contracttest.Examples(t, "webhook-email-*.json") {
		event := decoded(t, string(contracttest.Example(t, name)))
		contracttest.AssertNothingLost(t, event.Data, event.Email)
	}
	for _, name := range contracttest.Examples(t, "webhook-voice-*.json") {
		event := decoded(t, string(contracttest.Example(t, name)))
		contracttest.AssertNothingLost(t, event.Data, event.Voice)
		assert.Regexp(t, "^vcl_", event.Voice.LegID)
		assert.NotZero(t, event.Timestamp)
	}
}

func TestVerify_LetsUnknownTestAndOddEventsThrough(t *testing.T) {
	other := decoded(t, `{"type":"sms.delivered","data":{"sms_id":"sms_1"}}`)
	assert.JSONEq(t, `{"sms_id":"sms_1"}`, string(other.Data))
	assert.Nil(t, other.Email)

	probe := decoded(t, `{"type":"email.delivered","test":true}`)
	assert.True(t, probe.Test)
	assert.Nil(t, probe.Email)

	assert.Equal(t, "em_1", decoded(t, `{"timestamp":"now","type":"email.scheduled","data":{"scheduled_at":1,"email_id":"em_1"}}`).Email.EmailID)
	assert.Equal(t, json.Number("9007199254740993"), decoded(t, delivered).Email.Metadata["n"])
	assert.Equal(t, "jo@acme.dev", decoded(t, `{"type":"email.received","data":{"from":"jo@acme.dev"}}`).Received.From)
	assert.Equal(t, "manual", decoded(t, `{"type":"email_suppression.created","data":{"reason":"manual"}}`).Suppression.Reason)
}

func TestNewVerifier_RefusesEmptySecretsAndHidesGoodOnes(t *testing.T) {
	for _, secrets := range [][]string{nil, {""}, {"whsec_"}, {newSecret, " "}, {"whsec_not base64"}} {
		_, err := webhook.NewVerifier(secrets...)
		require.ErrorContains(t, err, "secret")
	}
	assert.NotRegexp(t, `new|bmV3|110 101`, fmt.Sprintf("%+v %#[1]v", verifier(t, newSecret)))
}

func TestNewVerifier_TakesASecretWithoutItsPaddingAndNoShortOne(t *testing.T) {
	key := []byte("\xfb\xff sixteen bytes")
	padded := "whsec_" + base64.StdEncoding.EncodeToString(key)
	for _, secret := range []string{padded, strings.TrimRight(padded, "="), base64.RawURLEncoding.EncodeToString(key)} {
		_, err := verifier(t, secret).Verify([]byte(delivered), signed(t, padded, delivered, time.Now()))
		assert.NoError(t, err, secret)
	}
	for _, secret := range []string{"changeme", "whsec_" + base64.StdEncoding.EncodeToString(key[1:])} {
		_, err := webhook.NewVerifier(padded, secret)
		require.ErrorContains(t, err, "secret 2 has")
		assert.ErrorContains(t, err, "16")
		assert.NotContains(t, err.Error(), secret)
	}
}

func TestHandler_GetsTestEventsOnlyIfItAsks(t *testing.T) {
	const probe = `{"type":"email.bounced","test":true,"data":{"email_id":"em_1","recipient":"ida@harbor.dev"}}`
	v := verifier(t, newSecret)
	for want, handler := range []func(func(context.Context, *webhook.Event) error) http.Handler{v.Handler, v.HandlerWithTestEvents} {
		got, answer := 0, httptest.NewRecorder()
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(probe))
		request.Header = signed(t, newSecret, probe, time.Now())
		handler(func(context.Context, *webhook.Event) error {
			got++
			return nil
		}).ServeHTTP(answer, request)
		assert.Equal(t, http.StatusNoContent, answer.Code)
		assert.Equal(t, want, got)
	}
}

func TestHandler_AnswersByWhatItGot(t *testing.T) {
	now, huge := time.Now(), strings.Repeat(" ", webhook.MaxBody)+delivered
	for name, row := range map[string]struct {
		method, body string
		header       http.Header
		fail         error
		want         int
	}{
		"new secret":    {"POST", delivered, signed(t, newSecret, delivered, now), nil, 204},
		"old secret":    {"POST", delivered, signed(t, oldSecret, delivered, now), nil, 204},
		"handler fails": {"POST", delivered, signed(t, newSecret, delivered, now), errors.New("private"), 500},
		"other secret":  {"POST", delivered, signed(t, "whsec_b3RoZXI=", delivered, now), nil, 401},
		"altered":       {"POST", delivered + " ", signed(t, newSecret, delivered, now), nil, 401},
		"stale":         {"POST", delivered, signed(t, newSecret, delivered, now.Add(-10*time.Minute)), nil, 401},
		"early":         {"POST", delivered, signed(t, newSecret, delivered, now.Add(10*time.Minute)), nil, 401},
		"unsigned":      {"POST", delivered, http.Header{}, nil, 401},
		"not an event":  {"POST", "[]", signed(t, newSecret, "[]", now), nil, 400},
		"too large":     {"POST", huge, signed(t, newSecret, huge, now), nil, 413},
		"not a POST":    {"GET", "", http.Header{}, nil, 405},
	} {
		var ids []string
		handler := verifier(t, newSecret, oldSecret).Handler(func(_ context.Context, event *webhook.Event) error {
			ids = append(ids, event.ID)
			return row.fail
		})
		req, recorder := httptest.NewRequestWithContext(t.Context(), row.method, "/", strings.NewReader(row.body)), httptest.NewRecorder()
		req.Header = row.header
		handler.ServeHTTP(recorder, req)
		assert.Equal(t, row.want, recorder.Code, name)
		assert.NotContains(t, recorder.Body.String(), "private")
		assert.Equal(t, map[int][]string{204: {"msg_1"}, 500: {"msg_1"}}[row.want], ids, name)
	}
}

func TestVerify_TakesWhatGatewaysAndEnvFilesMakeOfIt(t *testing.T) {
	sent := signed(t, newSecret, delivered, time.Now())
	signature := sent.Get("Webhook-Signature")
	for _, values := range [][]string{{signature}, strings.Split(signature, ","), strings.Fields(signature), {strings.ReplaceAll(signature, ",", ", ")}} {
		header := http.Header{"webhook-id": sent["Webhook-Id"], "webhook-timestamp": sent["Webhook-Timestamp"], "webhook-signature": values}
		event, err := verifier(t, `"`+newSecret+`"`).Verify([]byte(delivered), header)
		require.NoError(t, err)
		assert.Equal(t, "msg_1", event.ID)
		_, err = verifier(t, oldSecret).Verify([]byte(delivered), header)
		require.ErrorIs(t, err, webhook.ErrUnverified)
	}
	_, err := verifier(t, newSecret).Verify(nil, sent)
	require.ErrorIs(t, err, webhook.ErrUnverified)
	assert.ErrorContains(t, err, "the body is empty")
}

func TestVerify_DecodesTheOtherChannelsEventsWithNoFieldLost(t *testing.T) {
	for _, name := range contracttest.Examples(t, "webhook-[sw]*.json") {
		if name == "webhook-signature-vector.json" {
			continue
		}
		if event := decoded(t, string(contracttest.Example(t, name))); event.SMS != nil {
			contracttest.AssertNothingLost(t, event.Data, event.SMS)
		} else {
			contracttest.AssertNothingLost(t, event.Data, event.WhatsApp)
		}
	}
	for _, name := range contracttest.Examples(t, "webhook-verify-*.json") {
		event := decoded(t, string(contracttest.Example(t, name)))
		contracttest.AssertNothingLost(t, event.Data, event.Verify)
	}
}

func TestVerify_DecodesSuppressionsAndJoinRequests(t *testing.T) {
	assert.Equal(t, "+1", decoded(t, `{"type":"sms_suppression.created","data":{"destination":"+1"}}`).SMSSuppression.Destination)
	assert.Equal(t, "+2", decoded(t, `{"type":"whatsapp_suppression.created","data":{"address":"+2"}}`).WhatsAppSuppression.Address)
	assert.Equal(t, "US.1", decoded(t, `{"type":"whatsapp.group.join_request_revoked","data":{"join_request":{"bsuid":"US.1"}}}`).WhatsAppGroup.JoinRequest.BSUID)
}
