package birdtest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

var hello = bird.EmailSendParams{From: "shop@harbor.dev", To: []string{"ada@harbor.dev"}, Subject: "Hello", Text: "Hello."}

func inVirtualInbox(t *testing.T, test func(*testing.T, *birdtest.Server), opts ...birdtest.Option) {
	synctest.Test(t, func(t *testing.T) {
		test(t, birdtest.New(t, append(opts, birdtest.InMemory(), birdtest.WithInbox())...))
	})
}

func TestInbox_TellsWhatEachAttemptDid(t *testing.T) {
	const at = ` \S+ UTC `
	for name, c := range map[string]struct {
		faults []birdtest.Fault
		opts   []option.RequestOption
		want   string
	}{
		"a replay after a 500": {
			[]birdtest.Fault{birdtest.StatusAfter(500)}, []option.RequestOption{option.WithoutLookup()},
			"Took effect answered 500 status-after 500" + at + "Replayed the earlier result, and sent nothing new answered 202",
		},
		"a replay that is lost too": {
			[]birdtest.Fault{birdtest.CutBody(), birdtest.DropAfter()}, []option.RequestOption{option.WithoutLookup()},
			"Took effect answered 202, cut off half way cut" + at + "Replayed the earlier result, and sent nothing new no answer drop-after" + at + "Replayed",
		},
		"a sender that stops waiting": {
			[]birdtest.Fault{birdtest.Slow(3 * time.Second)}, []option.RequestOption{option.WithTimeout(time.Second)},
			"Took effect no answer, as the sender had stopped waiting slow 3s" + at + `Looked up in the list (\(\d+ times\) )?not found` + at + "Looked up in the list found",
		},
		"look-ups that find nothing": {
			[]birdtest.Fault{birdtest.StatusBefore(502)}, nil, "Did not run answered 502 status-before 502" + at + `Looked up in the list \(\d+ times\) not found` + at + "Took effect",
		},
		"an outage": {
			[]birdtest.Fault{birdtest.Outage(2 * time.Second)}, []option.RequestOption{option.WithoutLookup()},
			"Did not run no answer, as the server was down outage 2s" + at + "Did not run no connection, as the server was down .*Took effect",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualInbox(t, func(t *testing.T, srv *birdtest.Server) {
				srv.Inject(c.faults...)
				sent, err := srv.Client(c.opts...).Email.Send(t.Context(), hello)
				require.NoError(t, err)
				assert.Regexp(t, c.want, read(srv, "id="+sent.ID))
			})
		})
	}
}

func TestInbox_ShowsSharedLookUpsOnEachSendThatTheyServe(t *testing.T) {
	inVirtualInbox(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		first, err := client.Email.Send(t.Context(), hello) // so that the look-ups read the whole list, to see if it lags
		require.NoError(t, err)
		var senders sync.WaitGroup
		for range 5 {
			srv.Inject(birdtest.DropAfter())
			senders.Go(func() {
				_, err := client.Email.Send(t.Context(), hello)
				assert.NoError(t, err)
			})
		}
		senders.Wait()

		require.NotContains(t, srv.Requests()[6].Path, "reference")
		require.Len(t, srv.Emails(), 6)
		for _, sent := range srv.Emails()[1:] {
			assert.Regexp(t, "Took effect no answer drop-after .* Looked up .*not found .* Looked up in the list found Delivery status", read(srv, "id="+sent.ID))
		}
		assert.NotContains(t, read(srv, "id="+first.ID), "Looked up")
	}, birdtest.WithListLag(2*time.Second))
}

// curl sends as a shell would, and returns once the server has answered or hung up.
func curl(t *testing.T, srv *birdtest.Server, path, key, body string) {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost"+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+birdtest.APIKey)
	r.Header.Set("Idempotency-Key", key)
	defer func() { assert.Contains(t, []any{nil, http.ErrAbortHandler}, recover()) }()
	srv.ServeHTTP(httptest.NewRecorder(), r)
}

func TestInbox_ListsWhatAnOutageDroppedAndWhatHadNoKey(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox())
	const body = `{"from":"shop@harbor.dev","to":["ada@harbor.dev"],"subject":"Lost","text":"Hello."}`
	srv.Down(time.Minute)
	for _, key := range []string{"a", "a", "a", ""} {
		curl(t, srv, "/v1/email/messages", key, body)
	}
	dropped := rows(srv, "tab=dropped")
	require.Len(t, dropped, 2)
	assert.Regexp(t, `did not go .* Dropped in an outage.* under the key a( \S+ UTC Did not run no answer, as the server was down drop-before){3} .*"subject": "Lost"`,
		read(srv, "tab=dropped&id="+dropped[1]))

	srv.Down(0)
	for _, key := range []string{"a", ""} {
		curl(t, srv, "/v1/email/messages", key, body)
	}
	assert.Regexp(t, "went anyway .* went anyway .* Open that message", read(srv, "tab=dropped&id="+dropped[1]))
	assert.Regexp(t, `It came with no key, so a retry would send it again. \S+ UTC Took effect answered 202 Delivery status`, read(srv, "id="+srv.Emails()[1].ID))
}

func TestInbox_SaysWhatToDoAboutARefusalInTheSandboxsTerms(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox())
	const sms = `{"from":"+12025550143","to":"+12025550178","category":"service","text":"Hi"}`
	curl(t, srv, "/v1/sms/messages", "taken", sms)
	for _, c := range []struct{ path, key, body, want string }{
		{"/v1/voice/calls", "", `{"from":"555","to":"+12025550178"}`, `from must be a number with its \+ and country code.* Correct what is listed. Attempts .*"from": "555"`},
		{"/v1/whatsapp/messages", "w", `{"from":"+12025550143","to":"+12025550178","text":{"body":"Hi"}}`, "-whatsapp-open.* a new Idempotency-Key"},
		{"/v1/sms/messages", "taken", strings.Replace(sms, "Hi", "Ho", 1), `Use a new Idempotency-Key, or press “Clear all”.*"text": "Ho"`},
		{"/v1/email/messages", "", "{'to': \xff<b>", "not JSON.* quotes and commas.* Body {'to': \uFFFD<b>"},
		{"/v1/email/messages", "", `{"html":"` + strings.Repeat(`\u00e9`, 50_000) + `","subject":"Last"}`, `\(300000 bytes in all\)", "subject": "Last" }`},
	} {
		curl(t, srv, c.path, c.key, c.body)
		page := read(srv, "tab=refused&id="+rows(srv, "tab=refused")[0])
		assert.Regexp(t, c.want, page)
		assert.NotRegexp(t, `\^|\[0-9|ReceiveWhatsApp`, page)
	}
	for range 300 {
		curl(t, srv, "/v1/none", "", "")
	}
	assert.Contains(t, read(srv, "tab=refused"), "200 requests")
}
