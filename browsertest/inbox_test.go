package browsertest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

const logo = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle cx="20" cy="20" r="20" fill="#2458d3"/><path d="M9 24q11 12 22 0z" fill="#fff"/></svg>`

func openInbox(t *testing.T) (*birdtest.Server, tab) {
	srv := birdtest.New(t, birdtest.WithInbox(), birdtest.WithDeliveryTime(0))
	return srv, openBrowser(t, srv.URL)
}

// open clicks a row, and waits for its message.
func (p tab) open(text string) {
	p.t.Helper()
	row := p.MustElementR("a.row", text).MustClick()
	p.until(`document.getElementById("` + strings.Replace(*row.MustAttribute("id"), "row-", "message-", 1) + `")`)
}

func send(t *testing.T, client *bird.Client, key, to, subject, html string) {
	t.Helper()
	_, err := client.Email.Send(t.Context(), bird.EmailSendParams{
		From: "shop@harbor.dev", To: []string{to}, Subject: subject, HTML: html, Text: subject, Category: bird.CategoryTransactional,
		Headers:     map[string]string{"X-Order": subject},
		Attachments: []bird.EmailAttachment{{Filename: "logo.svg", ContentID: "logo", Content: []byte(logo)}},
	}, option.WithIdempotencyKey(key))
	require.NoError(t, err)
}

func TestInbox_TellsTheStoryOfEachMessage(t *testing.T) {
	srv, page := openInbox(t)
	ctx, client := t.Context(), srv.Client()
	page.sees("#welcome", "BIRD_BASE_URL="+srv.URL)
	page.pictures("inbox-empty")

	_, err := client.SMS.Send(ctx, bird.SMSSendParams{From: "+12025550100", To: "+12025550178", Text: "Your parcel is on its way.", Category: bird.CategoryTransactional})
	require.NoError(t, err)
	page.sees("#list", "Your parcel") // with no reload
	require.NoError(t, client.Post(ctx, "/v1/verify/verifications", []byte(`{"to":{"phone_number":"+12025550143"}}`), nil))
	require.NoError(t, client.Post(ctx, "/v1/voice/calls", []byte(`{"from":"+12025550100","to":"+12025550199","sequence":{"id":"vsq_01krdgeqcxet5s7t44vh8rt9mg","entry_node_id":"start","trigger_data":{}}}`), nil))
	srv.ReceiveWhatsApp("+12025550122", "+12025550100", "Is it shipped?")
	require.NoError(t, client.Post(ctx, "/v1/whatsapp/messages", []byte(`{"from":"+12025550100","to":"+12025550122","image":{"url":"https://harbor.dev/door.png","caption":"At your door"}}`), nil))
	require.Error(t, client.Post(ctx, "/v1/sms/messages", []byte(`{"from":"Harbor Supplies Ltd","to":"+12025550178","text":"Hello"}`), nil))
	require.NoError(t, client.Post(ctx, "/v1/email/messages", []byte(`{"from":"Harbor <shop@harbor.dev>","to":["bounce@messagebird.dev"],"subject":"Welcome aboard","text":"Welcome"}`), nil))

	page.click("button", "Forgets keys")
	page.sees("#notices", "its retry runs again")
	page.click("button", "Fail next")
	page.sees("#notices", "Next: status-after 500")
	send(t, srv.Client(option.WithoutLookup()), "reminder/3", "bo@harbor.dev", "Your trial ends soon", "<p>Soon</p>")
	page.click("button", "Keeps keys")
	page.click("button", "Lose next")
	page.sees("#notices", "^Next: drop-after")
	srv.Inject(birdtest.StatusBefore(503))
	send(t, srv.Client(option.WithoutLookup()), "invoice/9", "cy@harbor.dev", "Invoice 9", "<p>Due</p>")
	srv.Inject(birdtest.DropAfter())
	send(t, client, "receipt/1042", "Ada Lovelace <ada@harbor.dev>", "Your receipt for order 1042",
		`<div style="font-family:sans-serif;padding:20px"><img src="cid:logo"><h2>Thanks for your order, Ada</h2><p>One brass compass, €48.00. It ships on Monday.</p></div>`)
	assert.Len(t, srv.Emails(), 5)
	page.sees("#total", "10 messages")

	for _, kind := range []string{"CODE", "CALL", "WHATSAPP", "SMS"} {
		page.open(kind)
		page.sees(".route .kind", kind)
	}
	for _, c := range [][2]string{
		{"trial ends", "Duplicate: the same message was sent 2 times.*Took effect.*status-after 500.*Took effect again"}, {"Invoice 9", "Took effect.*no answer.*Did not run.*Replayed"},
		{"Welcome aboard", "counts as marketing.*bounced 550"}, {"Your receipt", "receipt/1042.*Took effect.*no answer.*Looked up.*delivered"},
	} {
		page.open(c[0])
		page.sees("#story", c[1])
	}
	page.sees("#fields", srv.Emails()[4].CreatedAt.Add(9*time.Hour).Format("15:04:05")+` GMT\+9.*X-Order`)
	page.pictures("inbox")
	page.open("trial ends")
	page.pictures("inbox-duplicate")

	page.click("#tabs a", "Refused")
	page.open("from must be")
	page.sees("#reader", `name of 3 to 11.*category is required.*"from": "Harbor Supplies Ltd"`)
	page.pictures("inbox-refused")
	page.click("button", "^\\?$")
	page.sees("dialog[open]", "Forgets keys: Bird forgets it")
	page.pictures("inbox-readings")
	page.Keyboard.MustType(input.Escape)

	page.click("button", "Clear all")
	page.click("dialog[open] button", "Keep them")
	assert.Len(t, srv.Emails(), 5)
	page.click("button", "Clear all")
	page.click("dialog[open] button", "Clear all")
	page.sees("#reader", "Nothing has been sent")
	assert.Empty(t, srv.Emails())
}

func TestInbox_ControlsAreLiveAndAStoppedServerShows(t *testing.T) {
	srv, page := openInbox(t)
	page.click("button", "30 s outage")
	page.sees("#notices", "Outage")
	require.Error(t, srv.Client().Post(t.Context(), "/v1/email/messages", []byte(`{}`), nil, option.WithMaxRetries(0)))
	page.sees("#tabs", `Dropped \(1\)`)
	page.pictures("inbox-outage")
	srv.Advance(time.Minute)
	page.until(`!document.querySelector("[value=outage-end]")`)

	other := openTab(t, page.Browser(), srv.URL)
	other.click("button", "Forgets keys")
	page.MustActivate()
	page.sees("[aria-pressed=true]", "Forgets")
	page.click("button", "Forgets keys")
	page.click("button", "Lose next")
	page.sees("#notices", "Next: drop-after.*Forgets keys")

	srv.Close()
	page.until(`!document.getElementById("stopped").hidden`)
	birdtest.New(t, birdtest.WithInbox(), birdtest.WithAddr(strings.TrimPrefix(srv.URL, "http://")))
	page.until(`document.getElementById("stopped").hidden`)
	page.sees("[aria-pressed=true]", "Keeps")
}

func TestInbox_LetsAPersonWriteInAndReply(t *testing.T) {
	srv, page := openInbox(t)
	text := func() error {
		_, err := srv.Client().SMS.Send(t.Context(), bird.SMSSendParams{From: "+12025550143", To: "+12025550178", Text: "Will you come at 9?", Category: bird.CategoryService})
		return err
	}
	require.NoError(t, text())
	page.open("Will you come")
	page.MustElement(".reply [name=text]").MustInput("stop")
	page.pictures("inbox-reply")
	time.Sleep(1500 * time.Millisecond) // a refresh must not take away what was typed
	page.click("button", "Send the reply")
	page.sees("#reader", "It is a reply.*opted out")
	require.ErrorContains(t, text(), "E12077")

	page.click("button", "Write in")
	page.MustElement("#write [name=from]").MustInput("(202) 555-0178")
	page.MustElement("#write [name=to]").MustInput("+1 202 555 0143")
	page.MustElement("#write [name=text]").MustInput("START")
	page.click("#write button", "Send")
	page.sees("#write [role=alert]", "their number has no \\+ and country code")
	page.pictures("inbox-write")
	page.MustElement("#write [name=from]").MustSelectAllText().MustInput("+1 (202) 555-0178")
	page.click("#write button", "Send")
	page.sees("#reader", "opted in again")
	require.NoError(t, text())
	page.click("button", "Write in")
	page.click("#write button", "Close")
	page.until(`!document.querySelector("dialog[open]")`)
	page.sees("#total", "4 messages")
}

func TestInbox_ShowsAFaultyBatchAndWhatItHasForgotten(t *testing.T) {
	srv := birdtest.New(t, birdtest.WithInbox(), birdtest.WithMemoryLimit(1<<20))
	page := openBrowser(t, srv.URL)
	batch := func(spoiled string) error {
		var emails []bird.EmailSendParams
		for i := range 100 {
			emails = append(emails, bird.EmailSendParams{
				From: "shop@harbor.dev", To: []string{fmt.Sprint("reader", i, "@harbor.dev")}, Subject: "سفارش شما می\u200cرسد! 👩\u200d👩\u200d👧", Text: strings.Repeat("请打开https://harbor.dev/r。谢谢", 5),
			})
		}
		emails[93].To = []string{spoiled}
		_, err := srv.Client(option.WithMaxRetries(0), option.WithoutLookup()).Email.SendBatch(t.Context(), bird.EmailSendBatchParams{Messages: emails})
		return err
	}
	for range 3 {
		require.NoError(t, batch("ada@harbor.dev"))
	}
	page.sees("#forgotten", "older messages were forgotten.*-memory")
	page.open("ada@harbor.dev")
	page.sees("#text a", "^https://harbor.dev/r$")
	page.pictures("inbox-forgotten")

	page.click("button", "Fail next")
	page.sees("#notices", "Next: status-after 500")
	require.Error(t, batch("ada at harbor.dev"))
	page.click("#tabs a", "Refused")
	page.open("not a usable address")
	page.sees("#story", `did not get this answer. It got a 500.*At fault: messages\[93\].*ada at harbor.dev`)
	page.pictures("inbox-batch")
}

func TestInbox_CommandWorksAgainOnceEdited(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	srv, page := openInbox(t)
	command := page.MustElement("#command").MustText()
	for _, subject := range []string{"Hello", "Edited"} {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", strings.Replace(command, "Hello", subject, 1)+" --noproxy '*'").CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	assert.Len(t, srv.Emails(), 2)
}

func TestInbox_KeepsTheReadersPlace(t *testing.T) {
	srv, page := openInbox(t)
	client, sent := srv.Client(), 0
	arrive := func(n int) {
		for range n {
			sent++
			send(t, client, fmt.Sprint("notice/", sent), "ada@harbor.dev", fmt.Sprint("Notice ", sent, "."), strings.Repeat("<p>A line of a long receipt</p>", 60))
		}
	}
	arrive(150)
	page.tabTo("input", "")
	page.MustInsertText("notice")
	page.sees("#total", "150 found")

	page.Keyboard.MustType(input.ArrowDown)
	for range 95 {
		page.Keyboard.MustType(input.ArrowDown)
	}
	page.Keyboard.MustType(input.Enter)
	page.sees("h1", `Notice 55\.`)
	page.until(`(frame => frame.clientHeight > 1500 && frame.clientHeight >= frame.contentDocument.documentElement.scrollHeight)(document.querySelector("iframe"))`)
	page.MustEval(`() => { document.querySelector("details").open = true; document.getElementById("reader").scrollTop = 700 }`)
	const place = "document.activeElement.getBoundingClientRect().top"
	before := page.number(place)

	arrive(120)
	page.sees("#total", "270 found")
	page.MustEval(`() => document.querySelector("[value=lose-answer]").click()`)
	page.sees("#notices", "Next")
	page.MustEval(`() => document.querySelector("[value=no-faults]").click()`)
	page.sees("#notices", "^$")
	page.sees(":focus", `Notice 55\.`)
	assert.InDelta(t, before, page.number(place), 1)
	assert.Equal(t, 700, page.number(`document.getElementById("reader").scrollTop`))
	page.until(`document.querySelector("details").open && document.querySelector("input").value === "notice"`)

	page.click("#older a", "Oldest")
	page.sees("#list", `170 newer.*Notice 1\.`)
	page.MustNavigateBack()
	page.sees("#list", `^EMAIL[^.]*\.dev[^.]*Notice 270\.`)

	// Each click is slow enough for a refresh to come in its middle.
	for i := range 6 {
		row := page.MustElements("a.row")[i%3]
		id := *row.MustAttribute("id")
		row.MustHover()
		page.Mouse.MustDown("left")
		arrive(2)
		time.Sleep(1100 * time.Millisecond)
		page.Mouse.MustUp("left")
		page.until(`document.querySelector(".row[aria-current]")?.id === "` + id + `"`)
	}
}

func TestInbox_OnANarrowWindowGoesBackToTheSameRow(t *testing.T) {
	srv, page := openInbox(t)
	for i := range 40 {
		send(t, srv.Client(), fmt.Sprint(i), "ada@harbor.dev", fmt.Sprint("Notice ", i, "."), "<p>Hello</p>")
	}
	page.sees("#total", "40 messages")
	page.pictures("inbox-list")
	page.MustSetViewport(380, 800, 1, false)
	page.open(`Notice 5\.`)
	scrolled := page.number(`document.getElementById("list").scrollTop`)
	page.tabTo("a", "Back to the list")
	page.Keyboard.MustType(input.Enter)
	page.sees(":focus", `^EMAIL.*Notice 5\.`)
	assert.Greater(t, scrolled, 1000)
	assert.Equal(t, scrolled, page.number(`document.getElementById("list").scrollTop`))
}

func TestInbox_OpensLinksInANewTab(t *testing.T) {
	srv, page := openInbox(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<html><body><script>document.write(location.pathname + " works, from " + (opener || document.referrer || "nowhere"))</script>`)
	}))
	defer site.Close()
	send(t, srv.Client(), "reset", "ada@harbor.dev", "Go to "+site.URL+"/text.",
		`<a href="`+site.URL+`/plain">plain</a> <a target="_self" href="`+site.URL+`/self">self</a> <a target="_top" href="`+site.URL+`/top">top</a>
		<a href="javascript:top.document.title='ran'">script</a> <b onclick="top.document.title='ran'">handler</b>`)
	page.open("Go to")
	page.until(`document.querySelector("iframe").contentDocument.querySelector("a[rel]")`)

	frame := page.MustElement("iframe").MustFrame()
	for _, name := range []string{"script", "handler", "plain", "self", "top", "text"} {
		link := page.MustElement("#text a")
		if name != "text" {
			link = frame.MustElementR("a, b", name)
		}
		at := link.MustShape().OnePointInside()
		page.MustActivate().Mouse.MustMoveTo(at.X, at.Y).MustClick("left")
		if name == "script" || name == "handler" {
			continue
		}
		require.Eventually(t, func() bool {
			opened, err := page.Browser().MustPages().FindByURL(site.URL + "/" + name)
			if err == nil {
				tab{opened, t}.sees("body", "/"+name+" works, from nowhere")
				opened.MustClose()
			}
			return err == nil
		}, 30*time.Second, 50*time.Millisecond, name)
	}
	page.until(`document.title === "birdsandbox" && document.querySelector("iframe").contentDocument.body.innerText.includes("plain")`)
}

