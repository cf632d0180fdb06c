package bird_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/contracttest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
)

func TestSend_PutsExactlyTheseBytesOnTheWire(t *testing.T) {
	srv := birdtest.New(t)
	params := testkit.Welcome()
	params.Cc, params.ReplyTo, params.Tags = []string{}, []string{}, []bird.EmailTag{}
	params.Metadata, params.Headers, params.Attachments = map[string]any{}, map[string]string{}, []bird.EmailAttachment{}
	for i, params := range []bird.EmailSendParams{testkit.Welcome(), params} {
		_, err := srv.Client().Email.Send(t.Context(), params, option.WithIdempotencyKey("welcome-user/usr_abc123"))
		require.NoError(t, err)
		assert.Equal(t, `{"from":"hello@yourdomain.com","to":["delivered@messagebird.dev"],"subject":"Welcome!","html":"<p>Thanks for signing up.</p>",`+
			`"reference":"welcome-user/usr_abc123"}`,
			string(srv.Requests()[i].Body))
	}
	assert.Len(t, srv.Emails(), 1)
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
	spoken := testkit.Reminder()
	spoken.RingingTimeoutSeconds, spoken.Sequence = 20, bird.Say("Your order is <ready>.", "")
	spoken.Sequence.TriggerData = map[string]any{"order": "ord_1"}
	spoken.Sequence.Definition.Settings, spoken.Sequence.Definition.Presentation = map[string]any{"s": 1}, map[string]any{"p": 2}
	asking := testkit.Reminder()
	asking.Sequence = bird.Ask(strings.Repeat("The checkout is down, and has been for some minutes now. Nobody has taken it yet. ", 7)+"Press 2 or #.", "en", "2", "#")
	return map[string]golden{
		"call-ask":    call(client.Voice.Calls.PrepareCreate(asking)),
		"email":       email(client.Email.PrepareSend(testkit.EveryField())),
		"template":    email(client.Email.PrepareSend(bySlug)),
		"batch":       batch(client.Email.PrepareSendBatch(bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{testkit.Welcome(), byID}}, defaults, option.WithKeyAsReference(), option.WithIdempotencyKey("news/1"))),
		"call":        call(client.Voice.Calls.PrepareCreate(testkit.Reminder())),
		"call-inline": call(client.Voice.Calls.PrepareCreate(spoken)),
	}
}

// The golden files never change: other bytes would turn a retry across an
// upgrade into a key conflict. They have the bytes without the mark, which is pinned below.
func TestEncoding_IsFrozen(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		for name, g := range goldens(t, srv.Client(option.WithoutLookup())) {
			want, err := os.ReadFile("testdata/golden/" + name + ".json")
			require.NoError(t, err)
			assert.Equal(t, string(want), string(g.op.Body))
			require.NoError(t, srv.Client().Submit(t.Context(), g.op, nil))
		}
		assert.Len(t, srv.Emails(), 4)
		assert.Len(t, srv.Calls(), 3)
	})
}

func TestEncoding_ValidatesAgainstTheContract(t *testing.T) {
	client := birdtest.New(t).Client()
	for name, g := range goldens(t, client) {
		assert.NoError(t, contracttest.Check(t, g.schema, g.op.Body), name)
	}
}

func everySMS() []bird.SMSSendParams {
	return []bird.SMSSendParams{
		{
			From: "Harbor", To: "06 1234 5678", ToCountryCode: "nl", Text: "It’s <ready>", Category: bird.CategoryAuthentication, Reference: "ord/1",
			Tags: []bird.Tag{{Name: "a", Value: "1"}}, Metadata: map[string]any{"z": 1, "a": "b"}, CostCenter: "shop", ValidityPeriod: time.Hour,
			SmartEncoding: bird.Ptr(true), IgnoreSuppression: bird.Ptr(false), CallbackURL: "https://shop.acme.dev/sms",
		},
		{To: "+1 (202) 555-0178", Template: "bird_code", Language: "nl", Parameters: map[string]any{"code": "1"}},
		{From: "12345", To: testkit.Contact, Template: "smt_01m9qysth0br186vbt3g7ffsm6"},
		{To: testkit.Contact, MediaURLs: []string{"https://acme.dev/a.png"}, Subject: "Look", MessagingProfileID: "mpr_01m9qysth0br186vbt3g7ffsm6", NoCallback: true},
		{From: testkit.Shop, To: testkit.Contact, Category: bird.CategoryTransactional, Binary: &bird.SMSBinaryParams{UDH: []byte{5, 4}, Data: []byte{0xff}}},
	}
}

