package console_test

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/testkit"
	"github.com/oncebird/bird/option"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/console"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// These tests are about what the pages say.

const shop, ida, bo, cy = "+12025550143", "+12025550178", "+12025550179", "+12025550180"

var (
	storyBox = regexp.MustCompile(`(?s)<div id="story">.*?</div></div>`)
	jargon   = regexp.MustCompile(`outcome [a-z]|dial tcp|[a-z]_[a-z]|\bE[0-9]{5}|bird:|POST |resend it`)
)

func (d *desk) story(key string) string {
	return page{html: storyBox.FindString(d.get("?key=" + key).html)}.text()
}

// beforeDetails returns the text of an entry's page, up to its technical part.
func (d *desk) beforeDetails(key string) string {
	text, _, _ := strings.Cut(d.get("?key="+key).text(), " Attempts ")
	return text
}

// work runs a worker until the test ends, and lets it go on for a while.
func (d *desk) work(messages ...outbox.Message) {
	_, err := d.box.Add(d.t.Context(), messages...)
	require.NoError(d.t, err)
	d.box.Start(d.t)
	time.Sleep(20 * time.Second)
}

func textToIda(key string) outbox.Message {
	return outbox.Message{Key: key, Params: bird.SMSSendParams{From: shop, To: ida, Text: "Hi", Category: bird.CategoryService}}
}

func onSends(fault birdtest.Fault) func(*desk) {
	return func(d *desk) {
		d.srv.SetFaults(func(r birdtest.Request) birdtest.Fault {
			if r.Method == http.MethodPost {
				return fault
			}
			return birdtest.Fault{}
		})
	}
}

func TestStory_GivesTheReasonInPlainWordsAndSaysWhoHasToAct(t *testing.T) {
	testkit.Long(t)
	const nobody, someone = ".* Nobody has to act", ".* Someone has to act"
	ada := mail("k", "", "ada@harbor.dev")
	for name, c := range map[string]struct {
		before  func(*desk)
		verdict error
		message outbox.Message
		kind    outbox.FailureKind
		want    string
	}{
		"no connection":      {func(d *desk) { d.srv.Down(time.Hour) }, nil, ada, "", "Not sent yet .*(could not be reached|cannot yet tell)" + nobody},
		"a 503":              {onSends(birdtest.Unavailable()), nil, ada, outbox.FailureOutage, "Not sent yet .*could not be reached, or had trouble" + nobody},
		"lost answers":       {onSends(birdtest.DropBefore()), nil, ada, outbox.FailureOutage, "In doubt" + nobody},
		"a spent quota":      {onSends(birdtest.RateLimited(time.Hour)), nil, ada, outbox.FailureRateLimit, "only so many" + nobody},
		"an empty wallet":    {onSends(birdtest.StatusBefore(402)), nil, ada, outbox.FailureFunds, "credit" + someone},
		"a lost scope":       {func(d *desk) { d.srv.TakeScope(birdtest.APIKey, "emails:write") }, nil, ada, outbox.FailureAccount, "our account" + someone + ".* API key"},
		"a revoked key":      {func(d *desk) { d.srv.RevokeKey(birdtest.APIKey) }, nil, ada, "", "our account" + someone + ".* API key"},
		"a mistyped address": {nil, nil, mail("k", "", "ada at harbor.dev"), outbox.FailureRecipient, "Rejected .*address or number is not valid" + someone},
		"a placeholder":      {nil, nil, mail("k", "", "ada@example.com"), outbox.FailureRecipient, "address or number is not valid" + someone},
		"a line break":       {nil, nil, mail("k", "", "a@harbor.dev\nb@harbor.dev"), outbox.FailureRecipient, "address or number is not valid" + someone},
		"no subject": {
			nil, nil, outbox.Message{Key: "k", Params: bird.EmailSendParams{From: "shop@harbor.dev", To: []string{"ada@harbor.dev"}, Text: "Hi"}},
			outbox.FailureInvalid, "mistake on our side" + someone,
		},
		"a STOP": {func(d *desk) { d.srv.ReceiveSMS(ida, shop, "STOP") }, nil, textToIda("k"), outbox.FailureOptedOut, "Rejected .*asked not to get" + nobody},
		"a closed window": {
			nil, nil, outbox.Message{Key: "k", Params: bird.WhatsAppSendParams{From: shop, To: ida, Text: "Hi"}},
			outbox.FailureWindowClosed, "24 hours" + someone,
		},
		"a guard's refusal":      {nil, guard.Refuse("dial tcp"), ada, outbox.FailureGuardRefused, "Rejected .*own rules do not allow" + nobody},
		"a guard's postponement": {nil, guard.Postpone(time.Now().AddDate(50, 0, 0)), ada, outbox.FailureGuardPostponed, "until a later time" + nobody},
		"a guard's failure":      {nil, errors.New("dial tcp"), ada, outbox.FailureGuardFailed, "could not be checked" + someone},
	} {
		t.Run(name, func(t *testing.T) {
			dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
				d := &desk{t: t, srv: db.Server()}
				d.box = db.Open(d.srv.Client(option.WithGuard(func(context.Context, guard.Message) error { return c.verdict })))
				d.handler = console.Handler(d.box.Box)
				if c.before != nil {
					c.before(d)
				}
				d.work(c.message)

				assert.Regexp(t, c.want, d.story("k"))
				assert.NotRegexp(t, jargon, d.beforeDetails("k"))
				assert.NotContains(t, d.get("?key=k").text(), "resend it")
				if failure := d.box.Entry(t, "k").Failure; c.kind != "" {
					assert.Equal(t, c.kind, failure.Kind)
					assert.Contains(t, d.get("?key=k").text(), "Error in full "+failure.Message[:20])
				}
			})
		})
	}
}

