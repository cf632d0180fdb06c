package e2e_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/mail"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestNumbers_AreTakenAsPeopleTypeThem(t *testing.T) {
	srv := birdtest.New(t)
	client, call := srv.Client(), testkit.Reminder()
	for i, typed := range []string{"+1 (202) 555-0178", " +1.202.555.0178\n", "\u202a+1\u00a0202\u2011555\u20130178\u202c"} {
		call.To = typed
		_, err := client.Voice.Calls.Create(t.Context(), call)
		require.NoError(t, err)
		assert.Equal(t, "+12025550178", srv.Calls()[i].To)
		assert.Len(t, testkit.Collect(t, client.Voice.Legs.List(t.Context(), bird.VoiceLegsListParams{To: typed})), i+1)
	}
	for typed, cause := range map[string]string{"+44 (0)20 7946 0000": "(0)", "+1 202 555 0178 x5": "'x'", "+1202, +1303": "','", "+1": "4 to 15 digits"} {
		call.To = typed
		_, err := client.Voice.Calls.PrepareCreate(call)
		assert.ErrorContains(t, err, "to: ")
		assert.ErrorContains(t, err, cause)
	}
	call.To = "(202) 555-0178"
	op, err := client.Voice.Calls.PrepareCreate(call)
	require.NoError(t, err)
	assert.Contains(t, string(op.Body), call.To)
}

func TestEmail_IsTakenAsPeoplePasteIt(t *testing.T) {
	client := newClient(t, "http://127.0.0.1:1", new(script), option.WithoutLookup()) // so that the bytes hold no key
	clean, pasted := testkit.WelcomeTo("ida@harbor.dev", "Bo <bo@harbor.dev>", `"Al" <al@harbor.dev>`), testkit.Welcome()
	clean.Attachments = []bird.EmailAttachment{{ContentID: "logo.png"}, {ContentID: "logo.png"}}
	pasted.From, pasted.Cc, pasted.ReplyTo = "\ufeff"+clean.From, []string{""}, []string{" "}
	pasted.To = []string{"\u200bida@harbor.dev", "", "Bo <\u200bbo@harbor.dev>\u00a0", bird.Mailbox("Al", "\u200bal@harbor.dev")}
	pasted.Attachments = []bird.EmailAttachment{{ContentID: "<logo.png>"}, {ContentID: "cid:logo.png"}}
	assert.Equal(t, string(prepare(t, client, clean).Body), string(prepare(t, client, pasted).Body))
	assert.Equal(t, "\u200bida@harbor.dev", pasted.To[0], "the caller's slice is left alone")

	for _, kept := range []string{" ida@harbor.dev", "\u200fIda\u200d <ida@harbor.dev>", "Vos, Ida <ida@harbor.dev>", "ida@harbor.dev, bo@harbor.dev"} {
		assert.Contains(t, string(prepare(t, client, testkit.WelcomeTo(kept)).Body), `["`+kept+`"]`)
	}
}

func TestRefusedAddress_GetsItsCause(t *testing.T) {
	srv := birdtest.New(t)
	for address, cause := range map[string]string{
		"ida@harbor.dev, bo@harbor.dev": "to[0] holds several addresses; give one address per string",
		"ida@harbor.dev; bo@harbor.dev": "to[0] holds several addresses",
		"Vos, Ida <ida@harbor.dev>":     "to[0] has a comma in its name; quote the comma with bird.Mailbox",
	} {
		_, err := srv.Client().Email.Send(t.Context(), testkit.WelcomeTo(address))
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, 422, testkit.APIError(t, err).StatusCode)
		_, err = srv.Client().Email.SendBatch(t.Context(), bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{testkit.Welcome(), testkit.WelcomeTo(address)}})
		assert.ErrorContains(t, err, "messages[1]."+cause)
	}
	assert.Empty(t, srv.Emails())
}

func TestMailbox_IsOneThatBirdTakesOrIsRefused(t *testing.T) {
	srv := birdtest.New(t)
	for _, name := range []string{`Zoë \ Sales`, strings.Repeat("港", 100)} {
		mailbox := bird.Mailbox(name, "ida@harbor.dev")
		parsed, err := mail.ParseAddress(mailbox)
		require.NoError(t, err)
		assert.Equal(t, name, parsed.Name)
		testkit.Send(t, srv.Client(), testkit.WelcomeTo(mailbox))
	}
	for mailbox, cause := range map[string]string{
		bird.Mailbox("Ida", "ida@harbor.dev, bo@harbor.dev"):     "to[0]: holds several addresses",
		bird.Mailbox("", "ida@harbor.dev;bo@harbor.dev"):         "to[0]: holds several addresses",
		bird.Mailbox(strings.Repeat("港", 300), "ida@harbor.dev"): "to[0]: is over 998 characters",
	} {
		_, err := srv.Client().Email.Send(t.Context(), testkit.WelcomeTo(mailbox))
		assert.ErrorContains(t, err, cause)
	}
	assert.Len(t, srv.Requests(), 2)
}

func TestKeyInAnEmailsHeaders_IsSentAndWarnedOf(t *testing.T) {
	var log bytes.Buffer
	client, _ := mocked(t, answer{202, acceptedBody, nil})
	params := testkit.Welcome()
	params.Headers = map[string]string{"idempotency-key": "receipt/1"}
	testkit.Send(t, client, params, option.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	assert.Regexp(t, "WARN.*option.WithIdempotencyKey", log.String())
	assert.Contains(t, string(prepare(t, client, params).Body), "receipt/1")
}

func TestSettings_MayKeepTheirQuotes(t *testing.T) {
	t.Setenv("BIRD_API_KEY", `"`+secretKey+`"`)
	t.Setenv("BIRD_BASE_URL", "'http://127.0.0.1:1'\r")
	s := &script{answers: []answer{{202, acceptedBody, nil}}}
	client, err := bird.NewClient(option.WithHTTPClient(&http.Client{Transport: s}), option.WithWorkspaceID(`"ws_1"`))
	require.NoError(t, err)
	testkit.Send(t, client, testkit.Welcome())
	assert.Equal(t, "Bearer "+secretKey, s.requests[0].Header.Get("Authorization"))
	assert.Equal(t, "ws_1", s.requests[0].Header.Get("X-Workspace-Id"))
}
