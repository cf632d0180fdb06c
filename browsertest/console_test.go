package browsertest

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/console"
	"github.com/oncebird/bird/outbox/sqlite"
)

func mail(key, group, subject string, to ...string) outbox.Message {
	return outbox.Message{Key: key, Group: group, Params: bird.EmailSendParams{
		From: "shop@harbor.dev", To: to, Subject: subject, Text: "Hello.", Category: bird.CategoryTransactional,
	}}
}

// openShop returns an outbox that has had an ordinary bad day.
func openShop(t *testing.T) (*birdtest.Server, *outbox.Box) {
	ctx, srv := t.Context(), birdtest.New(t, birdtest.WithDeliveryTime(0))
	box, err := sqlite.Open(ctx, filepath.Join(t.TempDir(), "shop.db"), srv.Client(), outbox.WithListLag(0), outbox.WithSubjects(), outbox.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close()) })
	send := func(messages ...outbox.Message) {
		_, err := box.Add(ctx, messages...)
		require.NoError(t, err)
		require.NoError(t, box.Drain(ctx))
	}
	newsletter := func(group string, from, to int) (all []outbox.Message) {
		for i := from; i < to; i++ {
			m := mail(fmt.Sprint(group, "/", i), group, "News from the harbor", fmt.Sprint("reader", i, "@harbor.dev"))
			if i%40 == 7 {
				m = mail(m.Key, group, "News from the harbor", fmt.Sprint("bounce+", i, "@messagebird.dev"))
			}
			m.Priority = outbox.PriorityBulk
			all = append(all, m)
		}
		return all
	}
	send(append(newsletter("acme/march", 0, 240), newsletter("globex/march", 0, 90)...)...)
	require.NoError(t, box.Pause(ctx, "globex/march"))
	send(append(newsletter("globex/march", 90, 400), mail("welcome/88", "welcome", "Welcome aboard", "ada at harbor.dev"), mail("welcome/89", "welcome", "Welcome aboard", "ada@harbor.dev"))...)

	srv.Inject(birdtest.Unavailable(), birdtest.DropAfter())
	send(mail("receipt/1042", "receipts", "Your receipt for order 1042", "Ada Lovelace <ada@harbor.dev>", "bounce+accounts@messagebird.dev"))
	srv.Inject(birdtest.StatusAfter(500))
	page := mail("page/7/mail", "", "The disk is full", "ada@harbor.dev")
	page.Fallback = outbox.Fallback{For: "page/7/call", After: 10 * time.Minute}
	send(outbox.Message{Key: "page/7/call", Params: bird.VoiceCallsCreateParams{From: "+12025550143", To: "+12025550178", Sequence: bird.Say("The disk is full.", "en")}}, page)
	for _, sent := range srv.Emails() {
		_, err := box.Refresh(ctx, sent.Reference)
		require.NoError(t, err)
	}
	return srv, box.Box
}

func TestConsole_AnswersSupportAndLetsAnOperatorActByKeyboard(t *testing.T) {
	srv, box := openShop(t)
	mux := http.NewServeMux()
	mux.Handle("/admin/mail", console.Handler(box, console.WithActions()))
	mux.Handle("/support/", http.StripPrefix("/support", console.Handler(box)))
	app := httptest.NewServer(mux)
	defer app.Close()

	page := openBrowser(t, app.URL+"/support/")
	page.sees("main", "Needs a person.*1 unresolved.*Email batches.*acme/march.*240 of 240.*234.*6.*globex/march paused.*90 of 400")
	page.pictures("console")
	page.tabTo("input", "")
	page.MustInsertText("Ada <ADA@harbor.dev>")
	page.Keyboard.MustType(input.Enter)
	page.sees("main", "page/7/mail.*Not sent yet.*receipt/1042.*Delivered.*welcome/89.*Delivered")
	page.pictures("console-search")
	page.tabTo("a", "receipt/1042")
	page.Keyboard.MustType(input.Enter)
	page.sees("main", `It reached some of its recipients.*bounced.*550.*GMT\+9.*Found in Bird's list`)
	page.pictures("console-entry")
	page.until(`location.pathname === "/support/" && performance.getEntriesByType("resource").every(loaded => loaded.name.startsWith(location.origin + "/support/?"))`)

	page.MustNavigate(app.URL + "/admin/mail?group=globex/march")
	page.sees("h1", "globex/march")
	page.pictures("console-group")
	page.click("a", "Outbox")
	page.click("a", "1 unresolved")
	page.sees("main", "A person has to decide")
	page.pictures("console-state")
	page.click("a", "page/7/call")
	page.sees("main", "Look-alikes.*"+srv.Calls()[0].ID+".*Chain of fallbacks")
	page.pictures("console-unresolved")
	page.tabTo("a", "Retry")
	page.Keyboard.MustType(input.Enter)
	page.sees("main", "This can send it twice")
	page.pictures("console-confirm")
	page.click("a", "Go back")
	page.sees("main", "Look-alikes")
	page.tabTo("a", "Resolve")
	page.Keyboard.MustType(input.Enter)
	page.sees("main", "Bird's id for it")
	page.tabTo("[name=ids]", "")
	page.MustInsertText(srv.Calls()[0].ID)
	page.Keyboard.MustType(input.Enter)
	page.sees("#notice", "Marked as sent")

	entry, err := box.Get(t.Context(), "page/7/call")
	require.NoError(t, err)
	assert.Equal(t, []string{srv.Calls()[0].ID}, entry.IDs)
	assert.Len(t, srv.Calls(), 1)
}

