package e2e_test

import (
	"bytes"
	"log/slog"
	"mime"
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

func TestEmail_IsTakenAsPeoplePasteIt(t *testing.T) {
	client := newClient(t, "http://127.0.0.1:1", new(script), option.WithoutLookup()) // so that the bytes hold no key
	clean, pasted := testkit.WelcomeTo("ida@harbor.dev", "Bo <bo@harbor.dev>", `"Al" <al@harbor.dev>`), testkit.Welcome()
	clean.Attachments = []bird.EmailAttachment{{ContentID: "logo.png"}, {ContentID: "logo.png"}}
	pasted.From, pasted.Cc, pasted.ReplyTo = "\ufeff"+clean.From, []string{""}, []string{" "}
	pasted.To = []string{"\u200bida@harbor.dev", "", "Bo <\u200bbo@harbor.dev>\u00a0", bird.Mailbox("Al", "\u200bal@harbor.dev")}
	pasted.Attachments = []bird.EmailAttachment{{ContentID: "<logo.png>"}, {ContentID: "cid:logo.png"}}
	assert.Equal(t, string(prepare(t, client, clean).Body), string(prepare(t, client, pasted).Body))
	assert.Equal(t, "\u200bida@harbor.dev", pasted.To[0], "the caller's slice is left alone")

	for _, kept := range []string{"'ida@harbor.dev", "\u200fIda\u200d <ida@harbor.dev>", "Vos, Ida <ida@harbor.dev>", "ida@harbor.dev, bo@harbor.dev"} {
		assert.Contains(t, string(prepare(t, client, testkit.WelcomeTo(kept)).Body), `["`+kept+`"]`)
	}
}

func TestAddresses_AreCleanedAlikeEverywhere(t *testing.T) {
	for _, typed := range []string{
		" ida@harbor.dev ", "ida@harbor.dev\r", "\tida@harbor.dev\r\n", "ida@harbor.dev,", "ida@harbor.dev; ", "\ufeffida@harbor.dev\ufe0f",
		"mailto:ida@harbor.dev", "'ida@harbor.dev'", `"ida@harbor.dev",`, "ida\uff20harbor.dev", "Ida < ida@harbor.dev >,\r",
		"ida@harbor.dev.", "ida@harbor.dev。", "Ida <ida@harbor.dev.>", "Ida <ida@harbor.dev>.", `"ida@harbor.dev".`,
	} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client()
			testkit.Send(t, client, testkit.WelcomeTo(typed))
			testkit.Send(t, client, testkit.WelcomeTo(bird.Mailbox("Ida", typed)))
			for _, sent := range srv.Emails() {
				assert.Equal(t, []string{"ida@harbor.dev"}, sent.To, "%q", typed)
			}
			assert.Len(t, testkit.Collect(t, client.Email.List(t.Context(), bird.EmailListParams{To: typed})), 2, "%q", typed)
			_, err := client.Verify.Create(t.Context(), bird.VerifyCreateParams{To: bird.VerifyRecipient{Email: typed}})
			require.NoError(t, err)
			assert.Equal(t, "ida@harbor.dev", srv.Codes()[0].To)
		})
	}
}

func TestAddresses_ThatCannotBeRepairedAreRefusedByTheirCause(t *testing.T) {
	srv := birdtest.New(t)
	client := srv.Client()
	for typed, cause := range map[string]string{
		"ida\u200b@harbor.dev":                `holds the invisible character '\u200b'`,
		"Ida <ida@harbor\ufe0f.dev>":          `holds the invisible character '\ufe0f'`,
		"ida@harbor.dev\r\nBcc: b@harbor.dev": "holds a line break",
	} {
		_, err := client.Email.Send(t.Context(), testkit.WelcomeTo("bo@harbor.dev", typed))
		assert.ErrorContains(t, err, "to[1]: "+cause)
		_, err = client.Email.ListPage(t.Context(), bird.EmailListParams{From: typed})
		assert.ErrorContains(t, err, "from: "+cause)
		_, err = client.Verify.Create(t.Context(), bird.VerifyCreateParams{To: bird.VerifyRecipient{Email: typed}})
		assert.ErrorContains(t, err, "to.email: "+cause)
	}
	assert.Empty(t, srv.Requests())
}

