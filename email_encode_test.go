package bird_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"net/mail"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/option"
)

func TestSend_PutsExactlyTheseBytesOnTheWire(t *testing.T) {
	srv := birdtest.New(t)
	params := welcome()
	params.Cc, params.ReplyTo, params.Tags = []string{}, []string{}, []bird.EmailTag{}
	params.Metadata, params.Headers, params.Attachments = map[string]any{}, map[string]string{}, []bird.EmailAttachment{}
	for i, params := range []bird.EmailSendParams{welcome(), params} {
		_, err := srv.Client().Email.Send(t.Context(), params, option.WithIdempotencyKey("welcome-user/usr_abc123"))
		require.NoError(t, err)
		assert.Equal(t, `{"from":"hello@yourdomain.com","to":["delivered@messagebird.dev"],"subject":"Welcome!","html":"<p>Thanks for signing up.</p>"}`,
			string(srv.Requests()[i].Body))
	}
	assert.Len(t, srv.Emails(), 1)
}

// tomorrow is the day after a bubble starts, in another time zone.
var tomorrow = time.Date(2000, 1, 2, 9, 30, 0, 120e6, time.FixedZone("", 3600))

func everyField() bird.EmailSendParams {
	return bird.EmailSendParams{
		From: bird.Mailbox("Zoë", "shop@acme.dev"), To: []string{bird.Mailbox("Doe, Jo", "jo@acme.dev"), "al@acme.dev"},
		Cc: []string{"cc@acme.dev"}, Bcc: []string{"bcc@acme.dev"}, ReplyTo: []string{"help@acme.dev"},
		Subject: "Café \"{{ n }}\" 🙂", HTML: "<a href=\"?a=1&b=2\">\u2028\\</a>", Text: "one\r\n\ttwo\x01\x7f",
		Category: bird.CategoryTransactional, Reference: "ord/1",
		Tags:     []bird.EmailTag{{Name: "z", Value: "1"}, {Name: "a", Value: "2"}},
		Metadata: map[string]any{"z": int64(9007199254740993), "a": []any{1.5, nil, "<&>"}, "at": tomorrow},
		Headers:  map[string]string{"X-Z": "1", "X-A": ""},
		Attachments: []bird.EmailAttachment{
			{Filename: "a.bin", Content: []byte{0, 0xfb, 0xff, 0xfe}},
			{Filename: "logo.png", Content: []byte("png"), ContentType: "image/png", ContentID: "logo"},
		},
		Parameters: map[string]any{}, ScheduledAt: tomorrow, TrackOpens: bird.Ptr(false), TrackClicks: bird.Ptr(true),
		IPPoolID: "ipp_shared", BrandID: "bnd_01m9qysth0br186vbt3g7ffsm6",
	}
}

type golden struct {
	schema string
	op     *bird.Operation
}

func goldens(t *testing.T, client *bird.Client) map[string]golden {
	t.Helper()
	as := func(schema string) func(*bird.Operation, error) golden {
		return func(op *bird.Operation, err error) golden {
			require.NoError(t, err)
			return golden{schema, op}
		}
	}
	email, batch, call := as("EmailMessageSendRequest"), as("EmailMessageBatchRequest"), as("CreateVoiceCallRequest")
	bySlug := bird.EmailSendParams{From: "shop@acme.dev", To: []string{"jo@acme.dev"}, Template: "pickup", Language: "nl", Parameters: map[string]any{"b": 1, "a": true}}
	byID := bird.EmailSendParams{To: []string{"al@acme.dev"}, Template: "emt_01m9xhkvsyk7kabmpz6d49jw4y"}
	defaults := option.WithEmailDefaults(option.EmailDefaults{
		From: "news@acme.dev", ReplyTo: []string{"help@acme.dev"}, Category: bird.CategoryMarketing, TrackOpens: bird.Ptr(false),
	})
	spoken := reminder()
	spoken.RingingTimeoutSeconds, spoken.Sequence = 20, bird.Say("Your order is <ready>.", "")
	spoken.Sequence.TriggerData = map[string]any{"order": "ord_1"}
	spoken.Sequence.Definition.Settings, spoken.Sequence.Definition.Presentation = map[string]any{"s": 1}, map[string]any{"p": 2}
	return map[string]golden{
		"email":       email(client.Email.PrepareSend(everyField())),
		"template":    email(client.Email.PrepareSend(bySlug)),
		"batch":       batch(client.Email.PrepareSendBatch(bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{welcome(), byID}}, defaults, option.WithKeyAsReference(), option.WithIdempotencyKey("news/1"))),
		"call":        call(client.Voice.Calls.PrepareCreate(reminder())),
		"call-inline": call(client.Voice.Calls.PrepareCreate(spoken)),
	}
}

// The golden files never change: other bytes would turn a retry across an
// upgrade into a key conflict.
func TestEncoding_IsFrozen(t *testing.T) {
	bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for name, g := range goldens(t, srv.Client()) {
			want, err := os.ReadFile("testdata/golden/" + name + ".json")
			require.NoError(t, err)
			assert.Equal(t, string(want), string(g.op.Body))
			require.NoError(t, srv.Client().Submit(t.Context(), g.op, nil))
		}
		assert.Len(t, srv.Emails(), 4)
		assert.Len(t, srv.Calls(), 2)
	})
}

