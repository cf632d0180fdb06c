// Package webpage has what the sandbox's inbox and the outbox's console share: the style sheet, the
// way to show a time, and the guards against other sites.
package webpage

import (
	"crypto/sha256"
	_ "embed" // for the style sheet and the script
	"encoding/base64"
	"fmt"
	"html/template"
	"io/fs"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/oncebird/bird/internal/printable"
)

// Both go into the page itself, so that it works under any path.
var (
	//go:embed style.css
	style string
	//go:embed clock.js
	clock string
)

// Parse returns the templates of some files. Besides their own functions they have these:
//
//	head            what goes in the page's head, apart from its title
//	when TIME       a time, which the browser turns into its own zone's
//	clock TIME      the same in short, for a list
//	instant TIME    the same to the millisecond
//	line TEXT       untrusted text on one line
//	count N         a number with its thousands apart
func Parse(files fs.FS, pattern string, own template.FuncMap) *template.Template {
	head := template.HTML(`<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">` +
		`<link rel="icon" href="data:,"><style>` + style + `</style><script>` + clock + `</script>`)
	funcs := template.FuncMap{
		"head": func() template.HTML { return head }, "line": func(text string) string { return printable.Line(text, 4000) }, "count": Count,
		"when": timeIn("when", time.DateTime), "clock": timeIn("clock", time.TimeOnly), "instant": timeIn("instant", time.TimeOnly+".000"),
	}
	maps.Copy(funcs, own)
	return template.Must(template.New("").Funcs(funcs).ParseFS(files, pattern))
}

func timeIn(form, layout string) func(time.Time) template.HTML {
	return func(t time.Time) template.HTML {
		return template.HTML(fmt.Sprintf(`<time datetime="%s" data-form="%s">%s UTC</time>`, t.UTC().Format("2006-01-02T15:04:05.000Z"), form, t.UTC().Format(layout)))
	}
}

// Count writes 12345 as 12,345.
func Count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Guard keeps other sites from reading a page, framing it and pressing its buttons. The page can load
// nothing, unless it is live: then it can load scripts, frames and itself from its own server.
func Guard(page http.Handler, live bool) http.Handler {
	policy := "default-src 'none'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; style-src " + hashOf(style) + "; script-src " + hashOf(clock)
	if live {
		policy += " 'self'; connect-src 'self'; frame-src 'self'"
	}
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		page.ServeHTTP(w, r)
	}))
}
