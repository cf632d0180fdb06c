package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func keeps[T any](t *testing.T, body []byte) func(T, error) {
	t.Helper()
	return func(decoded T, err error) {
		require.NoError(t, err)
		contracttest.AssertNothingLost(t, body, decoded)
	}
}

func TestContractExamples_DecodeWithNoFieldLost(t *testing.T) {
	for _, name := range contracttest.Examples(t, "*.response.json") {
		t.Run(name, func(t *testing.T) {
			body, ctx := contracttest.Example(t, name), t.Context()
			client, _ := mocked(t, answer{200, string(body), nil}, answer{200, `{"data":[]}`, nil})
			var page struct{ Data json.RawMessage }
			require.NoError(t, json.Unmarshal(body, &page))
			switch is := func(prefix string) bool { return strings.HasPrefix(name, prefix) }; {
			case is("email-send"):
				keeps[*bird.EmailMessage](t, body)(client.Email.Send(ctx, testkit.Welcome()))
			case is("email-get"):
				keeps[*bird.EmailMessage](t, body)(client.Email.Get(ctx, "em_1"))
			case is("email-batch"):
				keeps[*bird.EmailBatch](t, body)(client.Email.SendBatch(ctx, testkit.BatchOf(2)))
			case is("email-content"):
				keeps[*bird.EmailContent](t, body)(client.Email.Content(ctx, "em_1", bird.EmailContentParams{}))
			case is("email-list-empty"):
				assert.Empty(t, testkit.Collect(t, client.Email.List(ctx, bird.EmailListParams{})))
			case is("email-list"):
				keeps[*bird.Page[bird.EmailMessage]](t, body)(client.Email.ListPage(ctx, bird.EmailListParams{}))
			case is("email-recipients"):
				contracttest.AssertNothingLost(t, page.Data, testkit.Collect(t, client.Email.Recipients(ctx, "em_1")))
			case is("email-events"):
				contracttest.AssertNothingLost(t, page.Data, testkit.Collect(t, client.Email.Events(ctx, "em_1", bird.EmailEventsParams{})))
			case is("voice-call"):
				keeps[*bird.VoiceCall](t, body)(client.Voice.Calls.Create(ctx, testkit.Reminder()))
			case is("voice-leg-get"):
				keeps[*bird.VoiceLeg](t, body)(client.Voice.Legs.Get(ctx, "vcl_1"))
			case is("voice-leg-list"):
				keeps[*bird.Page[bird.VoiceLeg]](t, body)(client.Voice.Legs.ListPage(ctx, bird.VoiceLegsListParams{}))
			default:
				t.Fatal("no method reads this example")
			}
		})
	}
}

func TestContractErrors_DecodeWithNoFieldLost(t *testing.T) {
	for _, name := range contracttest.Examples(t, "error-*.json") {
		body := contracttest.Example(t, name)
		client, _ := mocked(t, answer{422, string(body), nil})
		_, err := client.Email.Send(t.Context(), testkit.Welcome())
		contracttest.AssertNothingLost(t, body, map[string]*bird.APIError{"error": testkit.APIError(t, err)})
	}
}

func TestGet_DecodesWhatBirdAddsLater(t *testing.T) {
	client, _ := mocked(t, answer{200, `{"created_at":"yesterday","id":"em_1","status":"quarantined","novel":{"a":[1]},
		"to":[null,{"email":"a@acme.dev","name":7}],"tags":null,"open_count":null,"subject":"kept"}`, nil})
	msg, err := client.Email.Get(t.Context(), "em_1")
	require.NoError(t, err)
	assert.Equal(t, bird.EmailMessage{ID: "em_1", Status: "quarantined", Subject: "kept", To: []bird.EmailAddress{{}, {Email: "a@acme.dev"}}}, *msg)
	assert.False(t, msg.Status.Final())
}

func TestProxyError_KeepsItsStatusAndAnExcerpt(t *testing.T) {
	page := "<html>\n<h1>Forbidden by \x1b[2Jpolicy\xff</h1>" + strings.Repeat("x", 1e5)
	client, _ := mocked(t, answer{403, page, []string{"X-Request-Id", "edge-7"}})
	_, err := client.Email.Send(t.Context(), testkit.Welcome())
	assert.Equal(t, 403, testkit.APIError(t, err).StatusCode)
	assert.Empty(t, testkit.APIError(t, err).Code)
	require.ErrorContains(t, err, "403 Forbidden (edge-7): <html> <h1>Forbidden by [2Jpolicy")
	assert.Less(t, len(err.Error()), 500)
}

func TestList_GoesOnPastAnEmptyPageAndStopsAtARepeatedCursor(t *testing.T) {
	client, s := mocked(t,
		answer{200, `{"data":[],"next_cursor":"a"}`, nil},
		answer{200, `{"data":null,"next_cursor":"b"}`, nil},
		answer{200, `{"data":[{"id":"em_1"},null],"next_cursor":"a"}`, nil})
	var got []string
	for msg, err := range client.Email.List(t.Context(), bird.EmailListParams{}) {
		if err != nil {
			got = append(got, err.Error())
		} else {
			got = append(got, msg.ID)
		}
	}
	require.Len(t, got, 2)
	assert.Equal(t, "em_1", got[0])
	assert.Contains(t, got[1], `cursor "a" repeats`)
	assert.Equal(t, 3, s.count())
}

