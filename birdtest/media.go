package birdtest

import (
	"net/http"
	"strings"
	"time"
)

// filesPath stands for the other host, from which received files are fetched.
const filesPath = "/files/"

// file is what a contact has sent along with a message.
type file struct {
	Attachment
	id, messageID string
}

func (s *Server) locateMedia(x *exchange, m *text, _ time.Time) reply {
	id := x.PathValue("media")
	if s.files.byID[id].messageID != m.ID {
		return x.refusal(http.StatusNotFound, "No such file.")
	}
	return x.filters().unless(reply{status: http.StatusFound, header: http.Header{"Location": {filesPath + id + "?signature=" + newID("sig")}}})
}

// serveFile refuses credentials, as a signed URL does.
func (s *Server) serveFile(x *exchange) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.files.byID[strings.TrimPrefix(x.URL.Path, filesPath)]
	switch {
	case x.Header.Get("Authorization") != "":
		return reply{status: http.StatusBadRequest, body: []byte("Fetch a file without Authorization.")}
	case !ok:
		return reply{status: http.StatusNotFound}
	}
	return reply{status: http.StatusOK, body: found.Content, header: http.Header{
		"Content-Type": {found.ContentType}, "Content-Disposition": {"attachment"}, "X-Content-Type-Options": {"nosniff"},
	}}
}
