// Package console is a web page for an outbox. Support staff look up what became of a person's
// messages, and operators see what needs them.
//
//	mux.Handle("/admin/outbox/", requireStaff(console.Handler(box.Box)))
//
// It has no login of its own, and shows recipients and subjects, so put it behind yours. It never
// shows a body, never calls Bird, and loads nothing from elsewhere.
package console

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/oncebird/bird/guard"
	"github.com/oncebird/bird/internal/webpage"
	"github.com/oncebird/bird/outbox"
	"github.com/oncebird/bird/outbox/internal/display"
	"github.com/oncebird/bird/outbox/internal/hidden"
	"github.com/oncebird/bird/outbox/internal/model"
)

//go:embed pages
var pages embed.FS

// Option configures a console.
type Option func(*console)

// WithActions lets the console's users retry, resolve, abandon, pause, cancel and erase. Each asks
// for a confirmation first, and no other site can give that. Without this option it only reads.
func WithActions() Option { return func(c *console) { c.actions = true } }

// WithTrustedOrigin lets the buttons work behind a plain-HTTP proxy that changes the Host header, as nginx does by
// default. Give the address that browsers open, such as "http://ops.internal:8080". No other site can press them
// still. It can be given several times, and [Handler] panics for what is no such address.
func WithTrustedOrigin(origin string) Option {
	return func(c *console) {
		if err := c.origins.Add(origin); err != nil {
			panic(fmt.Errorf("console: WithTrustedOrigin: %w", err))
		}
	}
}

type console struct {
	box     *outbox.Box
	actions bool
	origins webpage.Origins
	pages   *template.Template
}

// Handler returns the console of an outbox, which needs no client. It can be mounted under any
// path, with or without [http.StripPrefix], as its pages differ only by their queries.
func Handler(box *outbox.Box, opts ...Option) http.Handler {
	c := &console{box: box}
	for _, opt := range opts {
		opt(c)
	}
	c.pages = webpage.Parse(pages, "pages/*.html", template.FuncMap{
		"link": link, "isPrefix": model.IsPrefix, "channelName": func(c guard.Channel) string { return channels[string(c)] },
		"channel": channelOf, "about": about, "held": func(h outbox.Hold) string { return holdReasons[h].why },
		"lane": laneName, "span": inWords, "some": display.SomeOf, "actions": func() bool { return c.actions },
	})
	return webpage.Guard(c, webpage.Rules{Origins: c.origins, Option: "console.WithTrustedOrigin, or birdoutbox serve -origin"})
}

// view is one page.
type view struct {
	Title, Search string
	// Notice says what an action has just done. Place is then the page's link without that.
	Notice *callout
	Place  string
	status int
	// redirect is set in place of all else, after an action.
	redirect string
	// Refreshes is set for a page that shows progress.
	Refreshes bool
	// IsPaused is set while the whole outbox is, which every page says.
	IsPaused bool

	// One of these is set.
	Overview     *overview
	Listing      *listing
	Results      *results
	Added        *addedView
	Entry        *entryView
	Confirmation *confirmation
	Problem      string
}

// callout is a statement that stands out.
type callout struct {
	Tone     tone
	Headline string
	Text     []string
	// Act says whether anyone has to.
	Act string
}

// tone is a class of the style sheet.
type tone string

const plain, good, warn, bad tone = "plain", "good", "warn", "bad"

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v, err := c.respond(r)
	if err != nil {
		v = view{Title: "That did not work", Problem: sentenceOf(err), Notice: v.Notice, status: statusOf(err)}
	}
	if v.redirect != "" {
		// http.Redirect would put the path before the query, and behind a proxy that is not the browser's.
		w.Header().Set("Location", v.redirect)
		w.WriteHeader(http.StatusSeeOther)
		return
	}
	v.Search = r.URL.Query().Get("q")
	header, _ := hidden.Of(c.box).Header(r.Context(), c.box) // if that fails, the page has too
	v.IsPaused = header.IsPaused
	var page bytes.Buffer
	if err := c.pages.ExecuteTemplate(&page, "page", v); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(max(v.status, http.StatusOK))
	_, _ = page.WriteTo(w) // it fails only if the browser has left
}

func (c *console) respond(r *http.Request) (view, error) {
	switch q := r.URL.Query(); {
	case !c.actions && (r.Method == http.MethodPost || q.Has("do")):
		return view{}, errReadOnly
	case r.Method == http.MethodPost:
		return c.act(r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return view{}, refusal{http.StatusMethodNotAllowed, "the console takes only GET and POST"}
	case q.Has("do"):
		return c.confirm(r.Context(), q)
	case c.actions && q.Has("done"):
		return c.showAfter(r.Context(), q, takeResult(q))
	default:
		return c.show(r.Context(), q)
	}
}

// refusal is an error of the console's own.
type refusal struct {
	status int
	reason string
}

func (r refusal) Error() string { return r.reason }

func statusOf(err error) int {
	switch own, isOwn := errors.AsType[refusal](err); {
	case isOwn:
		return own.status
	case errors.Is(err, outbox.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, outbox.ErrInvalidQuery):
		return http.StatusBadRequest
	case errors.Is(err, outbox.ErrWrongState):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

func sentenceOf(err error) string {
	return sentence(strings.TrimPrefix(strings.TrimPrefix(err.Error(), "outbox: "), "listing: "))
}

// link returns the relative URL of a page, from names and values in turn. It leaves out empty values.
func link(pairs ...string) string { return "?" + valuesOf(pairs...).Encode() }

func valuesOf(pairs ...string) url.Values {
	q := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			q.Set(pairs[i], pairs[i+1])
		}
	}
	return q
}
