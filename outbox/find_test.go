package outbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/dbtest"
	"github.com/oncebird/bird/webhook"
)

func mailTo(key string, to ...string) outbox.Message {
	params := email(key)
	params.To = to
	return outbox.Message{Key: key, Params: params}
}

// found returns the keys that Find yields.
func (r *rig) found(address string) (keys []string) {
	r.t.Helper()
	for entry, err := range r.Find(r.t.Context(), address) {
		require.NoError(r.t, err)
		keys = append(keys, entry.Key)
	}
	return keys
}

func (r *rig) findError(address string) (err error) {
	for _, err = range r.Find(r.t.Context(), address) {
		break
	}
	return err
}

func TestFind_YieldsEveryRoleAndStateNewestFirst(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		copied, blind, invalid := email("cc"), email("bcc"), email("invalid")
		copied.Cc, blind.Bcc, invalid.To, invalid.From = []string{`"Lovelace, Ada" <Ada@Harbor.dev>`}, []string{"ada@harbor.dev"}, []string{"ada@harbor.dev"}, ""
		sender := email("sender")
		sender.From, sender.ReplyTo = "ada@harbor.dev", []string{"ada@harbor.dev"}
		later := mailTo("later", "ada@harbor.dev", "ADA@harbor.dev", "bo@harbor.dev")
		later.NotBefore = time.Now().Add(time.Hour)
		for _, m := range []outbox.Message{
			mailTo("to", "ada@harbor.dev"), {Key: "cc", Params: copied}, {Key: "bcc", Params: blind}, {Key: "invalid", Params: invalid}, later,
			{Key: "batch", Params: bird.EmailSendBatchParams{Messages: []bird.EmailSendParams{email("first"), blind}}},
			{Key: "code", Params: bird.VerifyCreateParams{To: bird.VerifyRecipient{Email: "ada@harbor.dev"}}},
			{Key: "sender", Params: sender}, mailTo("other", "ada+news@harbor.dev"),
		} {
			r.add(m)
			time.Sleep(2 * time.Millisecond)
		}
		assert.Equal(t, "For to", r.Entry(t, "to").Subject)
		r.drain()

		want := []string{"code", "batch", "later", "invalid", "bcc", "cc", "to"}
		for _, typed := range []string{"ada@harbor.dev", " ADA@Harbor.dev\r\n", "Ada <ada@harbor.dev>,", "mailto:ada@harbor.dev", "\u200bada＠harbor.dev", "ada@harbor.dev.", `"ada@harbor.dev"`} {
			assert.Equal(t, want, r.found(typed), typed)
		}
		assert.Empty(t, r.found("nobody@harbor.dev"))
		assert.Equal(t, []string{"ada@harbor.dev", "bo@harbor.dev"}, r.Entry(t, "later").Recipients)
		assert.Equal(t, "For later", r.Entry(t, "later").Subject)
		assert.Equal(t, outbox.StateRejected, r.Entry(t, "invalid").State)
		assert.Equal(t, []string{"ada@harbor.dev"}, r.Entry(t, "to").Recipients)
		assert.Zero(t, r.db.Count("@bird_outbox_entries WHERE state = 'accepted' AND subject <> ''"), "a subject goes with its body")
	})
}

