package inbox

import (
	"embed"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/oncebird/bird/internal/pasted"
	"github.com/oncebird/bird/internal/webpage"
)

//go:embed assets
var assets embed.FS

// Owns reports whether a path is the page's, and not the API's.
func Owns(path string) bool { return path == "/" || strings.HasPrefix(path, "/inbox/") }

type handler struct {
	source Source
	pages  *template.Template
}

// New returns the handler for the paths that [Owns] names. The server checks the Host, for the API too.
func New(source Source) http.Handler {
	h := handler{source, webpage.Parse(assets, "assets/*.html", template.FuncMap{"linked": linked, "tone": toneOf, "words": inWords})}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", h.show)
	mux.HandleFunc("GET /inbox/html/{id}", h.serveHTML)
	mux.HandleFunc("GET /inbox/file/{id}/{index}", h.serveAttachment)
	mux.HandleFunc("POST /inbox/press", h.press)
	mux.Handle("GET /inbox/assets/live.js", http.StripPrefix("/inbox", http.FileServerFS(assets)))
	return webpage.Guard(mux, true)
}

// view is what the templates are given.
type view struct {
	Status
	Listing
	Query
	Host, Search, Selected string
	Message                *Message
	// HasContent is set if the browser has said that it has all of the message that never changes.
	HasContent bool

	// place is the query of the page's own URL.
	place url.Values
}

func (h handler) show(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	number := func(name string) int {
		n, _ := strconv.Atoi(q.Get(name)) // anything odd is none
		return n
	}
	v := view{Status: h.source.Status(), Host: r.Host, Search: q.Get("q"), Selected: q.Get("id"), HasContent: q.Has("have"), place: q}
	v.Query = Query{
		Tab: Tab(q.Get("tab")), Text: Fold(v.Search), Number: Fold(pasted.PhoneFragment(v.Search)), Kind: Kind(q.Get("kind")),
		Window: Window{Before: number("before"), After: number("after"), Through: number("through")},
	}
	if v.Tab != Refused && v.Tab != Dropped {
		v.Tab, v.Fate = Messages, q.Get("fate")
	}
	q.Del("have")
	q.Del("through")
	v.Listing = h.source.List(v.Query)
	if m, ok := h.source.Message(v.Selected); ok {
		v.Message = &m
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = h.pages.ExecuteTemplate(w, "page", v) // it fails only if the browser has left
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
func (v view) IsFiltered() bool { return v.Text != "" || v.Kind != "" || v.Fate != "" }

// IsEmpty reports whether there is nothing to show but how to begin.
func (v view) IsEmpty() bool { return v.Messages+v.Refused+v.Dropped == 0 }

// Kinds and Fates are what the list can be filtered by.
func (view) Kinds() []Kind { return []Kind{Email, SMS, WhatsApp, Code, Call} }

func (view) Fates() []string {
	return strings.Fields("delivered bounced " + Duplicate + " accepted answered busy canceled complained deferred expired failed in_progress no_answer " +
		"partial_failure processed read received rejected ringing scheduled sent undelivered unknown")
}

func toneOf(fate string) string {
	switch fate {
	case "delivered", "answered", "read", WentAnyway:
		return "good"
	case "bounced", "rejected", "failed", "undelivered", "expired", NeverWent:
		return "bad"
	case "complained", "deferred", "partial_failure", "no_answer", "busy":
		return "warn"
	}
	return ""
}

func inWords(status string) string { return strings.ReplaceAll(status, "_", " ") }

func (h handler) press(w http.ResponseWriter, r *http.Request) {
	if !h.source.Press(r.PostFormValue("button")) {
		http.Error(w, "There is no such button.", http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent) // the page stays as it is, and its next refresh shows the change
}