func everyWhatsApp() map[string]bird.WhatsAppSendParams {
	const file = "https://acme.dev/file"
	place, link := &bird.WhatsAppLocation{Longitude: 4.9, Name: "Shop", Address: "Quay 1"}, &bird.WhatsAppLink{Text: "Track", URL: file}
	yes := bird.WhatsAppButton{QuickReply: &bird.WhatsAppChoice{Slug: "yes", Text: "Yes"}}
	card := bird.WhatsAppCard{Header: bird.WhatsAppHeader{Type: "image", URL: file}, BodyText: "Chair", Buttons: []bird.WhatsAppButton{{CTAURL: link}}}
	slide := bird.WhatsAppTemplateCard{Components: []bird.WhatsAppComponent{{Type: "header", Parameters: []bird.WhatsAppParameter{{Type: "document", URL: file, Filename: "a.pdf"}}}}}
	all := map[string]bird.WhatsAppSendParams{
		"text":     {Text: "Hi <you>", PreviewURL: true, Reference: "ord/1", Tags: []bird.Tag{{Name: "a", Value: "1"}}, Metadata: map[string]any{"n": 1}},
		"template": {Template: "shipped", Language: "nl", Parameters: map[string]any{"b": 2, "a": 1}, BidMultiplier: 1.5},
		"components": {Template: "wat_01m9qysth0br186vbt3g7ffsm6", Components: []bird.WhatsAppComponent{
			{Type: "body", Parameters: []bird.WhatsAppParameter{{Type: "text", Name: "who", Text: "Ida"}, {Type: "location", Location: place}}},
			{Type: "carousel", Cards: []bird.WhatsAppTemplateCard{slide, slide}},
		}},
		"image": {Image: &bird.WhatsAppMedia{URL: file, Caption: "Look", ID: "only read"}}, "video": {Video: &bird.WhatsAppMedia{URL: file}},
		"audio": {Audio: &bird.WhatsAppMedia{URL: file, Voice: true}}, "sticker": {Sticker: &bird.WhatsAppMedia{URL: file}},
		"document": {Document: &bird.WhatsAppMedia{URL: file, Caption: "Yours", Filename: "a.pdf"}}, "location": {Location: place},
		"buttons": {Interactive: &bird.WhatsAppInteractive{Header: &bird.WhatsAppHeader{Type: "text", Text: "Order"}, BodyText: "Now?", FooterText: "Harbor", Buttons: []bird.WhatsAppButton{yes}}},
		"list": {Interactive: &bird.WhatsAppInteractive{BodyText: "When?", List: &bird.WhatsAppList{ButtonText: "Pick", Sections: []bird.WhatsAppSection{
			{Title: "Today", Rows: []bird.WhatsAppChoice{{Slug: "noon", Text: "Noon", Description: "12 to 1"}}},
		}}}},
		"link": {Interactive: &bird.WhatsAppInteractive{BodyText: "On its way", CTAURL: link}}, "carousel": {Interactive: &bird.WhatsAppInteractive{BodyText: "New", Cards: []bird.WhatsAppCard{card, card}}},
		"request": {Interactive: &bird.WhatsAppInteractive{Type: "location_request_message", BodyText: "Where?"}},
		"contacts": {ContactCards: []bird.WhatsAppContactCard{{
			Name: bird.WhatsAppContactName{FormattedName: "Dr Ida M Vos Jr", FirstName: "Ida", MiddleName: "M", LastName: "Vos", Prefix: "Dr", Suffix: "Jr"},
			Org:  bird.WhatsAppContactOrg{Company: "Harbor", Department: "Sales", Title: "Lead"}, Birthday: "1990-05-17", VCard: "only read",
			PhoneNumbers: []bird.WhatsAppContactPhone{{PhoneNumber: testkit.Shop, Type: "work"}}, Emails: []bird.WhatsAppContactEmail{{Email: "ida@harbor.dev", Type: "work"}},
			URLs:      []bird.WhatsAppContactURL{{URL: file, Type: "work"}},
			Addresses: []bird.WhatsAppContactAddress{{Street: "Quay 1", City: "Delft", State: "ZH", Zip: "2611", Country: "Netherlands", CountryCode: "NL", Type: "work"}},
		}}},
	}
	for name, params := range all {
		params.From, params.To = testkit.Shop, "+1 202 555 0178"
		all[name] = params
	}
	return all
}

