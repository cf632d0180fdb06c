package channel

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/oncebird/bird/transport"
)

// Shape tells Bird's answer from a 2xx that is empty, cut short or a stranger's, such as
// a proxy's or a login portal's. Every request has one, and nothing else makes that call.
type Shape func(transport.Response) bool

type identified struct {
	ID string `json:"id"`
}

func (i identified) lacksID() bool { return i.ID == "" }

// Item is an object with an id.
func Item(resp transport.Response) bool {
	var item identified
	return json.Unmarshal(resp.Body, &item) == nil && !item.lacksID()
}

// items is a batch's answer, with an id for each message.
func items(resp transport.Response) bool {
	var batch struct {
		Data []identified `json:"data"`
	}
	return json.Unmarshal(resp.Body, &batch) == nil && len(batch.Data) > 0 && !slices.ContainsFunc(batch.Data, identified.lacksID)
}

// Page is a page of a list. An empty one may have null for its data.
func Page(resp transport.Response) bool {
	var page struct {
		Data json.RawMessage `json:"data"`
	}
	return json.Unmarshal(resp.Body, &page) == nil && (bytes.HasPrefix(page.Data, []byte("[")) || string(page.Data) == "null")
}

// ObjectWith is an object that has all of some members, which can be none.
func ObjectWith(names ...string) Shape {
	return func(resp transport.Response) bool {
		var members map[string]json.RawMessage
		return json.Unmarshal(resp.Body, &members) == nil && members != nil &&
			!slices.ContainsFunc(names, func(name string) bool { return members[name] == nil })
	}
}

// Status is for an answer that has nothing but its status to know it by.
func Status(statuses ...int) Shape {
	return func(resp transport.Response) bool {
		return slices.Contains(statuses, resp.Status) && (isBlank(resp.Body) || json.Valid(resp.Body))
	}
}

// Redirect says where a file is.
func Redirect(resp transport.Response) bool {
	redirects := []int{http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect}
	return slices.Contains(redirects, resp.Status) && resp.Header.Get("Location") != ""
}

// Anything is for a read whose answer is not decoded.
func Anything(transport.Response) bool { return true }

// AnyJSON is for a read of an endpoint that the client has no types for.
func AnyJSON(resp transport.Response) bool {
	return resp.Status == http.StatusNoContent || json.Valid(resp.Body)
}

// AnyAcceptance is for a mutation of an endpoint that the client has no types for.
func AnyAcceptance(resp transport.Response) bool {
	if AnyJSON(resp) {
		return true
	}
	if isBlank(resp.Body) {
		return resp.Status == http.StatusAccepted // Bird sends no other empty answer
	}
	// A file, such as CSV or a PDF, says what it is. Proxies and portals answer in
	// plain text and HTML, and JSON that does not parse was cut short.
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return mediaType != "" && mediaType != "text/plain" && !strings.Contains(mediaType, "html") && !strings.HasSuffix(mediaType, "json")
}

func isBlank(body []byte) bool { return len(bytes.TrimSpace(body)) == 0 }
