package inbox

import (
	"embed"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/oncebird/bird/internal/webpage"
)

//go:embed assets
var assets embed.FS

// Owns reports whether a path is the page's, and not the API's.
func Owns(path string) bool { return path == "/" || strings.HasPrefix(path, "/inbox/") }

type handler struct {
	inbox *Inbox
	pages *template.Template
}

// Handler returns that of the paths that [Owns] names. The server checks the Host, for the API too.
func (in *Inbox) Handler(origins webpage.Origins) http.Handler {
	h := handler{in, webpage.Parse(assets, "assets/*.html", template.FuncMap{"linked": linked, "words": inWords})}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", h.show)
	mux.HandleFunc("GET /inbox/html/{id}", h.serveHTML)
	mux.HandleFunc("GET /inbox/file/{id}/{index}", h.serveAttachment)
	mux.HandleFunc("POST /inbox/press", h.press)
	mux.HandleFunc("POST /inbox/write", h.write)
	mux.Handle("GET /inbox/assets/live.js", http.StripPrefix("/inbox", http.FileServerFS(assets)))
	return webpage.Guard(mux, webpage.Rules{LoadsFiles: true, Origins: origins, Option: "birdsandbox -origin, or birdtest.WithTrustedOrigin"})
}

// view is what the templates are given.
type view struct {
	Controls
	listing
	query
	// These count the rows of each tab.
	Messages, Refused, Dropped int
	Host, Search, Selected     string
	Message                    *details
	// HasContent is set if the browser has said that it has all of the message that never changes.
	HasContent bool

	// place is the query of the page's own URL.
	place url.Values
}

func (h handler) show(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	v := view{query: queryOf(q), Host: r.Host, Search: q.Get("q"), Selected: q.Get("id"), HasContent: q.Has("have"), place: q}
	q.Del("have")
	q.Del("through")
	h.fill(&v)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = h.pages.ExecuteTemplate(w, "page", v) // it fails only if the browser has left
}

func queryOf(values url.Values) query {
	number := func(name string) int {
		n, _ := strconv.Atoi(values.Get(name)) // anything odd is none
		return n
	}
	q := query{
		Tab: tab(values.Get("tab")), Text: fold(values.Get("q")), Number: numberIn(values.Get("q")), Kind: Kind(values.Get("kind")),
		Window: window{Before: number("before"), After: number("after"), Through: number("through")},
	}
	if q.Tab != refusedTab && q.Tab != droppedTab {
		q.Tab, q.Status = messagesTab, values.Get("status")
	}
	return q
}

func (h handler) fill(v *view) {
	in := h.inbox
	in.server.Lock()
	defer in.server.Unlock()
	v.Controls, v.listing, v.Message = in.server.Controls(), in.list(v.query), in.details(v.Selected)
	v.Messages, v.Refused, v.Dropped = len(in.tabs[messagesTab]), len(in.tabs[refusedTab]), len(in.tabs[droppedTab])
}

func (h handler) details(id string) *details {
	h.inbox.server.Lock()
	defer h.inbox.server.Unlock()
	return h.inbox.details(id)
}

// With returns the page's URL with one parameter set, or without it if the value is empty.
func (v view) With(name, value string) string {
	q := maps.Clone(v.place)
	if name != "id" { // it leads to another page of a list
		q.Del("before")
		q.Del("after")
	}
	if q.Set(name, value); value == "" {
		q.Del(name)
	}
	return "/?" + q.Encode()
}

// NewerPage and OlderPage return the URLs of those.
func (v view) NewerPage() string {
	if v.Newer <= pageSize || len(v.Rows) == 0 {
		return v.With("after", "")
	}
	return v.With("after", strconv.Itoa(v.Rows[0].Serial))
}

func (v view) OlderPage() string { return v.With("before", strconv.Itoa(v.Rows[len(v.Rows)-1].Serial)) }

// IsFiltered reports whether the list may lack some of its tab's rows.
func (v view) IsFiltered() bool { return v.Text != "" || v.Kind != "" || v.Status != "" }

// IsEmpty reports whether there is nothing to show but how to begin.
func (v view) IsEmpty() bool { return v.Messages+v.Refused+v.Dropped == 0 }

// Kinds and Statuses are what the list can be filtered by.
func (view) Kinds() []Kind { return []Kind{KindEmail, KindSMS, KindWhatsApp, KindCode, KindCall} }

func (view) Statuses() []string {
	return strings.Fields("delivered bounced " + duplicate + " accepted answered busy canceled complained deferred expired failed in_progress no_answer " +
		"partial_failure processed read received rejected ringing scheduled sent undelivered unknown")
}

func inWords(status string) string { return strings.ReplaceAll(status, "_", " ") }