type channelGolden struct {
	op              *bird.Operation
	request, answer string // schemas
}

func channelGoldens(t *testing.T, client *bird.Client) map[string]channelGolden {
	as := func(request, answer string) func(*bird.Operation, error) channelGolden {
		return func(op *bird.Operation, err error) channelGolden {
			require.NoError(t, err)
			return channelGolden{op, request, answer}
		}
	}
	all := map[string]channelGolden{
		"sms": as("SMSMessageSendRequest", "SMSMessage")(client.SMS.PrepareSend(testkit.Pickup())),
		"sms-batch": as("SMSMessageBatchRequest", "SMSMessageBatchResponse")(
			client.SMS.PrepareSendBatch(bird.SMSSendBatchParams{Messages: everySMS()}, option.WithIdempotencyKey("news/1"), option.WithKeyAsReference())),
		"verify-create": as("VerificationCreateRequest", "Verification")(client.Verify.PrepareCreate(bird.VerifyCreateParams{
			To: bird.VerifyRecipient{PhoneNumber: testkit.Contact, Email: "ida@harbor.dev"}, CodeLength: 8, Channels: []bird.VerifyChannel{"email", "sms"}, Language: "nl",
			AutofillOrigin: "https://a.acme.dev", AutofillTopLevelOrigin: "https://acme.dev", AndroidAppHash: "FA+9qCX9VSu", Metadata: map[string]any{"n": 1},
		})),
		"verify-next": as("VerificationNextChannelRequest", "Verification")(
			client.Verify.PrepareNextChannel(bird.VerifyNextChannelParams{To: bird.VerifyRecipient{PhoneNumber: testkit.Contact, Email: "ida@harbor.dev"}})),
	}
	for name, params := range everyWhatsApp() {
		all["whatsapp-"+name] = as("WhatsAppMessageSendRequest", "WhatsAppMessage")(client.WhatsApp.PrepareSend(params))
	}
	return all
}

func TestChannels_EncodingIsFrozen(t *testing.T) {
	client := birdtest.New(t).Client(option.WithoutLookup())
	for name, g := range channelGoldens(t, client) {
		want, err := os.ReadFile("testdata/golden/" + name + ".json")
		require.NoError(t, err)
		assert.Equal(t, string(want), string(g.op.Body))
	}
}