func TestIDsAndPaths_NeverReachAnotherEndpointOrHost(t *testing.T) {
	client, s := mocked(t, answer{200, acceptedBody, nil})
	for _, id := range []string{"", " ", ".", "..", "em_1/cancel", "../batches", "em_1?x=1", "em_1#", `..\x`} {
		_, err := client.Email.Get(t.Context(), id)
		require.ErrorContains(t, err, "invalid id")
		assert.Equal(t, rejected, bird.OutcomeOf(client.Email.Cancel(t.Context(), id)))
		_, err = client.Voice.Legs.Wait(t.Context(), id)
		require.ErrorContains(t, err, "invalid id")
	}
	for _, path := range []string{"", "v1/x", "http://127.0.0.2/v1", "//127.0.0.2/v1", "@127.0.0.2/", `/\127.0.0.2`, "/v1/../x", "/v1/%2e%2e/x", "/v1/x\r\nA: b"} {
		assert.Equal(t, rejected, bird.OutcomeOf(client.Post(t.Context(), path, nil, nil)), path)
		assert.Equal(t, rejected, bird.OutcomeOf(client.Submit(t.Context(), &bird.Operation{Key: "k", Method: "POST", Path: path}, nil)), path)
	}
	assert.Zero(t, s.count())

	_, err := client.Email.Get(t.Context(), "%2e%2e")
	require.NoError(t, err)
	assert.Equal(t, "/v1/email/messages/%252e%252e", s.requests[0].URL.RequestURI())
}

func TestRequestOverTheLimit_IsRefusedUnsent(t *testing.T) {
	client, s := mocked(t)
	huge, params := make([]byte, 33<<20), testkit.Welcome()
	params.Attachments = []bird.EmailAttachment{{Filename: "a", Content: huge[:13<<20]}, {Filename: "b", Content: huge[:13<<20]}}
	_, err := client.Email.Send(t.Context(), params)
	require.ErrorContains(t, err, "attachments[1].content")
	for _, err := range []error{
		err,
		client.Post(t.Context(), "/v1/things", bird.RawBody{ContentType: "a/b", Data: huge}, nil),
		client.Post(t.Context(), "/v1/things", map[string][]byte{"a": huge}, nil),
	} {
		require.ErrorIs(t, err, bird.ErrTooLarge)
		assert.Equal(t, rejected, bird.OutcomeOf(err))
	}
	assert.Zero(t, s.count())
}

// endless counts what is read of it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestReplyOverTheLimit_IsCutOffOnce(t *testing.T) {
	for length, most := range map[int64]int{-1: 32<<20 + 1, 1 << 40: 0} {
		var bodies []*endless
		client := newClient(t, "http://127.0.0.1:1", transportFunc(func(*http.Request) (*http.Response, error) {
			body := new(endless)
			bodies = append(bodies, body)
			return &http.Response{StatusCode: http.StatusAccepted, ContentLength: length, Body: io.NopCloser(body)}, nil
		}), option.WithoutLookup())
		_, err := client.Email.Send(t.Context(), testkit.Welcome())
		require.ErrorIs(t, err, bird.ErrTooLarge)
		assert.Equal(t, unknown, bird.OutcomeOf(err))
		require.Len(t, bodies, 1)
		assert.LessOrEqual(t, bodies[0].read, most)
	}
}

func FuzzErrorAnswer(f *testing.F) {
	f.Add(`{"error":{"code":"E01001","details":[{"param":"to","message":"\u001b"}]}}`, "3")
	f.Add(`{"error":{"code":"E01010","next":[{"params":7}],"rate_limit":[]}}`, "Fri, 31 Dec 9999 23:59:59 GMT")
	f.Add(`{"code":"E01010"}`, "-1")
	f.Add(`{"error":"text"}`, "9999999999999999999999.5")
	f.Add("<html>\xff\x00", "1.2.3")
	f.Fuzz(func(t *testing.T, body, retryAfter string) {
		client, _ := mocked(t, answer{400, body, []string{"Retry-After", retryAfter}})
		_, err := client.Email.Send(t.Context(), testkit.Welcome(), option.WithMaxRetries(0))
		assert.Equal(t, rejected, bird.OutcomeOf(err))
		assert.Equal(t, 400, testkit.APIError(t, err).StatusCode)
		assert.GreaterOrEqual(t, testkit.APIError(t, err).RetryAfter.Hours(), 0.0)
		assert.LessOrEqual(t, testkit.APIError(t, err).RetryAfter.Hours(), 365*24.0)
		assert.NotRegexp(t, `\p{Cc}`, err.Error())
		assert.Less(t, len(err.Error()), 5000)
	})
}

