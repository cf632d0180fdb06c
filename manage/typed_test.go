package manage_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/manage"
)

func TestSuppression_StopsWhatIsSentToTheSameText(t *testing.T) {
	for _, typed := range []string{"\ufeffida@harbor.dev", "ida@harbor.dev,\r", "Ida <ida@harbor.dev>"} {
		testkit.Bubble(t, func(t *testing.T, srv *birdtest.Server) {
			client := srv.Client()
			m := manage.New(client)
			_, err := m.Suppressions.Add(t.Context(), manage.SuppressionCreateParams{Email: typed})
			require.NoError(t, err)
			assert.Len(t, testkit.Collect(t, m.Suppressions.List(t.Context(), manage.SuppressionListParams{Email: typed})), 1)
			sent, err := client.Email.Wait(t.Context(), testkit.Send(t, client, testkit.WelcomeTo(typed)).ID)
			require.NoError(t, err)
			assert.EqualValues(t, "rejected", sent.Status)

			const to, from = "+44 07700 900123", "+1 (202) 555-0143"
			_, err = m.SMSSuppressions.Add(t.Context(), manage.SMSSuppressionCreateParams{Destination: to, Originator: from})
			require.NoError(t, err)
			_, err = client.SMS.Send(t.Context(), bird.SMSSendParams{From: from, To: to, Text: "Hi", Category: bird.CategoryMarketing})
			assert.Equal(t, "E12077", testkit.APIError(t, err).Code)
		})
	}
}

func TestValues_AreCleanedOrRefusedByTheirField(t *testing.T) {
	m, srv := answering(t, 200, `{"id":"x","applied":true,"data":[]}`)
	_, err := m.Contacts.Update(t.Context(), "con_1", manage.ContactUpdateParams{
		Email: manage.Set(" ida@harbor.dev\r"), PhoneNumber: manage.Set("'+1 202 555 0178"), Data: manage.Set(map[string]any{"email": " mine "}),
	})
	require.NoError(t, err)
	_, err = m.Preferences.Create(t.Context(), manage.PreferenceIndividualCreateParams{Handle: "tel:+1-202-555-0178"})
	require.NoError(t, err)
	_, err = m.Contacts.ListPage(t.Context(), manage.ContactListParams{Email: " ", PhoneNumber: []string{"+1 202 555 0178"}})
	require.NoError(t, err)
	assert.Equal(t, `{"data":{"email":" mine "},"email":"ida@harbor.dev","phone_number":"+12025550178"}`, string(srv.Requests()[0].Body))
	assert.Contains(t, string(srv.Requests()[1].Body), `"handle":"+12025550178"`)
	assert.Equal(t, "/v1/contacts?email=+&phone_number=%2B12025550178", srv.Requests()[2].Path, "a blank filter must not match everyone")

	_, err = m.Contacts.Batch(t.Context(), manage.ContactUpsertParams{Contacts: []manage.ContactCreateParams{{}, {PhoneNumber: "+12025550178.0"}}})
	assert.ErrorContains(t, err, "contacts[1].phone_number: ends as a spreadsheet")
	assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))
	_, err = m.Preferences.ListPage(t.Context(), manage.PreferenceListParams{Handle: "ida\u200b@harbor.dev"})
	assert.ErrorContains(t, err, `handle: holds the invisible character '\u200b'`)
	assert.Len(t, srv.Requests(), 3)
}

func TestMailboxesAndNumbers_AreCleanedWhereverTheyStand(t *testing.T) {
	m, srv := answering(t, 200, `{"id":"x","number":"+12025550178"}`)
	_, err := m.Email.Mailboxes.Messages.Create(t.Context(), "mbx_1", manage.EmailMailboxComposeParams{
		To: []string{" Ida <ida@harbor.dev>,\r", ""}, Attachments: []manage.EmailAttachmentParams{{Filename: "a", Content: []byte("hi")}},
	})
	require.NoError(t, err)
	_, err = m.Email.Threads.Messages.Reply(t.Context(), "thr_1", "rem_1", manage.EmailThreadMessageReplyParams{Cc: []string{"Bo <bo@harbor.dev>"}})
	require.NoError(t, err)
	_, err = m.Numbers.Available.Get(t.Context(), "+1 (202) 555-0178")
	require.NoError(t, err)
	assert.Equal(t, `{"attachments":[{"content":"aGk=","filename":"a"}],"subject":"","to":["Ida <ida@harbor.dev>"]}`, string(srv.Requests()[0].Body))
	assert.Equal(t, `{"cc":["bo@harbor.dev"]}`, string(srv.Requests()[1].Body), "a reply takes no names")
	assert.Equal(t, "/v1/numbers/available/+12025550178", srv.Requests()[2].Path)

	_, err = m.Broadcasts.Update(t.Context(), "eb_1", manage.EmailBroadcastUpdateParams{ReplyTo: manage.Set([]string{"", "a@b.dev\nBcc: c@d.dev"})})
	assert.ErrorContains(t, err, "reply_to[1]: holds a line break")
	_, err = m.Numbers.Orders.Create(t.Context(), manage.NumbersOrderCreateParams{Number: "+12025550178.0"})
	assert.ErrorContains(t, err, "number: ends as a spreadsheet")
	_, err = m.Numbers.Available.Get(t.Context(), "+12025550178.0")
	assert.ErrorContains(t, err, "number: ends as a spreadsheet")
	assert.Len(t, srv.Requests(), 3)
}

