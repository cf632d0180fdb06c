package channel

import (
	"bytes"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/transport"
)

// Shape tells Bird's answer from a 2xx that is empty, cut short or a stranger's, such as
// a proxy's or a login portal's. Every request has one, and nothing else decides that.
type Shape func(Answer) bool

// Answer is a whole response.
type Answer struct {
	transport.Response
	// JSON is the body if that is valid JSON, and otherwise nil.
	JSON []byte
}

// Item is an object with an id.
func Item(a Answer) bool { return hasID(a.JSON) }

func hasID(object []byte) bool {
	if rest, isFirst := bytes.CutPrefix(object, []byte(`{"id":"`)); isFirst { // as Bird writes it
		return rest[0] != '"'
	}
	id := jsondec.Member(object, "id")
	return len(id) > len(`""`) && id[0] == '"'
}

// items is a batch's answer, with an id for each message.
func items(a Answer) (all bool) {
	for row := range jsondec.Rows(a.JSON, "data") {
		if all = hasID(row); !all {
			break
		}
	}
	return all
}

// Page is a page of a list. An empty one may have null for its data.
func Page(a Answer) bool {
	r := jsondec.Open(a.JSON)
	defer r.Close()
	return r.Seek("data") && (r.Kind() == '[' || r.Kind() == 'n')
}

// Object is any object.
func Object(a Answer) bool { return bytes.HasPrefix(bytes.TrimSpace(a.JSON), []byte("{")) }

// ObjectWith is an object that has a member.
func ObjectWith(name string) Shape {
	return func(a Answer) bool { return jsondec.Member(a.JSON, name) != nil }
}

// Status is for an answer that has nothing but its status to know it by.
func Status(statuses ...int) Shape {
	return func(a Answer) bool { return slices.Contains(statuses, a.Status) && (a.isBlank() || a.JSON != nil) }
}

// Redirect says where a file is.
func Redirect(a Answer) bool {
	redirects := []int{http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect}
	return slices.Contains(redirects, a.Status) && a.Header.Get("Location") != ""
}

// File is a file of any type, or says where one is.
func File(a Answer) bool { return a.Status == http.StatusOK || Redirect(a) }

// Mail is a [File] with a whole email, which is neither empty nor a proxy's page. Its type is not confirmed.
func Mail(a Answer) bool {
	isPage := strings.Contains(a.Header.Get("Content-Type"), "html")
	return Redirect(a) || File(a) && !a.isBlank() && !isPage
}

// Anything is for a read whose answer is not decoded.
func Anything(Answer) bool { return true }

// AnyJSON is for a read of an endpoint that the client has no types for.
func AnyJSON(a Answer) bool { return a.Status == http.StatusNoContent || a.JSON != nil }

// AnyAcceptance is for a mutation of an endpoint that the client has no types for.
func AnyAcceptance(a Answer) bool {
	if AnyJSON(a) {
		return true
	}
	if a.isBlank() {
		return a.Status == http.StatusAccepted // Bird sends no other empty answer
	}
	// A file, such as CSV or a PDF, says what it is. Proxies and portals answer in
	// plain text and HTML, and JSON that does not parse was cut short.
	mediaType, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	return mediaType != "" && mediaType != "text/plain" && !strings.Contains(mediaType, "html") && !strings.HasSuffix(mediaType, "json")
}

func (a Answer) isBlank() bool { return len(bytes.TrimSpace(a.Body)) == 0 }
