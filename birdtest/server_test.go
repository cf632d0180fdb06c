package birdtest_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/contracttest"
)

const voiceCall = `{"from":"+12025550143","to":"+12025550178","sequence":{"id":"vsq_01m9qysth0br186vbt3g7ffsm6","entry_node_id":"a","trigger_data":{}}}`

// with adds members to a JSON object; a repeated name replaces the earlier one.
func with(object, members string) string {
	return strings.TrimSuffix(object, "}") + "," + members + "}"
}

func TestFaults_DoWhatTheyAreNamed(t *testing.T) {
	for fault, want := range map[birdtest.Fault]struct{ status, emails int }{
		birdtest.DropBefore(): {0, 0}, birdtest.DropAfter(): {0, 1}, birdtest.CutBody(): {202, 1},
		birdtest.StatusBefore(502): {502, 0}, birdtest.StatusAfter(403): {403, 1}, birdtest.StoredRefusal(402): {402, 0},
		birdtest.Unavailable(): {503, 0}, birdtest.RateLimited(time.Second): {429, 0}, birdtest.Outage(time.Second): {0, 0},
	} {
		srv := birdtest.New(t)
		srv.Inject(fault)
		assert.Equal(t, want.status, call{key: "k", body: email}.on(t, srv).status, fault)
		assert.Len(t, srv.Emails(), want.emails, fault)
		r := srv.Requests()[0]
		assert.Equal(t, birdtest.Request{
			Number: 1, Time: r.Time, Method: "POST", Path: messages, Header: r.Header, Body: []byte(email), Key: "k",
			Fault: fault, Executed: want.emails == 1, Status: want.status,
		}, r)
	}
}

func TestOutage_LastsItsTime(t *testing.T) {
	srv := birdtest.New(t)
	srv.Inject(birdtest.Outage(time.Hour))
	assert.Zero(t, call{body: email}.on(t, srv).status)
	assert.Zero(t, call{body: email}.on(t, srv).status)
	srv.Advance(time.Hour)
	assert.Equal(t, 202, call{body: email}.on(t, srv).status)
}

func TestRandomFaults_FollowTheirSeed(t *testing.T) {
	statuses := func(seed uint64) (all []int) {
		srv := birdtest.New(t, birdtest.WithRandomFaults(seed, 0.5, birdtest.StatusBefore(500), birdtest.Unavailable()))
		for range 40 {
			all = append(all, call{body: email}.on(t, srv).status)
		}
		return all
	}
	first := statuses(1)
	assert.Subset(t, first, []int{202, 500, 503})
	assert.Equal(t, first, statuses(1))
	assert.NotEqual(t, first, statuses(2))
}

func TestQuota_CountsDownAndRefills(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		assert.Equal(t, `"email_send";r=0;t=60`, call{body: email}.on(t, srv).header.Get("RateLimit"))
		time.Sleep(42500 * time.Millisecond)
		keyed := call{key: "k", body: email}
		refused := keyed.on(t, srv)
		assert.Equal(t, "E01003", refused.code)
		assert.Equal(t, "18", refused.header.Get("Retry-After"))
		assert.Equal(t, `"email_send";q=1;w=60`, refused.header.Get("RateLimit-Policy"))
		srv.Advance(18 * time.Second)
		assert.Equal(t, 202, keyed.on(t, srv).status)
	}, birdtest.WithQuota("email_send", 1, time.Minute))
}

func TestValidation_NamesTheField(t *testing.T) {
	srv := birdtest.New(t)
	refuses := func(c call, param string) {
		got := c.on(t, srv)
		assert.Equal(t, 422, got.status, c.body)
		assert.Contains(t, got.body, `"param":"`+param+`"`, c.body)
	}
	for members, param := range map[string]string{
		`"Subject":"x"`: "Subject", `"cc":null`: "cc", `"to":[]`: "to", `"reply_to":[]`: "reply_to", `"subject":""`: "subject",
		`"to":[{"email":"jo"}]`: "to[0].email", `"from":"Doe, Jo <jo@acme.dev>"`: "from", `"category":"news"`: "category",
		`"template":{"slug":"a"}`: "subject", `"headers":{"Subject":"x"}`: "headers.Subject", `"track_opens":"no"`: "track_opens",
		`"tags":[{"name":"a b","value":"1"}]`: "tags[0].name", `"parameters":{"bird":1}`: "parameters",
		`"metadata":{"a":"` + strings.Repeat("x", 2048) + `"}`:  "metadata",
		`"attachments":[{"filename":"a.pdf","content":"%%%%"}]`: "attachments[0].content",
		`"scheduled_at":"2001-01-01T00:00:00Z"`:                 "scheduled_at",
	} {
		refuses(call{body: with(email, members)}, param)
		refuses(call{path: "/v1/email/batches", body: `{"messages":[` + email + "," + with(email, members) + "]}"}, "messages[1]."+param)
	}
	for members, param := range map[string]string{
		`"to":"2025550178"`: "to", `"ringing_timeout_seconds":4`: "ringing_timeout_seconds", `"sequence":{}`: "sequence",
		`"sequence":{"definition":{},"entry_node_id":"a","trigger_data":null}`: "sequence.trigger_data",
	} {
		refuses(call{path: "/v1/voice/calls", body: with(voiceCall, members)}, param)
	}
	for query, param := range map[string]string{"limit=101": "limit", "page=2": "page", "status=lost": "status", "created_after=today": "created_after"} {
		refuses(call{method: "GET", path: messages + "?" + query}, param)
	}
	assert.Equal(t, "E01012", call{method: "GET", path: messages + "?starting_after=em_1"}.on(t, srv).code)
	assert.Contains(t, call{body: with(email, `"cc":["jo@example.com"]`)}.on(t, srv).body, "RecipientDomainNotAllowed")
	assert.Equal(t, 400, call{body: "{"}.on(t, srv).status)
	assert.Equal(t, 413, call{body: email + strings.Repeat(" ", 20<<20)}.on(t, srv).status)
	assert.Empty(t, srv.Emails())
	assert.Empty(t, srv.Calls())
}