func TestUntypedMutation_HasOneRuleOfAcceptance(t *testing.T) {
	typed := func(mediaType string) []string { return []string{"Content-Type", mediaType} }
	for _, row := range []struct {
		answer answer
		want   bird.Outcome
	}{
		{answer{204, "", nil}, accepted}, {answer{202, "", nil}, accepted}, {answer{200, "[]", nil}, accepted},
		{answer{200, "a,b\n", typed("text/csv")}, accepted},
		{answer{200, "", nil}, unknown}, {answer{201, " ", nil}, unknown}, {answer{200, "OK", nil}, unknown},
		{answer{200, "<html>", typed("text/html")}, unknown}, {answer{200, `{"id":`, typed("application/json")}, unknown},
	} {
		client, _ := mocked(t, row.answer)
		once := option.WithMaxRetries(0)
		for _, err := range []error{
			client.Post(t.Context(), "/v1/things", nil, nil, once),
			client.Post(t.Context(), "/v1/things", nil, new(struct{ ID string }), once),
			client.Post(t.Context(), "/v1/things", nil, new(bird.RawBody), once),
		} {
			assert.Equal(t, row.want, bird.OutcomeOf(err), "%v", row.answer)
		}
	}
}

func TestTooManyValues_AreRefusedBeforeTheyAreDecodedOrEncoded(t *testing.T) {
	many := "[" + strings.Repeat("{},", 1<<20) + "{}]"
	client, s := mocked(t, answer{200, `{"data":` + many + "}", nil})
	_, err := client.Email.ListPage(t.Context(), bird.EmailListParams{})
	require.ErrorIs(t, err, bird.ErrTooLarge)
	_, err = client.Email.SendBatch(t.Context(), testkit.BatchOf(1))
	require.ErrorIs(t, err, bird.ErrTooLarge)
	assert.Equal(t, unknown, bird.OutcomeOf(err))
	require.NoError(t, client.Get(t.Context(), "/v1/things", new(bird.RawBody)))

	params := testkit.Welcome()
	for range 40 {
		params.Metadata = map[string]any{"a": params.Metadata, "b": params.Metadata}
	}
	_, err = client.Email.Send(t.Context(), params)
	require.ErrorIs(t, err, bird.ErrTooLarge)
	require.ErrorContains(t, err, "metadata")
	assert.Equal(t, 3, s.count())

	client, _ = mocked(t, answer{422, `{"error":{"code":"E01001","details":` + many + "}}", nil})
	_, err = client.Email.Send(t.Context(), testkit.Welcome())
	assert.Zero(t, len(testkit.APIError(t, err).Details))
}

func TestChannels_ExamplesDecodeWithNoFieldLost(t *testing.T) {
	for _, name := range contracttest.Examples(t, "*-response.json") {
		t.Run(name, func(t *testing.T) {
			body, ctx := contracttest.Example(t, name), t.Context()
			client, _ := mocked(t, answer{200, string(body), nil})
			var parts struct{ Data, Verification json.RawMessage }
			require.NoError(t, json.Unmarshal(body, &parts))
			switch is := func(prefix string) bool { return strings.HasPrefix(name, prefix) }; {
			case is("sms-send"):
				keeps[*bird.SMSMessage](t, body)(client.SMS.Send(ctx, testkit.Pickup()))
			case is("sms-batch"):
				keeps[*bird.SMSBatch](t, body)(client.SMS.SendBatch(ctx, bird.SMSSendBatchParams{Messages: []bird.SMSSendParams{testkit.Pickup()}}))
			case is("sms-list"):
				keeps[*bird.Page[bird.SMSMessage]](t, body)(client.SMS.ListPage(ctx, bird.SMSListParams{}))
			case is("sms-events"):
				contracttest.AssertNothingLost(t, parts.Data, testkit.Collect(t, client.SMS.Events(ctx, "sms_1", bird.SMSEventsParams{})))
			case is("whatsapp-send"):
				keeps[*bird.WhatsAppMessage](t, body)(client.WhatsApp.Send(ctx, testkit.Shipped()))
			case is("whatsapp-list"):
				keeps[*bird.Page[bird.WhatsAppMessage]](t, body)(client.WhatsApp.ListPage(ctx, bird.WhatsAppListParams{}))
			case is("whatsapp-events"):
				contracttest.AssertNothingLost(t, parts.Data, testkit.Collect(t, client.WhatsApp.Events(ctx, "wam_1", bird.WhatsAppEventsParams{})))
			case is("verify-check-wrong"):
				_, err := client.Verify.Check(ctx, bird.VerifyCheckParams{To: testkit.Ida, Code: "123456"})
				var wrong *bird.CodeError
				require.ErrorAs(t, err, &wrong)
				contracttest.AssertNothingLost(t, parts.Verification, wrong.Verification)
			case is("verify-check"):
				keeps[*bird.Verification](t, parts.Verification)(client.Verify.Check(ctx, bird.VerifyCheckParams{To: testkit.Ida, Code: "123456"}))
			default:
				keeps[*bird.Verification](t, body)(client.Verify.Create(ctx, bird.VerifyCreateParams{To: testkit.Ida}))
			}
		})
	}
}
