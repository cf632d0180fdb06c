// Package browsertest drives the inbox and the console in Chromium. It is a module of its own, so
// that the client's users inherit no browser driver.
package browsertest

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "a `folder` to save pictures of the pages in")

// tab is one of a browser's, in the time zone of Tokyo.
type tab struct {
	*rod.Page
	t *testing.T
}

func openBrowser(t *testing.T, url string) tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not installed")
	}
	require.NoError(t, err)
	// No name resolves but one for a proxy, so the browser reaches nothing but this test's servers.
	launch := launcher.New().Bin(path).NoSandbox(os.Geteuid() == 0 || os.Getenv("CI") != "").Leakless(false).
		Set("no-proxy-server").Set("host-resolver-rules", "MAP ops.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	browser := rod.New().ControlURL(launch.MustLaunch()).MustConnect().NoDefaultDevice()
	t.Cleanup(func() {
		browser.MustClose()
		launch.Cleanup()
	})
	return openTab(t, browser, url)
}

func openTab(t *testing.T, browser *rod.Browser, url string) tab {
	page := browser.MustPage().Timeout(3 * time.Minute).WithPanic(func(err any) { t.Fatal(err) })
	require.NoError(t, proto.EmulationSetTimezoneOverride{TimezoneID: "Asia/Tokyo"}.Call(page))
	return tab{page.MustSetViewport(1280, 800, 1, false).MustNavigate(url).MustWaitLoad(), t}
}

// click uses the mouse, on the first element that has a text.
func (p tab) click(selector, text string) { p.MustElementR(selector, text).MustClick() }

// until waits for a condition in JavaScript.
func (p tab) until(condition string) {
	p.t.Helper()
	require.Eventually(p.t, func() bool {
		holds, err := p.Eval("() => Boolean(" + condition + ")") // it fails while another page loads
		return err == nil && holds.Value.Bool()
	}, 30*time.Second, 20*time.Millisecond, condition)
}

// sees waits until an element's text matches.
func (p tab) sees(selector, pattern string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(t *assert.CollectT) {
		text, err := p.Eval(`selector => document.querySelector(selector).innerText`, selector)
		require.NoError(t, err)
		assert.Regexp(t, "(?s)"+pattern, text.Value.Str())
	}, 30*time.Second, 20*time.Millisecond)
}

func (p tab) number(expression string) int { return p.MustEval("() => " + expression).Int() }

// tabTo presses Tab until an element has the focus.
func (p tab) tabTo(selector, text string) {
	p.t.Helper()
	for range 60 {
		p.Keyboard.MustType(input.Tab)
		if p.MustEval(`(selector, text) => document.activeElement.matches(selector) && document.activeElement.innerText.includes(text)`, selector, text).Bool() {
			return
		}
	}
	p.t.Fatalf("the keyboard does not reach %s %q", selector, text)
}

// pictures looks at the page in light, in dark and on a narrow window, in which it must not be too wide.
func (p tab) pictures(name string) {
	p.t.Helper()
	for _, look := range []struct {
		name, scheme string
		width        int
	}{{"narrow", "light", 380}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		require.NoError(p.t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}}.Call(p))
		p.MustSetViewport(look.width, 800, 1, false)
		require.NoError(p.t, p.WaitRepaint())
		assert.LessOrEqual(p.t, p.number("document.documentElement.scrollWidth"), look.width, name)
		if *screenshots != "" {
			p.MustScreenshot(filepath.Join(*screenshots, name+"-"+look.name+".png"))
		}
	}
}
