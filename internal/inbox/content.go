package inbox

import (
	"encoding/base64"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The frame keeps the page's origin, so that the page can measure it and fix its links. That is safe
// only because it can run no script. A link opens in a tab that is free of the sandbox.
const framePolicy = "sandbox allow-same-origin allow-popups allow-popups-to-escape-sandbox; " +
	"default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"

// connectingTags can open a connection that no policy covers, as <link rel=preconnect> does.
var connectingTags = regexp.MustCompile(`(?i)<(link|i?frame|object|embed|meta|base)\b`)

// serveHTML serves an email's HTML for a frame, with its inline images put in.
func (h handler) serveHTML(w http.ResponseWriter, r *http.Request) {
	m := h.details(r.PathValue("id"))
	if m == nil {
		http.NotFound(w, r)
		return
	}
	// The longest id goes first, since "logo" is also how "logo2" starts.
	slices.SortFunc(m.Attachments, func(a, b Attachment) int { return len(b.ContentID) - len(a.ContentID) })
	var images []string
	for _, file := range m.Attachments {
		if file.ContentID == "" {
			continue
		}
		mediaType := "image/png" // browsers tell the other kinds by their bytes
		if strings.HasPrefix(file.Type, "image/svg") || strings.HasSuffix(file.Name, ".svg") {
			mediaType = "image/svg+xml"
		}
		images = append(images, "cid:"+file.ContentID, "data:"+mediaType+";base64,"+base64.StdEncoding.EncodeToString(file.Content))
	}
	w.Header().Set("Content-Security-Policy", framePolicy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("X-DNS-Prefetch-Control", "off")
	_, _ = strings.NewReplacer(images...).WriteString(w, connectingTags.ReplaceAllString(m.HTML, "<wbr $1")+`<base target="_blank">`)
}

func (h handler) serveAttachment(w http.ResponseWriter, r *http.Request) {
	m := h.details(r.PathValue("id"))
	i, err := strconv.Atoi(r.PathValue("index"))
	if m == nil || err != nil || i < 0 || i >= len(m.Attachments) || m.Attachments[i].Content == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": m.Attachments[i].Name}))
	_, _ = w.Write(m.Attachments[i].Content)
}
