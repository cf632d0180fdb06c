package bird

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/attempt"
	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/printable"
	"github.com/oncebird/bird/internal/redact"
	"github.com/oncebird/bird/internal/wire"
)

const excerptLength = 200

var codePattern = regexp.MustCompile(`^E[0-9]{5}$`)

// APIError is an HTTP answer other than the expected one. If it is not Bird's,
// such as a proxy's error page, Code is empty and Message is an excerpt of it.
type APIError struct {
	StatusCode int `json:"-"`
	// RetryAfter is the wait that the answer asked for, if any.
	RetryAfter time.Duration `json:"-"`
	// Replayed reports that this is Bird's stored answer for the key.
	Replayed bool `json:"-"`

	// Code is stable, such as "E01001". Message is not.
	Code        string        `json:"code"`
	Type        ErrorType     `json:"type"`
	Name        string        `json:"name"`
	Message     string        `json:"message"`
	DocURL      string        `json:"doc_url"`
	RequestID   string        `json:"request_id"`
	Param       string        `json:"param,omitempty"`
	VendorCode  string        `json:"vendor_code,omitempty"`
	Details     []ErrorDetail `json:"details,omitempty"`
	Remediation string        `json:"remediation,omitempty"`
	Next        []NextAction  `json:"next,omitempty"`
	RateLimit   RateLimitInfo `json:"rate_limit,omitzero"`
	Quota       QuotaInfo     `json:"quota,omitzero"`
}

// ErrorType is the class of an error, such as "validation_error".
type ErrorType string

// ErrorDetail is one refused field.
type ErrorDetail struct {
	Param   string `json:"param"`
	Message string `json:"message"`
}

// NextAction is a step that Bird suggests.
type NextAction struct {
	// Kind is "operation", "external", "wait", "terminal" or one added later.
	Kind        string            `json:"kind"`
	Description string            `json:"description"`
	Operation   string            `json:"operation,omitempty"`
	Params      map[string]string `json:"params,omitempty"`
	URL         string            `json:"url,omitempty"`
}

// RateLimitInfo describes an exhausted rate limit.
type RateLimitInfo struct {
	PolicyKey     string `json:"policy_key"`
	Scope         string `json:"scope"`
	WindowSeconds int    `json:"window_seconds"`
	Limit         int    `json:"limit"`
}

// QuotaInfo describes an exhausted quota.
type QuotaInfo struct {
	QuotaKey string `json:"quota_key"`
	Scope    string `json:"scope"`
}

func (e *APIError) Error() string {
	text := strconv.Itoa(e.StatusCode) + " " + e.Code + " " + cmp.Or(e.Name, http.StatusText(e.StatusCode))
	if e.RequestID != "" {
		text += " (" + e.RequestID + ")"
	}
	var notes []string
	if e.Message != "" {
		notes = append(notes, e.Message)
	}
	if e.Param != "" {
		notes = append(notes, "["+e.Param+"]")
	}
	for _, detail := range e.Details {
		notes = append(notes, "["+detail.Param+": "+detail.Message+"]")
	}
	if len(notes) > 0 {
		text += ": " + strings.Join(notes, " ")
	}
	return printable.Line(text, 4*excerptLength)
}

// Is matches the sentinels that stand for Bird's answers.
func (e *APIError) Is(target error) bool {
	switch target {
	case ErrKeyReuse:
		return e.StatusCode == http.StatusConflict && e.Code == wire.CodeKeyReuse
	case ErrRequestInProgress:
		return e.StatusCode == http.StatusConflict && e.Code == wire.CodeInProgress
	case ErrIdempotencyUnavailable:
		return e.StatusCode == http.StatusServiceUnavailable && e.Code == wire.CodeUnavailable
	case ErrRateLimited:
		return e.StatusCode == http.StatusTooManyRequests
	}
	return false
}

// parseAPIError reads any answer. Proxies have been known to quote the request, so
// its API key and its query are blanked.
func parseAPIError(resp Response, apiKey, rawQuery string) *APIError {
	body := []byte(redact.APIKey(string(resp.Body), apiKey))
	var envelope struct {
		Error APIError `json:"error"`
	}
	e := &envelope.Error
	if jsondec.CheckSize(body) == nil && jsondec.Lenient(body, &envelope) && e.Code == "" {
		jsondec.Lenient(body, e) // one of Bird's pages shows a 421 without the wrapper
	}
	if !codePattern.MatchString(e.Code) {
		*e = APIError{Message: excerpt(resp.Status, body, rawQuery)}
	} else if rawQuery != "" {
		e.Message = redact.Query(e.Message, rawQuery)
		for i := range e.Details {
			e.Details[i].Message = redact.Query(e.Details[i].Message, rawQuery)
		}
	}
	e.StatusCode, e.Replayed = resp.Status, resp.Replayed
	e.RequestID = cmp.Or(e.RequestID, resp.RequestID)
	e.RetryAfter = wire.RetryAfter(resp.Header, time.Now())
	return e
}

// excerpt returns the start of an answer that is not Bird's error. It leaves out JSON with a status of
// success, which can be a page of other people's messages that was cut short.
func excerpt(status int, body []byte, rawQuery string) string {
	start := bytes.TrimSpace(body[:min(len(body), 8<<10)])
	if status/100 == 2 && (bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("["))) {
		return strconv.Itoa(len(body)) + " bytes of JSON, which are not shown"
	}
	return printable.Line(redact.Query(string(start), rawQuery), excerptLength)
}

// describe is how an attempt comes by an [*APIError].
func describe(resp Response, apiKey, rawQuery string) attempt.Unexpected {
	e := parseAPIError(resp, apiKey, rawQuery)
	return attempt.Unexpected{Err: e, Code: e.Code, RequestID: e.RequestID, RetryAfter: e.RetryAfter}
}

// asAPIError returns nil unless err holds one.
func asAPIError(err error) (answer *APIError) {
	errors.As(err, &answer)
	return answer
}
