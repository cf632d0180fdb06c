package manage_test

import (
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
