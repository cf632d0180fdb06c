package birdtest_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
)

// These tests are about what the inbox claims: that a message went, that it went twice, and what is wrong with it.

const batches = "/v1/email/batches"

func emailTo(address string) string {
	return `{"from":"shop@harbor.dev","to":["` + address + `"],"subject":"Hello","text":"` + strings.Repeat("Hello. ", 40) + `"}`
}

func toReaders(n int) (emails []string) {
	for i := range n {
		emails = append(emails, emailTo(fmt.Sprint("reader", i, "@harbor.dev")))
	}
	return emails
}

func batchOf(emails ...string) string { return `{"messages":[` + strings.Join(emails, ",") + `]}` }

// newest returns the text of the newest row of a tab, with its page.
func newest(t *testing.T, srv *birdtest.Server, tab string) string {
	t.Helper()
	ids := rows(srv, "tab="+tab)
	require.NotEmpty(t, ids, "the tab %q is empty", tab)
	return read(srv, "tab="+tab+"&id="+ids[0])
}

func TestInbox_SaysWhetherWhatWasDroppedWentByItsMessages(t *testing.T) {
	t.Run("a batch, under a new key", func(t *testing.T) {
		srv, emails := birdtest.New(t, birdtest.WithInbox()), toReaders(100)
		srv.Inject(birdtest.DropBefore())
		curl(t, srv, batches, "first", batchOf(emails...))
		assert.Contains(t, newest(t, srv, "dropped"), "did not go")
		curl(t, srv, batches, "second", batchOf(emails[1:]...))
		assert.Contains(t, newest(t, srv, "dropped"), "99 of 100 went")
		curl(t, srv, messages, "third", strings.ReplaceAll(with(emails[0], `"reference":"third"`), "[", "[\n  "))
		assert.Contains(t, newest(t, srv, "dropped"), "went anyway")
	})
	t.Run("another message, under the same key", func(t *testing.T) {
		srv := birdtest.New(t, birdtest.WithInbox())
		srv.Inject(birdtest.DropBefore())
		curl(t, srv, messages, "k", emailTo("alice@harbor.dev"))
		curl(t, srv, messages, "k", emailTo("bob@harbor.dev"))
		assert.Regexp(t, "did not go .* Another request under this key", newest(t, srv, "dropped"))
		assert.NotRegexp(t, "went anyway|Open that message", newest(t, srv, "dropped"))

		curl(t, srv, messages, "k", emailTo("cy@harbor.dev"))
		assert.NotContains(t, newest(t, srv, "refused"), "Open that message")
	})
	t.Run("the retry of one that went", func(t *testing.T) {
		srv := birdtest.New(t, birdtest.WithInbox())
		srv.Inject(birdtest.DropAfter(), birdtest.DropBefore())
		for range 2 {
			curl(t, srv, messages, "k", emailTo("alice@harbor.dev"))
		}
		assert.Contains(t, newest(t, srv, "dropped"), "went anyway")
	})
	t.Run("a request that sends nothing", func(t *testing.T) {
		srv := birdtest.New(t, birdtest.WithInbox())
		srv.Inject(birdtest.DropBefore())
		curl(t, srv, "/v1/email/suppressions", "k", `{"email":"alice@harbor.dev"}`)
		assert.NotRegexp(t, "did not go|went anyway", newest(t, srv, "dropped"))
	})
}

func TestInbox_CallsADuplicateOnlyWhatReachedSomeoneTwice(t *testing.T) {
	const code, verifications = `{"to":{"phone_number":"+12025550178"}}`, "/v1/verify/verifications"
	type send struct{ path, key, body string }
	ada, marked := emailTo("ada@harbor.dev"), with(emailTo("ada@harbor.dev"), `"reference":"receipt/1"`)
	for name, c := range map[string]struct {
		first, second send
		between       time.Duration
		duplicates    int
	}{
		"an email":                       {send{messages, "k", ada}, send{messages, "k", ada}, 0, 2},
		"an email under a new key":       {send{messages, "receipt/1", marked}, send{batches, "new", batchOf(marked, emailTo("bo@harbor.dev"))}, 0, 2},
		"equal emails under two keys":    {send{messages, "k", ada}, send{messages, "l", ada}, 0, 0},
		"different emails under one key": {send{messages, "k", ada}, send{messages, "k", emailTo("bo@harbor.dev")}, 0, 0},
		"a batch of which one bounces":   {send{batches, "k", batchOf(ada, emailTo("bounce@messagebird.dev"))}, send{batches, "k", batchOf(ada, emailTo("bounce@messagebird.dev"))}, 0, 2},
		"a code inside its cooldown":     {send{verifications, "k", code}, send{verifications, "k", code}, 0, 0},
		"a code after its cooldown":      {send{verifications, "k", code}, send{verifications, "k", code}, time.Minute, 2},
		"a call that is turned away":     {send{"/v1/voice/calls", "k", voiceCall}, send{"/v1/voice/calls", "k", voiceCall}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualInbox(t, func(t *testing.T, srv *birdtest.Server) {
				srv.Inject(birdtest.DropAfter().ForgettingKey())
				curl(t, srv, c.first.path, c.first.key, c.first.body)
				srv.Advance(c.between)
				curl(t, srv, c.second.path, c.second.key, c.second.body)
				srv.Advance(time.Second)

				require.True(t, srv.Requests()[1].Executed)
				assert.Len(t, rows(srv, "status=duplicate"), c.duplicates)
				assert.Equal(t, c.duplicates, strings.Count(read(srv, ""), "duplicate"))
			}, birdtest.WithCallLimits(1, 0))
		})
	}
}