func faultyFields(t *testing.T, err error) (fields []string) {
	t.Helper()
	for _, cause := range testkit.Failure(t, err).Unwrap() {
		var invalid *bird.InvalidError
		require.ErrorAs(t, cause, &invalid)
		fields = append(fields, invalid.Field)
	}
	return fields
}

func TestBatchOfContacts_NamesEachBadRow(t *testing.T) {
	m, srv := answering(t, 200, `{"data":[]}`)
	contacts := []manage.ContactCreateParams{{PhoneNumber: "+12025550178.0"}, {}, {Email: "a@b.dev, c@d.dev"}, {FirstName: "Ren\xe9"}}
	_, err := m.Contacts.Batch(t.Context(), manage.ContactUpsertParams{Contacts: contacts})
	assert.Equal(t, []string{"contacts[0].phone_number", "contacts[2].email", "contacts[3].first_name"}, faultyFields(t, err))
	assert.Regexp(t, `contacts\[0].*; contacts\[2].*; contacts\[3]`, err.Error())
	assert.Equal(t, bird.OutcomeRejected, bird.OutcomeOf(err))

	_, err = m.Contacts.Batch(t.Context(), manage.ContactUpsertParams{Contacts: slices.Repeat(contacts, 250)})
	assert.Len(t, faultyFields(t, err), 750)
	assert.True(t, strings.HasSuffix(err.Error(), "; and 740 more"), err)
	assert.Empty(t, srv.Requests())
}

func TestNewResources_CleanOnlyWhatIsANumberOrAnAddress(t *testing.T) {
	m, srv := answering(t, 200, `{"id":"x","language":"en","data":[]}`)
	ctx := t.Context()
	require.NoError(t, errorOf(m.WhatsApp.Suppressions.Add(ctx, manage.WhatsAppSuppressionCreateParams{Address: "+44 07700 900123"})))
	require.NoError(t, errorOf(m.Voice.VerifiedNumbers.Verify(ctx, "vn_1", manage.VoiceVerifiedNumberVerifyParams{Code: "482 913\n"})))
	require.NoError(t, errorOf(m.Broadcasts.Create(ctx, manage.EmailBroadcastCreateParams{Template: manage.EmailBroadcastTemplateCreateParams{ID: "emt_1", Language: "pt_BR"}})))
	require.NoError(t, errorOf(m.WhatsApp.Templates.Versions.Languages.Set(ctx, "t", "v", "en", manage.WhatsAppTemplateLanguageUpsertParams{
		ParameterBindings: manage.Set(map[string]manage.WhatsAppTemplateParameterBindingParams{
			"1": {Text: "name"}, "2": {Location: manage.WhatsAppTemplateLocationBindingParams{Latitude: "1", Longitude: "2", Address: "+1 Quay,\n@ Pier 4."}},
		}),
	})))
	require.NoError(t, errorOf(m.Email.InboundMessages.ListPage(ctx, manage.EmailInboundMessageListParams{From: "Ida <ida@harbor.dev>"})))
	for i, want := range []string{
		`{"address":"+447700900123"}`, `{"code":"482913"}`, `{"template":{"id":"emt_1","language":"pt-BR"}}`,
		`{"parameter_bindings":{"1":"name","2":{"address":"+1 Quay,\n@ Pier 4.","latitude":"1","longitude":"2"}}}`,
	} {
		assert.Equal(t, want, string(srv.Requests()[i].Body))
	}
	assert.Equal(t, "/v1/email/inbound-messages?from=ida%40harbor.dev", srv.Requests()[4].Path)
}
