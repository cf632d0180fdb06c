// Package browsertest drives the inbox in Chromium. It is a module of its own, so
// that the client's users inherit no browser driver.
package browsertest

import (
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oncebird/bird"
	"github.com/oncebird/bird/birdtest"
	"github.com/oncebird/bird/option"
)

var screenshots = flag.String("screenshots", "", "a `folder` to save pictures of the page in")

const logo = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle cx="20" cy="20" r="20" fill="#2458d3"/><path d="M9 24q11 12 22 0z" fill="#fff"/></svg>`

func openInbox(t *testing.T) (*birdtest.Server, *rod.Page) {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not installed")
	}
	require.NoError(t, err)
	// No name resolves, so the browser reaches nothing but this test's servers.
	launch := launcher.New().Bin(path).NoSandbox(true).Leakless(false).Set("no-proxy-server").Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	browser := rod.New().ControlURL(launch.MustLaunch()).MustConnect().NoDefaultDevice()
	t.Cleanup(func() {
		browser.MustClose()
		launch.Cleanup()
	})
	srv := birdtest.New(t, birdtest.WithInbox(), birdtest.WithDeliveryTime(0))
	page := browser.MustPage().Timeout(90 * time.Second).WithPanic(func(err any) { t.Fatal(err) })
	return srv, page.MustSetViewport(1280, 800, 1, false).MustNavigate(srv.URL).MustWaitLoad()
}

// click follows a link or presses a button, and waits for the page that comes of it.
func click(page *rod.Page, selector, text string) {
	page.MustElementR(selector, text)
	loaded := page.WaitNavigation(proto.PageLifecycleEventNameLoad)
	// In one step, since the live list can replace the element at any time.
	page.MustEval(`(selector, text) => { [...document.querySelectorAll(selector)].find(e => e.innerText.match(text)).click() }`, selector, text)
	loaded()
}

func picture(page *rod.Page, name, scheme string, width int) {
	_ = proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(page)
	page.MustSetViewport(width, 800, 1, false)
	if *screenshots != "" {
		page.MustScreenshot(filepath.Join(*screenshots, name+".png"))
	}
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
	assert.Contains(t, page.MustElement("#welcome").MustText(), "BIRD_BASE_URL="+srv.URL)
	picture(page, "empty", "light", 1280)

	_, err := client.SMS.Send(ctx, bird.SMSSendParams{From: "+12025550100", To: "+12025550178", Text: "Your parcel is on its way.", Category: bird.CategoryTransactional})
	require.NoError(t, err)
	page.MustElementR("a.row", "Your parcel") // with no reload
	require.NoError(t, client.Post(ctx, "/v1/verify/verifications", []byte(`{"to":{"phone_number":"+12025550143"}}`), nil))
	require.NoError(t, client.Post(ctx, "/v1/voice/calls", []byte(`{"from":"+12025550100","to":"+12025550199","sequence":{"id":"vsq_01krdgeqcxet5s7t44vh8rt9mg","entry_node_id":"start","trigger_data":{}}}`), nil))
	srv.ReceiveWhatsApp("+12025550122", "+12025550100", "Is it shipped?")
	require.Error(t, client.Post(ctx, "/v1/email/messages", []byte(`{"from":"shop@harbor.dev"}`), nil))
	send(t, client, "welcome/7", "bounce@messagebird.dev", "Welcome aboard", "<p>Welcome</p>")

	click(page, "button", "Use the weak reading")
	click(page, "button", "Fail next")
	send(t, srv.Client(option.WithoutLookup()), "reminder/3", "bo@harbor.dev", "Your trial ends soon", "<p>Soon</p>")
	click(page, "button", "Lose next")
	srv.Inject(birdtest.StatusBefore(503))
	send(t, srv.Client(option.WithoutLookup()), "invoice/9", "cy@harbor.dev", "Invoice 9", "<p>Due</p>")
	click(page, "button", "Lose next")
	send(t, client, "receipt/1042", "ada@harbor.dev", "Your receipt for order 1042",
		`<div style="font-family:sans-serif;padding:20px"><img src="cid:logo"><h2>Thanks for your order, Ada</h2><p>One brass compass, €48.00. It ships on Monday.</p></div>`)
	assert.Len(t, srv.Emails(), 5)

	for _, kind := range []string{"CODE", "CALL", "WHATSAPP", "SMS"} {
		click(page, "a.row", kind)
		assert.Equal(t, kind, page.MustElement(".route .kind").MustText())
	}
	for row, story := range map[string]string{
		"trial ends": "Duplicate: 2 requests.*Took effect.*status-after 500.*Took effect again", "Invoice 9": "Took effect.*no answer.*Did not run.*Replayed",
		"Welcome aboard": "bounced 550", "Your receipt": "receipt/1042.*Took effect.*no answer.*Looked up.*delivered",
	} {
		click(page, "a.row", row)
		assert.Regexp(t, "(?s)"+story, page.MustElement("#story").MustText())
	}
	click(page, "a.row", "Your receipt")
	assert.Contains(t, page.MustElement("article").MustText(), "X-Order")
	picture(page, "light", "light", 1280)
	click(page, "a.row", "trial ends")
	picture(page, "dark", "dark", 1280)
	picture(page, "narrow", "light", 380)
	assert.LessOrEqual(t, page.MustEval(`() => document.documentElement.scrollWidth`).Int(), 380)

	page.MustNavigate(srv.URL + "/?refused").MustWaitLoad()
	assert.Contains(t, page.MustElement("#list").MustText(), "to is required")
	click(page, "button", "30 s outage")
	require.Error(t, client.Get(ctx, "/v1/email/messages", nil, option.WithMaxRetries(0)))
	click(page, "button", "Clear all")
	assert.Contains(t, page.MustElement("#welcome").MustText(), "Nothing has been sent")
	assert.Empty(t, srv.Emails())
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

	click(page, "a.row", "img src")
	assert.Equal(t, subject, page.MustElement("h1").MustText())
	assert.Equal(t, "<b>key</b>", page.MustElement("#story code").MustText())
	page.MustNavigate(srv.URL + "/inbox/html/" + srv.Emails()[0].ID).MustWaitLoad() // outside its frame, too
	assert.Equal(t, "0,0,40", page.MustEval(`() => [...document.images].map(i => i.naturalWidth).join()`).Str())
	assert.False(t, reached.Load())
	assert.Len(t, srv.Requests(), 1)
}