func TestFind_TakesANumberAsPeopleWriteIt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		national, bare := sms(), sms()
		national.To, national.ToCountryCode, bare.To = "(202) 555-0178", "us", "0612 345678"
		r.add(text("sms"), chat("chat"), ask("call", ida), outbox.Message{Key: "national", Params: national}, outbox.Message{Key: "bare", Params: bare},
			outbox.Message{Key: "next", Params: bird.VerifyNextChannelParams{To: bird.VerifyRecipient{PhoneNumber: ida}}})
		for _, typed := range []string{ida, "+1 (202) 555-0178", "tel:+1-202-555-0178", "\u202a+1 202 555 0178\u202c", "'+12025550178"} {
			assert.ElementsMatch(t, []string{"sms", "chat", "call", "national", "next"}, r.found(typed), typed)
		}
		assert.Equal(t, "bird_hello", r.Entry(t, "chat").Template)
		assert.Equal(t, []string{"bare"}, r.found("06-12345678"), "what was given so is found so")

		for typed, cause := range map[string]string{
			"202 555 0178": "no + and country code", "+1 202 555 017": "has 9 digits", "": "is empty", "Ada": "not one email address or phone number",
			"a@harbor.dev, b@harbor.dev": "several addresses", "ada@": "not one email address", "a\x00\xff@b": "not one email address", strings.Repeat("a", 2000): "over 1000 bytes",
		} {
			require.ErrorIs(t, r.findError(typed), outbox.ErrInvalidQuery, typed)
			assert.ErrorContains(t, r.findError(typed), cause)
			_, err := r.EraseAddress(t.Context(), typed)
			assert.ErrorContains(t, err, cause)
		}
		assert.Equal(t, 6, r.Count(t).Pending)
	})
}

func TestFind_KnowsTheNumberAsBirdHasReportedIt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(outbox.Message{Key: "chat", Params: bird.WhatsAppSendParams{To: "+525512345678", Template: "bird_hello"}})
		r.drain()
		r.record(&webhook.Event{Type: "whatsapp.delivered", Timestamp: time.Now(), WhatsApp: &webhook.WhatsAppData{
			WhatsAppID: r.srv.WhatsApp()[0].ID, To: bird.WhatsAppAddress{PhoneNumber: "+5215512345678"},
		}})
		assert.Equal(t, []string{"+525512345678"}, r.Entry(t, "chat").Recipients)
		counts, err := r.EraseAddress(t.Context(), "+5215512345678")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Accepted: 1}, counts)
		assert.Empty(t, r.found("+525512345678"))
	})
}

func TestFind_FollowsAReplacement(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.add(mailTo("a", "ada@harbour.dev"))
		_, err := r.Replace(t.Context(), mailTo("a", "ada@harbor.dev"))
		require.NoError(t, err)
		assert.Empty(t, r.found("ada@harbour.dev"))
		assert.Equal(t, []string{"a"}, r.found("ada@harbor.dev"))
	})
}

func TestBrowse_PagesThroughEachListingOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var all []outbox.Message
		for i := range 1100 {
			all = append(all, mailTo(fmt.Sprint("a/", i), "archive@harbor.dev"))
			all[i].Group = "g"
		}
		r.add(all...)
		for _, q := range []outbox.Query{{Address: "archive@harbor.dev"}, {State: outbox.StatePending}, {Group: "g", State: outbox.StatePending}} {
			var keys []string
			for q.Size = 275; ; {
				page, err := r.Browse(t.Context(), q)
				require.NoError(t, err)
				require.Len(t, page.Entries, 275)
				for i, e := range page.Entries {
					keys = append(keys, e.Key)
					assert.Equal(t, e.Key, page.Deliveries[i].Key)
				}
				if q.After = page.Next; q.After == "" {
					break
				}
			}
			assert.Len(t, slices.Compact(slices.Sorted(slices.Values(keys))), 1100)
		}
		for _, q := range []outbox.Query{{}, {Group: "g"}, {State: "done"}, {ID: "em_1", Group: "g"}, {State: outbox.StatePending, After: "x"}, {ID: "em_1", Size: 501}} {
			_, err := r.Browse(t.Context(), q)
			assert.ErrorIs(t, err, outbox.ErrInvalidQuery, "%+v", q)
		}
		assert.Len(t, r.found("archive@harbor.dev"), 1100)
		counts, err := r.EraseAddress(t.Context(), "archive@harbor.dev")
		require.NoError(t, err)
		assert.Equal(t, outbox.Counts{Canceled: 1100}, counts)
	})
}