func TestLegs_HideLiveOnesByDefault(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		call{path: "/v1/voice/calls", body: voiceCall}.on(t, srv)
		list := call{method: "GET", path: "/v1/voice/legs"}
		assert.NotContains(t, list.on(t, srv).body, "vcl_")
		srv.Advance(time.Second)
		assert.Contains(t, list.on(t, srv).body, srv.Calls()[0].LegID)

		older := call{method: "GET", path: "/v1/voice/calls?session_id=" + srv.Calls()[0].ID}
		assert.Contains(t, older.on(t, srv).body, `"session_id":"`+srv.Calls()[0].ID)
	})
}

func TestAnswersAndEvents_KeepToTheContract(t *testing.T) {
	events := make(chan string, 1000)
	receiver := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		events <- string(body)
	})
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		conforms := func(schema string, c call) {
			assert.NoError(t, contracttest.Check(t, schema, []byte(c.on(t, srv).body)), "%s %s", c.path, c.body)
		}
		example := func(name string) string { return string(contracttest.Example(t, name)) }
		time.Sleep(time.Until(time.Date(2026, 12, 14, 0, 0, 0, 0, time.UTC))) // the examples' day

		fates := `"to":["bounce@messagebird.dev","delay@messagebird.dev","spam@messagebird.dev","reject@messagebird.dev"]`
		conforms("EmailMessage", call{body: with(email, fates)})
		conforms("EmailMessage", call{body: example("email-send-template-scheduled.request.json")})
		conforms("EmailMessage", call{body: example("email-send.request.json")})
		conforms("EmailMessageBatchResponse", call{path: "/v1/email/batches", body: example("email-batch.request.json")})
		conforms("VoiceCall", call{path: "/v1/voice/calls", body: example("voice-call.request.json")})
		conforms("VoiceCall", call{path: "/v1/voice/calls", body: example("voice-call-inline.request.json")})
		conforms("Error", call{body: "{}"})
		conforms("Error", call{apiKey: "bad"})
		assert.Equal(t, 204, call{path: messages + "/" + srv.Emails()[1].ID + "/cancel"}.on(t, srv).status)
		time.Sleep(72 * time.Hour)

		one := messages + "/" + srv.Emails()[0].ID
		for path, schema := range map[string]string{
			messages + "?limit=4": "EmailMessageList", one: "EmailMessage", one + "/recipients": "EmailRecipientList",
			one + "/events": "EmailEventList", one + "/content": "EmailMessageContent",
			"/v1/voice/legs": "VoiceLegList", "/v1/voice/legs/" + srv.Calls()[0].LegID: "VoiceLeg",
		} {
			conforms(schema, call{method: "GET", path: path})
		}

		var all strings.Builder
		for len(events) > 0 {
			event := <-events
			assert.NoError(t, contracttest.Check(t, "WebhookEvent", []byte(event)), event)
			all.WriteString(event)
		}
		for kind := range strings.FieldsSeq("accepted processed delivered bounced deferred complained rejected scheduled canceled initiated answered ended") {
			assert.Contains(t, all.String(), "."+kind+`"`)
		}
		assert.Equal(t, 2, strings.Count(all.String(), srv.Emails()[1].ID), "a canceled message has no more events")
	}, birdtest.WithWebhookHandler(receiver, birdtest.WebhookSecret))
}

func TestWebhooks_AreRetriedUnderOneID(t *testing.T) {
	attempts := map[string]int{}
	failing := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		attempts[r.Header.Get("Webhook-Id")]++
		w.WriteHeader(http.StatusInternalServerError)
	})
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		call{body: email}.on(t, srv)
		time.Sleep(time.Hour)
		synctest.Wait()
		require.Len(t, attempts, 3)
		for _, n := range attempts {
			assert.Equal(t, 8, n)
		}
	}, birdtest.WithWebhookHandler(failing, birdtest.WebhookSecret))
}

func TestWebhooks_ReachAURL(t *testing.T) {
	signatures := make(chan string, 3)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		signatures <- r.Header.Get("Webhook-Signature")
	}))
	t.Cleanup(receiver.Close)
	call{body: email}.on(t, birdtest.New(t, birdtest.WithWebhookURL(receiver.URL, birdtest.WebhookSecret)))
	assert.Regexp(t, "^v1,", <-signatures)
}

func TestMemoryLimit_ForgetsTheOldest(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithMemoryLimit(100<<10))
	for i := range 200 {
		call{key: fmt.Sprint(i), body: with(email, `"attachments":[{"filename":"a","content":"AAAA"}]`)}.on(t, srv)
	}
	kept := srv.Emails()
	assert.Less(t, len(kept), 50)
	assert.Equal(t, "199", kept[len(kept)-1].Key)
	assert.Empty(t, kept[0].Attachments)
	assert.Empty(t, srv.Requests())
	assert.Equal(t, "E01005", call{key: "199", body: email}.on(t, srv).code)
	assert.Equal(t, 202, call{key: "0", body: email}.on(t, srv).status)
}
