package inbox

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLinked_LeavesTheSentencesOwnMarksOutside(t *testing.T) {
	for text, want := range map[string]string{
		"Go to https://harbor.dev/reset?t=1&u=2.": "https://harbor.dev/reset?t=1&u=2", "(see https://harbor.dev/a)": "https://harbor.dev/a",
		"<HTTP://harbor.dev/a_(b)>": "HTTP://harbor.dev/a_(b)", "[x](https://harbor.dev), then": "https://harbor.dev",
		"请打开https://harbor.dev/r?t=1。谢谢": "https://harbor.dev/r?t=1", "「https://harbor.dev/a」を開く": "https://harbor.dev/a",
		"https://harbor.dev/r?t=abcを開く": "https://harbor.dev/r?t=abc", "https://harbor.dev/wiki/中文，好": "https://harbor.dev/wiki/中文",
		"« https://harbor.dev/café\u00a0»": "https://harbor.dev/café", "https://harbor.dev/a🎉": "https://harbor.dev/a", "https://harbor.dev/a، شكرا": "https://harbor.dev/a",
	} {
		spans := linked(text)
		assert.Equal(t, span{want, true}, spans[1])
		assert.Equal(t, text, spans[0].Text+spans[1].Text+spans[2].Text)
	}
	assert.Len(t, linked("javascript:alert(1)"), 1)
}

func FuzzAbridged_IsShortAndKeepsAStringValid(f *testing.F) {
	for _, seed := range []string{`a`, `\"`, `é`, `\u00e9`, `\\`, `"`, `",`, "\xff"} {
		f.Add(seed, 400)
	}
	f.Fuzz(func(t *testing.T, part string, times int) {
		body := []byte(`"` + strings.Repeat(part, max(times%1000, 0)) + `"`)
		short := abridged(body, 1000)
		assert.LessOrEqual(t, len(short), 3000)
		assert.True(t, json.Valid(short) || !json.Valid(body), "%s", short)
	})
}

func TestVisible(t *testing.T) {
	for source, want := range map[string]string{
		"<!doctype html><TITLE>x</TITLE><td>a</td><td>B<br/>c</td>": "a b c", "1 < 2 &amp; 3 &Eacute;<": "1 < 2 & 3 é", "<a href=x title=it's>pass</a>word": "password",
		`<p title = "a>b">c<!-- d > e -->f<style>g`: "cf", "<": "", "</": "", "<a '": "",
	} {
		assert.Equal(t, want, fold(visible(source)), source)
	}
}