func TestInbox_RunsAndFetchesNothingOfAMessage(t *testing.T) {
	srv, page := openInbox(t)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	var reached atomic.Bool
	go func() {
		if conn, err := listener.Accept(); err == nil {
			reached.Store(true)
			conn.Close()
		}
	}()
	url := "http://" + listener.Addr().String()
	subject := `<img src=` + url + `>`
	send(t, srv.Client(), "<b>key</b>", "ada@harbor.dev", subject, `<meta http-equiv=refresh content="0;`+url+`"><LINK rel=preconnect href=`+url+`>
		<style>@import "`+url+`"; body { background: url(`+url+`) }</style><img src=`+url+`><img src=/v1/email/messages><img src="cid:logo">
		<iframe src=`+url+`></iframe><script>fetch("`+url+`")</script><video autoplay src=`+url+`></video>`)

	page.open("img src")
	assert.Equal(t, subject, page.MustElement("h1").MustText())
	assert.Equal(t, "<b>key</b>", page.MustElement("#story code").MustText())
	page.MustNavigate(srv.URL + "/inbox/html/" + srv.Emails()[0].ID).MustWaitLoad() // outside its frame, too
	assert.Equal(t, "0,0,40", page.MustEval(`() => [...document.images].map(i => i.naturalWidth).join()`).Str())
	assert.False(t, reached.Load())
	assert.Len(t, srv.Requests(), 1)
}