func TestStory_AsksForNoNewMessageWhileTheOldOneMayHaveGone(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		d := openDesk(t, db)
		op, err := d.srv.Client().Email.PrepareSend(mail("k", "", "nobody").Params.(bird.EmailSendParams),
			option.WithIdempotencyKey("k"), option.WithInDoubtSince(time.Now().Add(-4*time.Hour)))
		require.NoError(t, err)
		d.send(outbox.Message{Params: op})
		d.do("?do=retry&key=k")
		d.send()
		assert.Regexp(t, "^Unresolved .*not valid. Someone has to act. Find out whether it arrived", d.story("k"))
	})
}

func TestUndelivered_HaveTheirReasonsInTheStoryAndInTheList(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		d := openDesk(t, db)
		d.srv.SetSMSFate(ida, bird.SMSStatusUndelivered)
		text := textToIda("text")
		text.Group = "g"
		d.send(mail("hard", "g", "bounce@messagebird.dev"), mail("soft", "g", "softbounce@messagebird.dev"), mail("blocked", "g", "suppressed@messagebird.dev"), text)
		for key, want := range map[string]string{
			"hard": "mail server refused it. It said: “550 no such mailbox”", "soft": "mail server could not take it", "blocked": "no longer send to", "text": "phone could not be reached",
		} {
			_, err := d.box.Refresh(t.Context(), key)
			require.NoError(t, err)
			assert.Contains(t, d.story(key), want)
			assert.Contains(t, d.get("?group=g&delivery=failed").text(), want)
			assert.NotRegexp(t, jargon, d.beforeDetails(key))
		}
		assert.Regexp(t, "Error in full .*recipient_suppressed", d.get("?key=blocked").text())
	})
}

func TestSentMessages_AreToldApartUntilTheyAreErased(t *testing.T) {
	dbtest.Both(t, func(t *testing.T, db *dbtest.DB) {
		d := openDesk(t, db)
		params := bird.EmailSendParams{From: "shop@harbor.dev", To: []string{"ada@harbor.dev"}, Category: bird.CategoryTransactional}
		reset, code, receipt := params, params, params
		reset.Template, code.Subject, code.Text, receipt.Subject, receipt.Text = "password-reset", "Your code is 482913", "Hi", "Your receipt", "Hi"
		// The box that adds a message decides, so that a worker needs no option.
		_, err := db.Open(d.srv.Client(), outbox.WithSubjects()).Add(t.Context(), outbox.Message{Key: "c", Params: receipt})
		require.NoError(t, err)
		d.send(outbox.Message{Key: "a", Params: reset}, outbox.Message{Key: "b", Params: code})

		require.Equal(t, outbox.Counts{Accepted: 3}, d.box.Count(t))
		found := d.search("ada@harbor.dev")
		for _, want := range []string{"a Email, transactional, template password-reset ada@", "b Email, transactional ada@", "c Email, transactional: Your receipt ada@"} {
			assert.Contains(t, found, want)
		}
		d.do("?do=erase&address=ada@harbor.dev")
		assert.NotRegexp(t, "transactional|password-reset|Your receipt", d.get("?state=accepted").text())
		assert.Zero(t, db.Count("@bird_outbox_entries WHERE category || template || subject <> ''"))
	})
}