func TestConsole_StopsARunaway(t *testing.T) {
	_, box := openShop(t)
	app := httptest.NewServer(console.Handler(box, console.WithActions()))
	defer app.Close()

	page := openBrowser(t, app.URL)
	page.click("a", "Pause everything")
	page.sees("main", "That includes password resets")
	page.click("button", "Pause everything")
	page.sees("#paused", "The whole outbox is paused")
	page.pictures("console-paused")
	page.MustElement("[name=added]").MustInput("20m")
	page.MustElement("[name=channel]").MustSelect("Email")
	page.MustElement("[name=within_group]").MustInput("globex/")
	page.click("button", "Count")
	page.sees("main", "310.*Pending.*90.*Accepted")
	page.pictures("console-added")
	page.click("a", "Cancel what is pending")
	page.sees("main", "310 entries")
	page.click("button", "Cancel 310 entries")
	page.sees("#notice", "Canceled")

	counts, err := box.GroupCounts(t.Context(), "globex/")
	require.NoError(t, err)
	assert.Equal(t, outbox.Counts{Accepted: 90, Canceled: 310}, counts)
}

func TestConsole_WorksBehindAProxyAndRepeatsNothingOnAReload(t *testing.T) {
	_, box := openShop(t)
	// As nginx does by default, the proxy gives its own Host. It takes a prefix away too. Over plain
	// HTTP, a browser says that a request is of the same site only to a name that it knows as local.
	app := httptest.NewUnstartedServer(nil)
	proxy := httptest.NewServer(http.StripPrefix("/ops/mail", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: app.Listener.Addr().String()})
	}}))
	defer proxy.Close()
	origin := strings.Replace(proxy.URL, "127.0.0.1", "ops.test", 1)
	mux := http.NewServeMux()
	mux.Handle("/untrusted/", console.Handler(box, console.WithActions()))
	mux.Handle("/", console.Handler(box, console.WithActions(), console.WithTrustedOrigin(origin)))
	app.Config.Handler = mux
	app.Start()
	defer app.Close()

	page := openBrowser(t, origin+"/ops/mail/untrusted/?do=resume&group=globex/march")
	page.click("button", "Resume")
	page.sees("body", "likely cause is a proxy")
	page.MustNavigate(origin + "/ops/mail/?do=resume&group=globex/march")
	page.click("button", "Resume")
	page.sees("main", "Resumed.*90 of 400")
	page.until(`location.pathname === "/ops/mail/"`)

	page.MustElement("[name=q]").MustInput("half a sear")
	require.NoError(t, box.Drain(t.Context()))
	page.sees("main", "400 of 400") // with no reload
	page.until(`document.querySelector("[name=q]").value === "half a sear"`)

	require.NoError(t, box.Pause(t.Context(), "globex/march"))
	page.MustReload().MustWaitLoad()
	page.sees("h1", "paused")
	page.until(`!document.getElementById("notice")`)
	groups, err := box.Groups(t.Context(), "globex/")
	require.NoError(t, err)
	assert.True(t, groups[0].Paused)

	app.Close()
	page.until(`!document.getElementById("stopped").hidden`)
}

func TestConsole_SaysWhyAndWhoTookIt(t *testing.T) {
	srv, box := openShop(t)
	srv.SetDigit("+12025550162", "2")
	srv.SetDigit("+12025550163", "1")
	var chain []outbox.Message
	for i, name := range []string{"ida", "bo", "cy", "di"} {
		m := outbox.Message{Key: "page/8/" + name, Params: bird.VoiceCallsCreateParams{From: "+12025550143", To: fmt.Sprint("+1202555016", i+1), Sequence: bird.Ask("Yours?", "en", "1", "2")}}
		if i > 0 {
			m.Fallback = outbox.Fallback{For: chain[i-1].Key, After: time.Minute}
		}
		chain = append(chain, m)
	}
	_, err := box.Add(t.Context(), chain...)
	require.NoError(t, err)
	require.NoError(t, box.Drain(t.Context()))
	app := httptest.NewServer(console.Handler(box, console.WithActions()))
	defer app.Close()

	page := openBrowser(t, app.URL+"?key=page/8/bo")
	page.sees("main", `\+12025550163 took it.*Pressed nothing.*Pressed 2 Passed it on.*Call ended.*GMT\+9.*Pressed 1 Took it.*Skipped`)
	page.pictures("console-chain")
	page.MustNavigate(app.URL + "?group=acme/march&delivery=failed")
	page.sees("main", "Undelivered.*mail server refused it")
	page.pictures("console-bounces")
	page.MustNavigate(app.URL + "?key=welcome/88")
	page.sees("#story", "address or number is not valid.*Someone has to act")
	page.pictures("console-rejected")
}

func TestConsole_CannotBePressedOrFramedByAnotherSite(t *testing.T) {
	_, box := openShop(t)
	app := httptest.NewServer(console.Handler(box, console.WithActions()))
	defer app.Close()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><iframe src="%[1]s/?do=erase&group=welcome"></iframe><form method="post" action="%[1]s/">
			<input name="do" value="erase"><input name="group" value="welcome"><input name="seen" value="100 9999999999999 ."><button>Win</button></form>`, app.URL)
	}))
	defer other.Close()

	page := openBrowser(t, other.URL)
	assert.NotContains(t, page.MustElement("iframe").MustFrame().MustHTML(), "Erase")
	page.click("button", "Win")
	page.sees("body", "came from another site")
	entry, err := box.Get(t.Context(), "welcome/89")
	require.NoError(t, err)
	assert.False(t, entry.Erased)
}
