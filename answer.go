package bird

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"reflect"
	"strings"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/wire"
)

// errUnexpectedBody marks a 2xx that is empty, cut short or someone else's.
var errUnexpectedBody = errors.New("the body is not the answer that Bird gives")

// reader takes the body of a 2xx. It returns errUnexpectedBody to have the
// attempt count as failed; any other error ends the call.
type reader interface {
	read(resp Response) error
}

// answer is a result type that can tell Bird's answer from other JSON.
type answer[T any] interface {
	*T
	genuine(body []byte) bool
}

type typedReader[T any, P answer[T]] struct {
	value T
}

func (r *typedReader[T, P]) read(resp Response) error {
	if jsondec.Lenient(resp.Body, &r.value) && P(&r.value).genuine(resp.Body) {
		return nil
	}
	*r = typedReader[T, P]{}
	return errUnexpectedBody
}

// created is the part of a create's answer that shows acceptance.
type created struct {
	ID string `json:"id"`
}

func (c *created) genuine([]byte) bool { return c.ID != "" }

// rawReader reads into a value of the user's, which may be nil.
type rawReader struct {
	op  *Operation
	out any
}

func (r rawReader) check() error {
	if v := reflect.ValueOf(r.out); r.out != nil && (v.Kind() != reflect.Pointer || v.IsNil()) {
		return fmt.Errorf("out must be nil or a pointer to a value, not this %T", r.out)
	}
	return nil
}

// decodes reports whether the answer is wanted as anything but bytes.
func (r rawReader) decodes() bool {
	_, raw := r.out.(*RawBody)
	return r.out != nil && !raw
}

func (r rawReader) read(resp Response) error {
	if !wire.IsRead(r.op.Method) && !isAcceptance(r.op, resp) {
		return errUnexpectedBody
	}
	if raw, ok := r.out.(*RawBody); ok {
		*raw = RawBody{ContentType: resp.Header.Get("Content-Type"), Data: resp.Body}
	}
	switch {
	case !r.decodes(), resp.Status == http.StatusNoContent, r.op.Method == http.MethodHead:
		return nil
	case !wire.IsRead(r.op.Method):
		jsondec.Lenient(resp.Body, r.out) // it is accepted, whatever fits
		return nil
	case !json.Valid(resp.Body):
		return errUnexpectedBody
	}
	return jsondec.Strict(resp.Body, r.out)
}

// isAcceptance reports whether a complete 2xx shows that Bird took a mutation.
// The rule does not depend on what the caller wants done with the answer.
func isAcceptance(op *Operation, resp Response) bool {
	if e := routeOf(op).endpoint; e != nil {
		return e.accepts(resp)
	}
	if resp.Status == http.StatusNoContent || json.Valid(resp.Body) {
		return true
	}
	if len(bytes.TrimSpace(resp.Body)) == 0 {
		return resp.Status == http.StatusAccepted // Bird sends no other empty answer
	}
	// A file, such as CSV or a PDF, says what it is. Proxies and portals answer in
	// plain text and HTML, and JSON that does not parse was cut short.
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return mediaType != "" && mediaType != "text/plain" && !strings.Contains(mediaType, "html") && !strings.HasSuffix(mediaType, "json")
}

func isObject(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(body), []byte("{"))
}