func TestFileNames_HoldNoLineBreak(t *testing.T) {
	srv := birdtest.New(t)
	for field, file := range map[string]bird.EmailAttachment{
		"filename": {Filename: "a.pdf\r\nX: y"}, "content_type": {Filename: "a.pdf", ContentType: "text/plain\nX: y"}, "content_id": {Filename: "a.png", ContentID: "a\rb"},
	} {
		params := testkit.Welcome()
		params.Attachments = []bird.EmailAttachment{file}
		_, err := srv.Client().Email.Send(t.Context(), params)
		assert.ErrorContains(t, err, "attachments[0]."+field+": holds a line break")
	}
	_, err := srv.Client().WhatsApp.Send(t.Context(), bird.WhatsAppSendParams{
		From: "+12025550143", To: testkit.Contact, Document: &bird.WhatsAppMedia{URL: "https://harbor.dev/a", Filename: "a\nb"},
	})
	assert.ErrorContains(t, err, "document.filename: holds a line break")
	assert.Empty(t, srv.Requests())
}

func TestDefaultCategory_LeavesATemplateItsOwn(t *testing.T) {
	srv := birdtest.New(t)
	client := srv.Client(option.WithEmailDefaults(option.EmailDefaults{Category: bird.CategoryTransactional}))
	template := bird.EmailSendParams{From: "shop@harbor.dev", To: []string{"ida@harbor.dev"}, Template: "spring-sale"}
	inline, chosen := testkit.Welcome(), template
	inline.Category, chosen.Category = "", bird.CategoryMarketing
	_, err := client.Email.SendBatch(t.Context(), bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{template, inline, chosen}})
	require.NoError(t, err)
	assert.NotContains(t, string(srv.Emails()[0].JSON), "category")
	assert.Contains(t, string(srv.Emails()[1].JSON), `"category":"transactional"`)
	assert.Contains(t, string(srv.Emails()[2].JSON), `"category":"marketing"`)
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
	for _, name := range []string{`Zoë \ Sales`, strings.Repeat("港", 100), "=?utf-8?q?Support?=", "Zoë, =?utf-8?q?Support?=", strings.Repeat("a =?x?b?QQ==?= ", 9) + "z"} {
		mailbox := bird.Mailbox(name, "ida@harbor.dev")
		parsed, err := mail.ParseAddress(mailbox)
		require.NoError(t, err)
		assert.Equal(t, name, parsed.Name)
		// Many readers decode inside quotes too.
		shown, err := new(mime.WordDecoder).DecodeHeader(mailbox)
		require.NoError(t, err)
		assert.Equal(t, name+" <ida@harbor.dev>", shown)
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
	assert.Len(t, srv.Requests(), 5)
}

func TestMailbox_KeepsTheAddress(t *testing.T) {
	for _, address := range []string{`"ida vos"@harbor.dev`, `"ida,\"v\""@harbor.dev`, "ida vos@harbor.dev", "ida"} {
		assert.Equal(t, `"Ida" <`+address+">", bird.Mailbox("Ida", address))
	}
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

func TestBatch_NamesEachBadMessage(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		good := testkit.Welcome()
		_, err := srv.Client().Email.SendBatch(t.Context(), bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{
			testkit.WelcomeTo("a@b.dev\nBcc: c@d.dev"), good, testkit.WelcomeTo(""), testkit.WelcomeTo("ren\xe9@harbor.dev"), good,
		}})
		assert.Regexp(t, `: messages\[0]\.to\[0]: .*; messages\[2]\.to: .*; messages\[3]\.to\[0]: [^;]*$`, err.Error())
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
		assert.Empty(t, srv.Requests())
	})
}
