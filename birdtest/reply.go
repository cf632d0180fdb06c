package birdtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

// reply is an answer. With no status, it is a broken connection.
type reply struct {
	status   int
	header   http.Header
	body     []byte
	replayed bool
}

func jsonReply[T any](status int, body T) reply {
	return reply{status: status, header: http.Header{"Content-Type": {"application/json"}}, body: marshal(body)}
}

func marshal[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // the values are our own
	}
	return data
}

// errorKind is one of Bird's documented errors.
type errorKind struct {
	status     int
	code, name string
}

// unknownCode stands for every code that Bird's documents do not give.
const unknownCode = "E00000"

var (
	errValidation   = errorKind{http.StatusUnprocessableEntity, "E01001", "ValidationError"}
	errBadRequest   = errorKind{http.StatusBadRequest, "E01002", "InvalidRequest"}
	errRateLimited  = errorKind{http.StatusTooManyRequests, "E01003", "RateLimited"}
	errInProgress   = errorKind{http.StatusConflict, "E01004", "RequestInProgress"}
	errKeyReuse     = errorKind{http.StatusConflict, "E01005", "IdempotencyKeyReuse"}
	errMisdirected  = errorKind{http.StatusMisdirectedRequest, "E01010", "MisdirectedRequest"}
	errCursor       = errorKind{http.StatusUnprocessableEntity, "E01012", "InvalidCursor"}
	errUndeclared   = errorKind{http.StatusUnprocessableEntity, "E01029", "UndeclaredParameter"} // the name is not confirmed
	errClientClosed = errorKind{499, "E01036", "ClientClosedRequest"}                            // nor is this one
	errUnavailable  = errorKind{http.StatusServiceUnavailable, "E01033", "IdempotencyUnavailable"}
	errPlaceholder  = errorKind{http.StatusUnprocessableEntity, unknownCode, "RecipientDomainNotAllowed"}

	errorTypes = map[int]string{
		400: "bad_request", 401: "auth", 402: "billing", 403: "permission", 404: "not_found",
		409: "conflict", 410: "gone", 412: "precondition", 413: "payload_too_large", 421: "misdirected",
		422: "validation", 425: "too_early", 429: "rate_limit", 499: "client_closed_request",
		500: "internal", 501: "not_implemented", 503: "service_unavailable",
	}
)

type errorJSON struct {
	status    int
	Type      string         `json:"type"`
	Code      string         `json:"code"`
	Name      string         `json:"name"`
	Message   string         `json:"message"`
	DocURL    string         `json:"doc_url"`
	RequestID string         `json:"request_id"`
	Details   problems       `json:"details,omitempty"`
	RateLimit *rateLimitJSON `json:"rate_limit,omitempty"`
}

type rateLimitJSON struct {
	PolicyKey     string `json:"policy_key"`
	Scope         string `json:"scope"`
	WindowSeconds int    `json:"window_seconds"`
	Limit         int    `json:"limit"`
}

func (e errorJSON) reply() reply { return jsonReply(e.status, map[string]errorJSON{"error": e}) }

func (x *exchange) failure(kind errorKind, message string) errorJSON {
	return errorJSON{
		status: kind.status, Type: errorTypes[kind.status] + "_error", Code: kind.code, Name: kind.name,
		Message: message, DocURL: "https://bird.com/docs/api/errors/" + kind.code, RequestID: x.id,
	}
}

// refusal is an error for which the status is all that there is to go by.
func (x *exchange) refusal(status int, message string) reply {
	kind := errorKind{status, unknownCode, strings.ReplaceAll(cmp.Or(http.StatusText(status), "Error"), " ", "")}
	for _, known := range []errorKind{errValidation, errBadRequest, errRateLimited, errMisdirected, errClientClosed} {
		if known.status == status {
			kind = known
		}
	}
	return x.failure(kind, message).reply()
}

func (x *exchange) invalid(found problems) reply {
	failure := x.failure(errValidation, "The request was refused; see the details.")
	failure.Details = found
	return failure.reply()
}

func (x *exchange) rateLimited(retryAfter time.Duration) errorJSON {
	if retryAfter > 0 {
		x.header.Set("Retry-After", seconds(retryAfter))
	}
	return x.failure(errRateLimited, "The quota is spent.")
}

// statusReply is Bird's error where Bird has that status, and else a proxy's page.
func (x *exchange) statusReply(status int) reply {
	if errorTypes[status] != "" {
		return x.refusal(status, "An injected fault.")
	}
	page := reply{status: status, header: http.Header{"Content-Type": {"text/html"}}}
	if status != http.StatusNoContent && status != http.StatusNotModified {
		page.body = []byte("<html><body>" + http.StatusText(status) + "</body></html>")
	}
	if status/100 == 3 {
		page.header.Set("Location", x.URL.Path)
	}
	return page
}

func newID(prefix string) string {
	var random [26]byte
	rand.Read(random[:])
	return idFrom(prefix, random[:])
}

func idFrom(prefix string, random []byte) string {
	id := []byte(prefix + "_")
	for _, b := range random[:26] {
		id = append(id, "0123456789abcdefghjkmnpqrstvwxyz"[b%32])
	}
	return string(id)
}

// orNull is for fields that are null when unset.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