func TestChannels_RequestsAnswersAndEventsKeepToTheContract(t *testing.T) {
	contracttest.Surface(t)
	events := make(chan []byte, 1000)
	receiver := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		events <- body
	})
	testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
		client := srv.Client()
		srv.ReceiveWhatsApp(testkit.Contact, testkit.Shop, "Hello")
		srv.ReceiveSMS(testkit.Contact, testkit.Shop, "Hello")
		srv.SetSMSFate(testkit.Contact, "failed", "delivered")
		srv.SetWhatsAppFate(testkit.Contact, "delivered", "read")
		goldens := channelGoldens(t, client)
		for _, name := range slices.Sorted(maps.Keys(goldens)) {
			g, answer := goldens[name], new(bird.RawBody)
			assert.NoError(t, contracttest.CheckSurface(t, g.request, g.op.Body), name)
			require.NoError(t, client.Submit(t.Context(), g.op, answer), name)
			assert.NoError(t, contracttest.CheckSurface(t, g.answer, answer.Data), name)
		}
		time.Sleep(time.Minute)
		for path, schema := range map[string]string{
			"/v1/sms/messages": "SMSMessageList", "/v1/sms/messages/" + srv.SMS()[0].ID + "/events": "SMSEventList",
			"/v1/whatsapp/messages": "WhatsAppMessageList", "/v1/whatsapp/messages/" + srv.WhatsApp()[0].ID + "/events": "WhatsAppEventList", "/v1/workspace": "Workspace",
		} {
			var answer bird.RawBody
			require.NoError(t, client.Get(t.Context(), path, &answer))
			assert.NoError(t, contracttest.CheckSurface(t, schema, answer.Data), path)
		}
		require.Greater(t, len(events), 70)
		for len(events) > 0 {
			event := <-events
			assert.NoError(t, contracttest.CheckSurface(t, "WebhookEvent", event), "%s", event)
		}
	}, birdtest.WithWebhookHandler(receiver, birdtest.WebhookSecret))
}

func TestChannels_RefuseByFieldWhatCanNeverBeRight(t *testing.T) {
	srv := birdtest.New(t)
	client := srv.Client()
	refused := func(field string, err error) {
		assert.ErrorContains(t, err, field)
		assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
	}
	for field, spoil := range map[string]func(*bird.SMSSendParams){
		"to: is required": func(p *bird.SMSSendParams) { p.To = " " }, "to: holds 'x'": func(p *bird.SMSSendParams) { p.To += " x5" },
		"from: is required": func(p *bird.SMSSendParams) { p.From = "" }, "text: is required": func(p *bird.SMSSendParams) { p.Text = "" },
		"category: is required": func(p *bird.SMSSendParams) { p.Category = "" }, "template: cannot": func(p *bird.SMSSendParams) { p.Template = "a" },
		"validity_period": func(p *bird.SMSSendParams) { p.ValidityPeriod = 600 }, "to_country_code": func(p *bird.SMSSendParams) { p.ToCountryCode = "+31" },
	} {
		params := testkit.Pickup()
		spoil(&params)
		_, err := client.SMS.SendBatch(t.Context(), bird.SMSSendBatchParams{Messages: []bird.SMSSendParams{testkit.Pickup(), params}})
		refused("messages[1]."+field, err)
	}
	for field, params := range map[string]bird.WhatsAppSendParams{
		"text: is required": {}, "template: cannot go with text": {Text: "a", Template: "b"}, "image.url: is required": {Image: &bird.WhatsAppMedia{}},
		"sticker.caption": {Sticker: &bird.WhatsAppMedia{URL: "a", Caption: "b"}}, "location.latitude": {Location: &bird.WhatsAppLocation{Latitude: 91}},
		"interactive.type": {Interactive: &bird.WhatsAppInteractive{}}, "contact_cards[0].name": {ContactCards: make([]bird.WhatsAppContactCard, 1)},
	} {
		params.From, params.To = testkit.Shop, testkit.Contact
		_, err := client.WhatsApp.Send(t.Context(), params)
		refused(field, err)
	}
	for field, to := range map[string]bird.VerifyRecipient{"to: needs": {}, "to.phone_number": {PhoneNumber: "2025550178"}, "to.email": {Email: "a@b, c@d"}} {
		_, err := client.Verify.Create(t.Context(), bird.VerifyCreateParams{To: to})
		refused(field, err)
	}
	assert.Empty(t, srv.Requests())
}

