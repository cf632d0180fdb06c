package bird

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/oncebird/bird/internal/jsondec"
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

func (r rawReader) read(resp Response) error {
	if err := checkEndpoint(r.op, resp); err != nil {
		return err
	}
	if raw, ok := r.out.(*RawBody); ok {
		*raw = RawBody{ContentType: resp.Header.Get("Content-Type"), Data: resp.Body}
		return nil
	}
	switch {
	case resp.Status == http.StatusNoContent, r.op.Method == http.MethodHead:
		return nil
	case r.out == nil && (isRead(r.op.Method) || len(bytes.TrimSpace(resp.Body)) == 0):
		return nil
	case !json.Valid(resp.Body):
		return errUnexpectedBody
	case r.out == nil:
		return nil
	case isRead(r.op.Method):
		return jsondec.Strict(resp.Body, r.out)
	}
	jsondec.Lenient(resp.Body, r.out)
	return nil
}

// checkEndpoint holds the mutations that have typed methods to the same
// standard when they come by another road.
func checkEndpoint(op *Operation, resp Response) error {
	if op.Method != http.MethodPost {
		return nil
	}
	switch path := op.endpoint(); {
	case path == messagesPath, path == callsPath:
		return new(typedReader[created, *created]).read(resp)
	case path == batchesPath:
		return new(typedReader[EmailBatch, *EmailBatch]).read(resp)
	case strings.HasPrefix(path, messagesPath+"/") && strings.HasSuffix(path, "/cancel"):
		if resp.Status != http.StatusNoContent {
			return errUnexpectedBody
		}
	}
	return nil
}

func isObject(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(body), []byte("{"))
}
