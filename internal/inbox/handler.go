package inbox

import (
	"embed"
	"html/template"
	"net/http"
	"strconv"
	"strings"
)

const (
	pageSize   = 100
	pagePolicy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; frame-src 'self'; img-src data:; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed assets
var assets embed.FS

// Owns reports whether a path is the page's, and not the API's.
func Owns(path string) bool {
	return path == "/" || path == "/favicon.ico" || strings.HasPrefix(path, "/inbox/")
}

type handler struct {
	source Source
	pages  *template.Template
}

// New returns the handler for the paths that [Owns] names.
func New(source Source) http.Handler {
	h := handler{source, template.Must(template.ParseFS(assets, "assets/*.html"))}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", h.show("page"))
	mux.HandleFunc("GET /inbox/live", h.show("live"))
	mux.HandleFunc("GET /inbox/html/{id}", h.serveHTML)
	mux.HandleFunc("GET /inbox/file/{id}/{index}", h.serveAttachment)
	mux.HandleFunc("POST /inbox/press", h.press)
	mux.Handle("GET /inbox/assets/{name}", http.StripPrefix("/inbox", http.FileServerFS(assets)))
	return http.NewCrossOriginProtection().Handler(guarded(mux))
}

// guarded keeps other sites from reading the inbox. The server checks the Host, for the API too.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// view is what the templates are given.
type view struct {
	Status
	Listing
	Host, Search, Selected string
	Page, Older, Newer     int
	ShowRefusals           bool
	Refusals               []Attempt
	Message                *Message
}

func (h handler) show(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		q := r.URL.Query()
		page, _ := strconv.ParseUint(q.Get("page"), 10, 16) // anything odd is the first
		v := view{Status: h.source.Status(), Host: r.Host, Search: strings.TrimSpace(q.Get("q")), Selected: q.Get("id"), ShowRefusals: q.Has("refused")}
		v.Page, v.Older, v.Newer = int(page), int(page)+1, int(page)-1
		if v.ShowRefusals {
			v.Refusals = h.source.Refusals()
		} else {
			v.Listing = h.source.List(v.Search, v.Page*pageSize, pageSize)
		}
		if m, ok := h.source.Message(v.Selected); ok {
			v.Message = &m
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = h.pages.ExecuteTemplate(w, name, v) // it fails only if the browser has left
	}
}

func (h handler) press(w http.ResponseWriter, r *http.Request) {
	if !h.source.Press(r.PostFormValue("button")) {
		http.Error(w, "There is no such button.", http.StatusBadRequest)
		return
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