func TestChannels_TakeNoOtherAnswerForAcceptance(t *testing.T) {
	srv := birdtest.New(t)
	srv.SetFaults(func(birdtest.Request) birdtest.Fault { return birdtest.StatusBefore(http.StatusOK) })
	client := srv.Client(testkit.Quick)
	once := option.WithMaxRetries(0)
	for name, g := range channelGoldens(t, client) {
		assert.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(client.Submit(t.Context(), g.op, nil, once)), name)
	}
	for name, g := range goldens(t, client) {
		assert.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(client.Submit(t.Context(), g.op, nil, once)), name)
	}
	_, err := client.SMS.Send(t.Context(), testkit.Pickup(), once)
	assert.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(err))
	assert.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(client.WhatsApp.MarkRead(t.Context(), "wam_1", bird.WhatsAppMarkReadParams{}, once)))
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestMark_GoesInTheReferenceOrElseInMetadataThatHasRoom(t *testing.T) {
	type object = map[string]any
	fits, full, escaped := strings.Repeat("x", 1970), strings.Repeat("x", 1971), strings.Repeat("<", 330)
	key := option.WithIdempotencyKey("k")
	for name, row := range map[string]struct {
		reference string
		metadata  object
		opts      []option.RequestOption
		// want is the reference, and then the metadata.
		want [2]string
	}{
		"no reference":       {"", object{"a": 1}, []option.RequestOption{key}, [2]string{`"k"`, `{"a":1}`}},
		"the key already":    {"k", nil, []option.RequestOption{key}, [2]string{`"k"`}},
		"its own reference":  {"r", object{"z": 1, "a": 2}, []option.RequestOption{key}, [2]string{`"r"`, `{"a":2,"idempotency_key":"k","z":1}`}},
		"the name is taken":  {"r", object{"idempotency_key": nil}, []option.RequestOption{key}, [2]string{`"r"`, `{"idempotency_key":null,"oncebird_key":"k"}`}},
		"both are taken":     {"r", object{"idempotency_key": "i", "oncebird_key": "j"}, []option.RequestOption{key}, [2]string{`"r"`, `{"idempotency_key":"i","oncebird_key":"k"}`}},
		"just room":          {"r", object{"a": fits}, []option.RequestOption{key}, [2]string{`"r"`, `{"a":"` + fits + `","idempotency_key":"k"}`}},
		"no room":            {"r", object{"a": full}, []option.RequestOption{key}, [2]string{`"r"`, `{"a":"` + full + `"}`}},
		"no room if escaped": {"r", object{"a": escaped}, []option.RequestOption{key}, [2]string{`"r"`, `{"a":"` + escaped + `"}`}},
		"no key":             {"r", nil, []option.RequestOption{option.WithoutIdempotencyKey()}, [2]string{`"r"`}},
		"no look-up":         {"", nil, []option.RequestOption{key, option.WithoutLookup()}, [2]string{}},
		"only for Reconcile": {"", nil, []option.RequestOption{key, option.WithoutLookup(), option.WithKeyAsReference()}, [2]string{`"k"`}},
	} {
		client, own := birdtest.New(t).Client(), maps.Clone(row.metadata)
		check := func(op *bird.Operation, err error) {
			require.NoError(t, err, name)
			var sent struct{ Reference, Metadata json.RawMessage }
			require.NoError(t, json.Unmarshal(op.Body, &sent))
			assert.Equal(t, row.want, [2]string{string(sent.Reference), string(sent.Metadata)}, name)
			assert.NoError(t, client.Submit(t.Context(), &bird.Operation{Method: op.Method, Path: op.Path, ContentType: op.ContentType, Body: op.Body}, nil), name)
		}
		email, sms, whatsApp := testkit.Welcome(), testkit.Pickup(), testkit.Shipped()
		email.Reference, sms.Reference, whatsApp.Reference = row.reference, row.reference, row.reference
		email.Metadata, sms.Metadata, whatsApp.Metadata = row.metadata, row.metadata, row.metadata
		check(client.Email.PrepareSend(email, row.opts...))
		check(client.SMS.PrepareSend(sms, row.opts...))
		check(client.WhatsApp.PrepareSend(whatsApp, row.opts...))
		assert.Equal(t, own, row.metadata, "the caller's map is left alone")
	}
}

func TestHeaderNames_StayText(t *testing.T) {
	params := testkit.Welcome()
	params.Headers = map[string]string{`X-"\`: "1"}
	op, err := birdtest.New(t).Client().Email.PrepareSend(params)
	require.NoError(t, err)
	assert.Contains(t, string(op.Body), `"headers":{"X-\"\\":"1"}`)
}
