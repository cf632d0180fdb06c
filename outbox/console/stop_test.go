package console_test

import (
	"html"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/console"
)

func TestPauseAll_ShowsOnEveryPage(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		const banner = "The whole outbox is paused No new message is sent"
		assert.Regexp(t, "Paused "+banner+".*Needs a person the whole outbox is paused", d.do("?do=pause&all=yes"))
		d.send(mail("held", "", "cy@harbor.dev"))
		assert.Contains(t, d.get("?key=held").text(), "so it stays here until that is resumed")
		for _, query := range []string{"?key=receipt", "?q=ada@harbor.dev", "?state=pending", "?group=t/1", "?key=absent"} {
			assert.Contains(t, d.get(query).text(), banner, query)
		}
		withActions := d.handler
		d.handler = console.Handler(d.box.Box)
		assert.NotContains(t, d.get("").text(), "everything…")
		d.handler = withActions

		assert.NotContains(t, d.do("?do=resume&all=yes"), banner)
		d.send()
		assert.Equal(t, outbox.StateAccepted, d.box.Entry(t, "held").State)
	})
}

func TestPrefix_IsShownAndPausedAsOneGroup(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		assert.Contains(t, d.search("t/"), "See them as one group")
		assert.Regexp(t, "All groups under t/ 4 of 4 settled .* old/1 .* old/2", d.get("?group=t/").text())
		assert.Contains(t, d.get("?do=pause&group=t/").text(), "Pause all groups under t/?")
		assert.Contains(t, d.do("?do=pause&group=t/"), "Resume…")
		under := d.get("?group=t/1").text()
		assert.Contains(t, under, "It is held by the pause of t/")
		assert.NotContains(t, under, "Resume…")
	})
}

func TestAdded_CancelsOnlyWhatWasCounted(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		add := func(key string) {
			_, err := d.box.Add(t.Context(), mail(key, "loop", "cy@harbor.dev"))
			require.NoError(t, err)
		}
		add("counted")
		counted := d.get("?added=1h&until=&channel=email&within_group=loop")
		assert.Contains(t, counted.text(), "1 Pending")
		time.Sleep(5 * time.Millisecond)
		add("later")
		button := html.UnescapeString(regexp.MustCompile(`href="(\?added[^"]*do=cancel[^"]*)"`).FindStringSubmatch(counted.html)[1])
		assert.Regexp(t, "Canceled: 1 entry .* 0 Pending .* 1 Canceled", d.do(button))
		assert.Equal(t, outbox.StatePending, d.box.Entry(t, "later").State)

		for query, want := range map[string]string{"?added=14:00": "not a time with its zone", "?added=1h&until=2h": "is before", "?added=1h&channel=fax": "nknown channel"} {
			refused := d.get(query)
			assert.Equal(t, http.StatusBadRequest, refused.status)
			assert.Contains(t, refused.text(), want)
		}
	})
}