func TestChain_SaysWhoPressedWhatAndWhoTookIt(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		d := openDesk(t, db)
		d.srv.SetDigit(bo, "2")
		d.srv.SetDigit(cy, "1")
		ask := func(key, to, after string) outbox.Message {
			m := outbox.Message{Key: key, Params: bird.VoiceCallsCreateParams{From: shop, To: to, Sequence: bird.Ask("Yours?", "en", "1", "2")}}
			if after != "" {
				m.Fallback = outbox.Fallback{For: after, After: time.Minute}
			}
			return m
		}
		d.work(ask("ida", ida, ""), ask("bo", bo, "ida"), ask("cy", cy, "bo"))
		time.Sleep(5 * time.Minute)

		const at = ` \S+ \S+ UTC`
		assert.Regexp(t, `\`+cy+` took it, by pressing 1.* \`+ida+` Pressed nothing .*`+at+`.* \`+bo+` Pressed 2 Passed it on.*`+at+`.* \`+cy+` Pressed 1 Took it.*`+at, d.get("?key=ida").text())
		assert.Equal(t, 1, strings.Count(d.get("?state=accepted").html, `class="tag good"`))
		assert.NotContains(t, d.get("?key=bo").text()+d.search(bo), "Delivered")
	})
}

func TestChain_NeedsNobodyWhileAFallbackCanStillGo(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		d := openDesk(t, db)
		d.srv.SetSMSFate(ida, bird.SMSStatusUndelivered)
		fallback := mail("mail", "", "ida@harbor.dev")
		fallback.Fallback, fallback.NotBefore = outbox.Fallback{For: "text", After: time.Second}, time.Now().Add(time.Hour)
		d.work(textToIda("text"), fallback)
		_, err := d.box.Refresh(t.Context(), "text")
		require.NoError(t, err)
		assert.Regexp(t, "could not be reached. Nobody has to act", d.story("text"))
		d.do("?do=cancel&key=mail")
		assert.Regexp(t, "could not be reached. Someone has to act", d.story("text"))
	})
}

func TestWaiting_IsExplainedOnlyByWhatHoldsThatEntry(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		d := openDesk(t, db)
		onSends(birdtest.StatusBefore(402))(d)
		bulk, later, laterBulk := mail("bulk", "", "ada@harbor.dev"), mail("later", "", "ada@harbor.dev"), mail("later-bulk", "", "ada@harbor.dev")
		bulk.Priority, laterBulk.Priority = outbox.PriorityBulk, outbox.PriorityBulk
		later.NotBefore, laterBulk.NotBefore = time.Now().Add(time.Hour), time.Now().Add(time.Hour)
		d.work(bulk, later, laterBulk)

		assert.Contains(t, d.story("bulk"), "Someone has to act")
		for _, key := range []string{"later", "later-bulk"} {
			assert.Regexp(t, `^Not sent yet It is scheduled for a later time. Nobody has to act[^.]*\.$`, d.story(key))
		}
	})
}

func TestLookAlike_LinksOnlyToAnEntryThatHasIt(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		id := d.srv.Calls()[0].ID
		assert.NotContains(t, d.get("?key=call").html, "="+id)
		_, err := d.box.Resolve(t.Context(), "old/1", id)
		require.NoError(t, err)
		assert.Contains(t, d.get("?key=call").text(), id+" is that of old/1")
	})
}

func TestAttempts_CountOnAfterARetry(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		for _, want := range []string{"Attempts 1 ", "Attempts 2 "} {
			d.do("?do=retry&state=rejected")
			assert.Contains(t, d.search(oddKey), want)
			d.send()
		}
		assert.Equal(t, 3, d.box.Entry(t, oddKey).Attempts)
	})
}

func TestErased_IsOfferedNoRetry(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		d.do("?do=erase&key=old/1")
		assert.NotRegexp(t, "(?i)retry it|Retry…", d.get("?key=old/1").text())
		assert.Contains(t, d.get("?do=retry&state=unresolved&group=t/2").text(), "Retry the 1 entry")
		d.do("?do=erase&key=old/2")
		assert.NotContains(t, d.get("?group=t/2").text(), "Retry…")
	})
}

func TestHealth_IsWellOnceARejectedEntryIsDealtWith(t *testing.T) {
	for _, action := range []string{"do=erase&key=k", "do=cancel&key=k", "do=cancel&state=rejected"} {
		t.Run(action, func(t *testing.T) {
			dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
				d := openDesk(t, db)
				d.srv.ReceiveSMS(ida, shop, "STOP")
				d.work(mail("k", "", "a@harbor.dev\nb@harbor.dev"), textToIda("opted-out"))
				assert.Contains(t, d.get("").text(), "1 rejected in the last hour")
				assert.Contains(t, d.get("?do=retry&state=rejected").text(), "Retry the 1 entry")
				d.do("?" + action)
				assert.Contains(t, d.get("").text(), "All is well")
			})
		})
	}
}
