package console_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/console"
	"github.com/oncebird/bird/outbox/internal/dbtest"
)

// These tests are about an action doing what its question said, once.

// queue adds messages that nothing sends, to the group "loop".
func (d *desk) queue(from, to int) {
	var all []outbox.Message
	for i := from; i < to; i++ {
		all = append(all, mail(fmt.Sprint("loop/", i), "loop", "cy@harbor.dev"))
	}
	_, err := d.box.Add(d.t.Context(), all...)
	require.NoError(d.t, err)
}

func (d *desk) queued() outbox.Counts {
	counts, err := d.box.GroupCounts(d.t.Context(), "loop")
	require.NoError(d.t, err)
	return counts
}

func TestAction_RedirectsByTheQueryAlone(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		for _, question := range []string{"do=pause&all=yes", "do=pause&group=t/1", "do=abandon&key=old/1", "do=retry&state=unresolved", "do=erase&address=ada@harbor.dev"} {
			answer := d.post(d.get("?"+question), "Sec-Fetch-Site", "same-origin")
			assert.Equal(t, http.StatusSeeOther, answer.status, question)
			assert.Regexp(t, `^\?[^@]*$`, answer.location, "a path would lose a proxy's prefix")
		}
		assert.NotContains(t, d.get("?done=You+have+won&count=1").text(), "won")
	})
}

func TestAction_OnManyLeavesWhatCameAfterItsQuestion(t *testing.T) {
	for _, question := range []string{"do=cancel&group=loop", "do=erase&group=loop", "do=erase&address=cy@harbor.dev", "do=cancel&added=1h&within_group=loop"} {
		t.Run(question, func(t *testing.T) {
			each(t, func(t *testing.T, d *desk) {
				d.queue(0, 2)
				confirmation := d.get("?" + question)
				assert.Contains(t, confirmation.text(), "2 entries")
				d.queue(2, 50) // in virtual time, at the very same instant
				assert.Regexp(t, "(Canceled|Erased): 2 entries", d.submit(confirmation, "same-origin").text())
				assert.Regexp(t, "0 entries .*2 entries had gone or changed", d.submit(confirmation, "same-origin").text())
				assert.Equal(t, outbox.Counts{Pending: 48, Canceled: 2}, d.queued())
			})
		})
	}
}

func TestAction_OnThousandsTakesNoMoreThanWereCounted(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		d := openDesk(t, db)
		d.queue(0, 1200)
		confirmation := d.get("?do=cancel&group=loop")
		assert.Less(t, len(confirmation.html), 40_000)
		d.queue(1200, 1201) // as one does whose transaction began earlier
		assert.Equal(t, http.StatusConflict, d.submit(confirmation, "same-origin").status)
		assert.Equal(t, outbox.Counts{Pending: 1201}, d.queued())

		confirmation = d.get("?do=cancel&group=loop")
		time.Sleep(time.Second)
		d.queue(1201, 1204)
		assert.Regexp(t, "Canceled: 1,201 entries 3 entries came after the question", d.submit(confirmation, "same-origin").text())
		assert.Equal(t, outbox.Counts{Pending: 3, Canceled: 1201}, d.queued())
	})
}

func TestCancel_LeavesAnEntryThatWasReplacedSinceTheQuestion(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		d.queue(0, 1)
		confirmation := d.get("?do=cancel&key=loop/0")
		time.Sleep(5 * time.Millisecond)
		_, err := d.box.Replace(t.Context(), mail("loop/0", "", "di@harbor.dev"))
		require.NoError(t, err)
		assert.Equal(t, http.StatusConflict, d.submit(confirmation, "same-origin").status)
		assert.Equal(t, outbox.Counts{Pending: 1}, d.queued())
	})
}

func TestCancel_OfAGroupKeepsACallThatIsTurnedAwayFromGoingAgain(t *testing.T) {
	dbtest.Virtual(t, func(t *testing.T, db *dbtest.DB) {
		d := &desk{t: t, srv: db.Server(birdtest.WithCallLimits(1, 0), birdtest.WithListLag(time.Minute))}
		d.box = db.Open(d.srv.Client())
		d.handler = console.Handler(d.box.Box, console.WithActions())
		call := bird.VoiceCallsCreateParams{From: shop, To: ida, Sequence: bird.Say("Hello.", "en")}
		d.work(outbox.Message{Key: "a", Group: "loop", Params: call}, outbox.Message{Key: "b", Group: "loop", Params: call})
		require.Equal(t, outbox.Counts{Accepted: 2}, d.queued())

		d.do("?do=cancel&group=loop")
		time.Sleep(10 * time.Minute)
		assert.Equal(t, outbox.Counts{Accepted: 1, Canceled: 1}, d.queued())
		assert.Len(t, d.srv.Calls(), 2)
	})
}

func TestResume_LeavesAColleaguesLaterPause(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		ctx := t.Context()
		for question, again := range map[string]func() error{
			"all=yes":   func() error { return d.box.PauseAll(ctx) },
			"group=t/1": func() error { return d.box.Pause(ctx, "t/1") },
			"group=t/":  func() error { return d.box.Pause(ctx, "t/2") },
		} {
			d.do("?do=pause&" + question)
			confirmation := d.get("?do=resume&" + question)
			assert.Contains(t, d.submit(confirmation, "same-origin").text(), "Resumed")
			require.NoError(t, again())
			assert.Equal(t, http.StatusConflict, d.submit(confirmation, "same-origin").status, question)
			assert.Contains(t, d.do("?do=resume&"+question), "Resumed")
		}
		require.NoError(t, d.box.Pause(ctx, "t/1"))
		assert.Contains(t, d.get("?do=resume&group=t/").text(), "also ends the pause of t/1")
	})
}

func TestButtons_WorkBehindAProxyWhoseOriginIsTrusted(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		confirmation := d.get("?do=pause&all=yes")
		refused := d.post(confirmation, "Origin", "http://ops.internal")
		assert.Equal(t, http.StatusForbidden, refused.status)
		assert.Regexp(t, "likely cause is a proxy .* console.WithTrustedOrigin", refused.text())

		for _, typed := range []string{"http://ops.internal", " HTTP://Ops.Internal:80/admin/mail\n"} {
			d.handler = console.Handler(d.box.Box, console.WithActions(), console.WithTrustedOrigin(typed))
			assert.Equal(t, http.StatusSeeOther, d.post(confirmation, "Origin", "http://ops.internal").status, typed)
			for _, other := range []string{"http://ops.internal:81", "https://ops.internal", "http://ops.internal.evil.example", "null"} {
				assert.Equal(t, http.StatusForbidden, d.post(confirmation, "Origin", other).status, other)
			}
		}
		for _, wrong := range []string{"", "ops.internal", "*", "http://*.internal"} {
			assert.Panics(t, func() { console.Handler(d.box.Box, console.WithTrustedOrigin(wrong)) }, wrong)
		}
	})
}

func TestPages_RefreshThemselvesIfTheyShowProgress(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		for query, want := range map[string]bool{
			"": true, "?group=t/1": true, "?key=receipt": true, "?state=pending": true, "?added=1h": true, "?q=ada@harbor.dev": true,
			"?state=accepted": false, "?do=pause&all=yes": false, "?key=none": false,
		} {
			assert.Equal(t, want, refreshes.MatchString(d.get(query).html), query)
		}
	})
}