func TestEraseAddress_LeavesNothingOfItAndIsTruthfulAboutDoubt(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const ada = "ada.secret@harbor.dev"
		r.add(mailTo("unresolved", ada))
		r.strand()
		invalid := email("invalid")
		invalid.To = []string{ada + "\nBcc: x", ada}
		r.add(mailTo("sent", ada), mailTo("kept", "bo@harbor.dev"), outbox.Message{Key: "invalid", Params: invalid})
		r.drain()
		for _, sent := range append(r.srv.Emails(), birdtest.Email{ID: "em_unmatched", To: []string{"Ada.Secret@harbor.dev"}}, birdtest.Email{ID: "em_other", To: []string{"cy@harbor.dev"}}) {
			event := emailEvent("email.bounced", sent, "er_1", time.Now())
			event.Email.Recipient, event.Email.BounceDescription = sent.To[0], "no mailbox "+sent.To[0]
			r.record(event)
		}
		r.add(mailTo("in doubt", ada))
		r.spoilOnce(birdtest.DropAfter())
		r.add(chainOf(time.Hour, mailTo("waiting", "bo@harbor.dev", ada), text("fallback"))...)

		counts, err := r.EraseAddress(t.Context(), "Ada <"+ada+">")
		require.ErrorIs(t, err, outbox.ErrInDoubt)
		assert.NotContains(t, err.Error(), "secret")
		assert.Equal(t, outbox.Counts{Pending: 1, Accepted: 1, Rejected: 1, Unresolved: 1, Canceled: 1}, counts)
		assert.Equal(t, []string{"in doubt"}, r.found(ada))
		assert.Equal(t, outbox.StatePending, r.Entry(t, "fallback").State)
		r.cancel("fallback", nil)

		r.pass(2 * time.Hour)
		r.drain()
		counts, err = r.EraseAddress(t.Context(), ada)
		require.NoError(t, err)
		assert.Zero(t, counts)
		assert.Equal(t, outbox.StateAccepted, r.Entry(t, "in doubt").State)
		assert.ElementsMatch(t, []string{"sent", "kept", "in doubt"}, r.references())
		assert.Equal(t, "bo@harbor.dev", r.delivery("kept").Recipients[0].Address)
		assert.Equal(t, 2, r.db.Count("@bird_outbox_deliveries WHERE address <> ''"))
		assert.Equal(t, 2, r.db.Count("@bird_outbox_addresses"))
		if r.db.Schema == "" {
			assert.Zero(t, r.filesHold("ada.secret")+r.filesHold("Ada.Secret"))
			return
		}
		for _, table := range []string{"entries", "requests", "deliveries"} {
			assert.Zero(t, r.db.Count("@bird_outbox_"+table+" t WHERE CAST(t AS TEXT) ILIKE '%ada.secret%'"), table)
		}
	})
}

func TestOpen_FindsTheRecipientsOfEarlierVersions(t *testing.T) {
	for version, want := range map[string][]string{"v1": {"waiting", "unresolved", "doubted"}, "v2": {"paused", "doubted", "bounced"}} {
		t.Run(version, func(t *testing.T) {
			dbtest.InRealTime(t, func(t *testing.T, db *dbtest.DB) {
				loadFixture(t, db, version)
				r := newRig(t, db, db.Server(), outbox.WithRetention(1<<63-1))
				for _, key := range want {
					e := r.Entry(t, key)
					require.Len(t, e.Recipients, 1, key)
					assert.Contains(t, r.found(e.Recipients[0]), key)
					assert.Equal(t, e.State != outbox.StateAccepted, e.Subject != "", key)
				}
				assert.NotEmpty(t, r.found("+12025550178"))
				for _, g := range r.groups("") {
					counts, err := r.GroupCounts(t.Context(), g.Name)
					require.NoError(t, err)
					assert.Equal(t, counts, g.Counts)
				}
			})
		})
	}
}
