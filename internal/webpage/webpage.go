// Package webpage has what the sandbox's inbox and the outbox's console share: the style sheet, the
// ways to show a time and to stay up to date, and the guards against other sites.
package webpage

import (
	_ "embed" // for the style sheet and the script
	"fmt"
	"html/template"
	"io/fs"
	"maps"
	"strconv"
	"time"

	"github.com/oncebird/bird/internal/printable"
)

// Both go into the page itself, so that it works under any path.
var (
	//go:embed style.css
	style string
	//go:embed page.js
	script string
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
		`<link rel="icon" href="data:,"><style>` + style + `</style><script>` + script + `</script>`)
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