func TestEncoding_ValidatesAgainstTheContract(t *testing.T) {
	client, _ := mocked(t)
	for name, g := range goldens(t, client) {
		assert.NoError(t, contracttest.Check(t, g.schema, g.op.Body), name)
	}
}

func TestProperty_TextEncodesAsTheStandardLibraryDoes(t *testing.T) {
	client, _ := mocked(t)
	random := rand.New(rand.NewPCG(1, 1))
	pieces := append(strings.Split("\x00\x1f\b\f\n\r\t\"\\/<&\x7fé€–\u2028\u2029\ufffd🙂 !#[]", ""), "plain ascii text", "abcdefg")
	for range 2000 {
		var text strings.Builder
		for range 1 + random.IntN(30) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		var want bytes.Buffer
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(text.String()))
		params := welcome()
		params.HTML = text.String()
		op, err := client.Email.PrepareSend(params)
		require.NoError(t, err)
		require.Contains(t, string(op.Body), `"html":`+strings.TrimSpace(want.String())+"}")
	}
}

func TestProperty_AttachmentsEncodeAsTheStandardLibraryDoes(t *testing.T) {
	client, _ := mocked(t)
	random := rand.NewChaCha8([32]byte{1})
	for size := 1; size < 200_000; size += 1 + size/40 {
		params, content := welcome(), make([]byte, size)
		_, _ = random.Read(content)
		params.Attachments = []bird.EmailAttachment{{Filename: "a.bin", Content: content}}
		op, err := client.Email.PrepareSend(params)
		require.NoError(t, err)
		require.True(t, bytes.HasSuffix(op.Body, []byte(`"content":"`+base64.StdEncoding.EncodeToString(content)+`"}]}`)), "%d bytes", size)
	}
}

func TestSend_RefusesBadTextNamingTheField(t *testing.T) {
	const latin1 = "Zo\xeb"
	type params = bird.EmailSendParams
	client, s := mocked(t, answer{202, acceptedBody, nil})
	for field, spoil := range map[string]func(*params){
		"from: is required":         func(p *params) { p.From = "" },
		"to: is required":           func(p *params) { p.To = nil },
		"bcc[0]: holds a line":      func(p *params) { p.Bcc = []string{"a@acme.dev\r\nX: y"} },
		`headers["X-A"]: holds`:     func(p *params) { p.Headers = map[string]string{"X-A": "a\nb"} },
		"language: needs":           func(p *params) { p.Language = "nl" },
		"from: text is not":         func(p *params) { p.From = bird.Mailbox(latin1, "a@acme.dev") },
		"to[1]: text is not":        func(p *params) { p.To = append(p.To, latin1) },
		"subject: text is not":      func(p *params) { p.Subject = latin1 },
		"html: text is not":         func(p *params) { p.HTML = strings.Repeat("long ", 50) + latin1 },
		"tags[0].value: text":       func(p *params) { p.Tags = []bird.EmailTag{{Name: "a", Value: latin1}} },
		"attachments[0].filename":   func(p *params) { p.Attachments = []bird.EmailAttachment{{Filename: latin1}} },
		`metadata["a"][0]: text`:    func(p *params) { p.Metadata = map[string]any{"a": []string{latin1}} },
		`parameters["a"].Name: tex`: func(p *params) { p.Parameters = map[string]any{"a": &struct{ Name string }{latin1}} },
		"metadata: json: unsupport": func(p *params) { p.Metadata = map[string]any{"a": func() {}} },
	} {
		spoiled := welcome()
		spoil(&spoiled)
		_, err := client.Email.Send(t.Context(), spoiled)
		require.ErrorContains(t, err, field)
		assert.Equal(t, rejected, bird.OutcomeOf(err))

		_, err = client.Email.SendBatch(t.Context(), bird.EmailSendBatchParams{Messages: []params{welcome(), spoiled}})
		require.ErrorContains(t, err, "messages[1]."+field)
	}
	_, err := client.Email.ListPage(t.Context(), bird.EmailListParams{Reference: latin1})
	require.ErrorContains(t, err, "reference: text is not")
	assert.Zero(t, s.count())
}

func TestMailbox_ParsesBackToItsParts(t *testing.T) {
	for name, want := range map[string]string{
		"Doe, Jo": "Doe, Jo", "Zoë": "Zoë", "Müller, Zoë <x>": "Müller, Zoë <x>", `Jo "J" \ Doe`: `Jo "J" \ Doe`,
		"Jo\r\nBcc: spy@acme.dev": "Jo Bcc: spy@acme.dev", " ": "",
	} {
		parsed, err := mail.ParseAddressList(bird.Mailbox(name, " jo@acme.dev\n"))
		require.NoError(t, err)
		assert.Equal(t, []*mail.Address{{Name: want, Address: "jo@acme.dev"}}, parsed)
	}
}