func TestInbox_SaysThatACallInTheListIsOnlyALookAlike(t *testing.T) {
	inVirtualInbox(t, func(t *testing.T, srv *birdtest.Server) {
		srv.Inject(birdtest.StatusAfter(500))
		_, err := srv.Client().Voice.Calls.Create(t.Context(), bird.VoiceCallsCreateParams{From: "+12025550143", To: "+12025550178", Sequence: bird.Say("Hello.", "en")})
		require.Equal(t, bird.OutcomeUnknown, bird.OutcomeOf(err))
		assert.Contains(t, newest(t, srv, ""), "only a look-alike")
		assert.NotContains(t, newest(t, srv, ""), "found")
	})
}

func TestInbox_ShowsTheErrorsThatAFaultHid(t *testing.T) {
	for _, fault := range []birdtest.Fault{birdtest.StatusAfter(500), birdtest.DropAfter(), birdtest.CutBody()} {
		srv := birdtest.New(t, birdtest.WithInbox())
		srv.Inject(fault)
		curl(t, srv, messages, "k", emailTo("nobody"))
		assert.Regexp(t, `to\[0\] is not a usable address .*Its sender did not get this answer`, newest(t, srv, "refused"), fault)
	}
	srv := birdtest.New(t, birdtest.WithInbox())
	srv.Inject(birdtest.StatusBefore(500))
	curl(t, srv, messages, "k", emailTo("nobody"))
	assert.Contains(t, newest(t, srv, "dropped"), "It did not check the request")
}

func TestInbox_ShowsThePlaceAtFaultInALongBody(t *testing.T) {
	for spoiled, want := range map[string]string{
		emailTo("nobody at all"):          `At fault: messages\[93\] .{0,60}"nobody at all"`,
		emailTo("someone@example.com"):    `At fault: messages\[93\] .{0,60}"someone@example.com"`,
		`{"subject":"No comma" "text":1}`: `At fault: .{0,300}"No comma" "text"`,
	} {
		srv, emails := birdtest.New(t, birdtest.WithInbox()), toReaders(100)
		emails[93] = spoiled
		curl(t, srv, batches, "k", batchOf(emails...))
		assert.Regexp(t, want, newest(t, srv, "refused"))
	}
	srv := birdtest.New(t, birdtest.WithInbox())
	curl(t, srv, batches, "k", batchOf(strings.Repeat(emailTo("nobody")+",", 29)+emailTo("nobody")))
	assert.Contains(t, newest(t, srv, "refused"), "and 10 more")
}

func TestInbox_SaysWhatItHasForgotten(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox(), birdtest.WithMemoryLimit(1<<20))
	fillInbox(t, srv, 1)
	assert.NotContains(t, read(srv, ""), "forgotten")
	fillInbox(t, srv, 4)
	gone := 500 - len(srv.Emails())
	for _, query := range []string{"", "q=Notice+500"} {
		assert.Regexp(t, fmt.Sprintf(`(%d|%d) older messages were forgotten.* -memory`, gone, gone+1), read(srv, query))
	}
	for range 203 {
		curl(t, srv, "/v1/none", "", "")
	}
	assert.Contains(t, read(srv, "tab=refused"), "3 older requests were forgotten")
}

func TestInbox_KeepsJoinersAndFindsANumberAsItIsDialled(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox())
	const subject = "می\u200cخواهم 👩\u200d👩\u200d👧 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
	curl(t, srv, messages, "", with(emailTo("ada@harbor.dev"), `"subject":"`+subject+` Dampf\u00adschiff \u202eend"`))
	assert.Contains(t, read(srv, ""), subject+" Dampfschiff end")

	us, uk := srv.ReceiveSMS("+12025550178", "24680", "Hi"), srv.ReceiveSMS("+447700900123", "24680", "Hi")
	for typed, want := range map[string]string{"(202) 555-0178": us, "202.555.0178": us, "1 202 555": us, "07700 900123": uk, "0044 7700 900123": uk} {
		assert.Equal(t, []string{want}, rows(srv, "q="+url.QueryEscape(typed)), typed)
	}
}

func TestInbox_ButtonsSpoilTheNextSendAndNoRead(t *testing.T) {
	for button, want := range map[string]birdtest.Fault{"lose-answer": birdtest.DropAfter(), "fail-after": birdtest.StatusAfter(500)} {
		srv := birdtest.New(t, birdtest.WithInbox())
		browse(srv, srv.URL+"/inbox/press", button)
		require.NoError(t, srv.Client().Get(t.Context(), messages, nil))
		curl(t, srv, messages, "k", emailTo("ada@harbor.dev"))
		require.Len(t, srv.Requests(), 2)
		assert.Equal(t, want, srv.Requests()[1].Fault)
	}
}
